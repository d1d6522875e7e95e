// Lets the calls of gather.h move JSON values.
#pragma once

#include <nlohmann/json.hpp>

#include "sim/ranks/gather.h"

namespace cereal {

// `Json` is deduced, because nearly anything converts to JSON and would otherwise match.
template <class Archive, std::same_as<nlohmann::ordered_json> Json>
void save(Archive& archive, const Json& json) {
  archive(Json::to_cbor(json));
}

template <class Archive>
void load(Archive& archive, nlohmann::ordered_json& json) {
  std::vector<qedsim::u8> bytes;
  archive(bytes);
  json = nlohmann::ordered_json::from_cbor(bytes);
}

}  // namespace cereal

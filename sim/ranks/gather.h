// Collective calls that move values between ranks. A struct lists its members for cereal:
//
//     void serialize(auto& archive) { archive(time, text); }
//
// With one rank, nothing is serialized.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "hal/base/buffer.h"
#include "sim/ranks/ranks.h"

namespace cereal {

// cereal takes only the standard's integers.
template <class Archive>
void serialize(Archive& archive, qedsim::u128& value) {
  archive(binary_data(&value, sizeof value));
}

}  // namespace cereal

namespace qedsim {

template <class Archive>
void save(Archive& archive, const Buffer& buffer) {
  const ByteView bytes = buffer ? buffer.bytes() : ByteSpan{};
  archive(std::vector<u8>(bytes.begin(), bytes.end()));
}

template <class Archive>
void load(Archive& archive, Buffer& buffer) {
  std::vector<u8> bytes;
  archive(bytes);
  buffer = bytes.empty() ? Buffer() : Buffer::copy_of(bytes);
}

}  // namespace qedsim

namespace qedsim::sim {

template <class T>
Ranks::Parcel pack(const T& value) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(value);
  return std::move(stream).str();
}

template <class T>
T unpack(Ranks::Parcel parcel) {
  std::istringstream stream(std::move(parcel));
  T value{};
  cereal::BinaryInputArchive{stream}(value);
  return value;
}

/// Returns each rank's value, in the order of the ranks.
template <class T>
std::vector<T> share(Ranks& ranks, const T& own) {
  if (ranks.count() == 1) return {own};
  std::vector<T> values;
  for (Ranks::Parcel& parcel : ranks.exchange(std::vector(ranks.count(), pack(own)))) {
    values.push_back(unpack<T>(std::move(parcel)));
  }
  return values;
}

/// Returns the greatest of all ranks' values.
template <class T>
T greatest(Ranks& ranks, const T& own) {
  return std::ranges::max(share(ranks, own));
}

/// On the first rank, calls `merge(own, other)` with the value of each other rank, in their order.
/// On the others, `own` is left empty.
template <class T, class Merge>
void gather(Ranks& ranks, T& own, Merge merge) {
  if (ranks.count() == 1) return;
  std::vector<Ranks::Parcel> parcels(ranks.count());
  if (!ranks.is_first()) parcels.front() = pack(std::exchange(own, T{}));
  parcels = ranks.exchange(std::move(parcels));
  if (!ranks.is_first()) return;
  for (u32 rank = 1; rank < ranks.count(); ++rank) merge(own, unpack<T>(std::move(parcels[rank])));
}

/// Appends the other ranks' entries to those of the first.
template <class Entry>
void gather(Ranks& ranks, std::vector<Entry>& entries) {
  gather(ranks, entries, [](std::vector<Entry>& all, std::vector<Entry> more) {
    std::ranges::move(more, std::back_inserter(all));
  });
}

/// Moves the other ranks' entries to the first. Of entries with the same key, the lowest rank's is
/// kept.
template <class Key, class Value>
void gather(Ranks& ranks, std::map<Key, Value>& entries) {
  gather(ranks, entries, [](auto& all, auto more) { all.merge(more); });
}

/// The same, but entries with the same key are added.
template <class Key, class Value>
void gather_sums(Ranks& ranks, std::map<Key, Value>& entries) {
  gather(ranks, entries, [](auto& all, const auto& more) {
    for (const auto& [key, value] : more) all[key] += value;
  });
}

}  // namespace qedsim::sim

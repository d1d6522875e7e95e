#pragma once

#include <cstring>

#include "firmware/ecore/resources.h"
#include "hal/base/component.h"

/// One NIC, as ecore sees it.
struct ecore_hwfn {  // NOLINT(readability-identifier-naming): the API's name.
  qedsim::platform::Host host;
  std::unique_ptr<qedsim::ecore::Resources> started;
  const qedsim::Component* logger = nullptr;
};

namespace qedsim::ecore {

/// Returns null unless `rdma_cxt` is a function that has been started.
inline Resources* resources_of(void* rdma_cxt) {
  return rdma_cxt != nullptr ? static_cast<ecore_hwfn*>(rdma_cxt)->started.get() : nullptr;
}

/// Reads an enum field as an integer. A C caller may store any number in it, and loading an
/// out-of-range value as an enum is undefined in C++.
template <class Enum>
u32 value_of(const Enum& field) {
  u32 value = 0;
  static_assert(sizeof field == sizeof value);
  std::memcpy(&value, &field, sizeof value);
  return value;
}

/// Allocates the lowest free id from one of the function's pools.
template <class Id>
Status acquire_id(void* rdma_cxt, IdPool Resources::*pool, Id* id) {
  Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || id == nullptr) return ECORE_INVAL;
  const std::optional<u32> acquired = (resources->*pool).acquire();
  if (!acquired) return ECORE_INVAL;
  *id = static_cast<Id>(*acquired);
  return ECORE_SUCCESS;
}

}  // namespace qedsim::ecore

// The blocks that have twins.
#pragma once

#include <functional>
#include <memory>

#include "rtl/pins/pinout.h"

namespace qedsim {
class Block;
namespace nic {
struct NicParams;
}
}  // namespace qedsim

namespace qedsim::rtl {

/// Joins one credit port of the NIC to a stream of pins, and adds no cycle.
class PortAdapter {
 public:
  virtual ~PortAdapter() = default;

  /// Sets the stream's input pins for this cycle.
  virtual void present(Levels& levels) = 0;
  /// The stream moves in this cycle.
  virtual void transfer(const Levels& levels) = 0;
};

struct BlockKind {
  Pinout pinout;
  /// The twin's parameters that make it the block of this NIC.
  std::function<std::vector<Parameter>(const nic::NicParams&)> parameters;
  /// One for each stream, in their order.
  std::function<std::vector<std::unique_ptr<PortAdapter>>(Block&)> adapters;
  /// A C++ block of its own, behind pins. Call it during elaboration; `params` must outlive it.
  std::function<std::unique_ptr<Core>(const nic::NicParams& params)> model;
  /// Whether such a NIC has the block.
  bool (*is_in)(const nic::NicParams&) = [](const nic::NicParams&) { return true; };

  [[nodiscard]] const std::string& name() const { return pinout.block; }
};

const std::vector<BlockKind>& block_kinds();

/// Throws an InputError at `origin` that lists the blocks, if this is none of them.
const BlockKind& block_kind(std::string_view name, std::string_view origin = {});

}  // namespace qedsim::rtl

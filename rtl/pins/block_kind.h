// Describes the blocks that have a twin, which is a SystemVerilog version of the block.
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

/// Connects one credit-based port of the NIC to a valid/ready stream, without adding latency.
class PortAdapter {
 public:
  virtual ~PortAdapter() = default;

  /// Sets the stream's input pins for this cycle.
  virtual void present(Levels& levels) = 0;
  /// Called in each cycle in which the stream makes a transfer.
  virtual void transfer(const Levels& levels) = 0;
};

struct BlockKind {
  Pinout pinout;
  /// Returns the twin's Verilog parameters for a NIC with these settings. Throws an InputError if
  /// the twin cannot follow them.
  std::function<std::vector<Parameter>(const nic::NicParams&)> parameters;
  /// Returns one adapter for each stream, in the order of `pinout.streams`.
  std::function<std::vector<std::unique_ptr<PortAdapter>>(Block&)> adapters;
  /// Creates a separate C++ block with the twin's pins. Call it during elaboration; `params` must
  /// outlive the result.
  std::function<std::unique_ptr<Core>(const nic::NicParams& params)> model;
  /// Whether a NIC with these settings has the block.
  bool (*is_in)(const nic::NicParams&) = [](const nic::NicParams&) { return true; };

  [[nodiscard]] const std::string& name() const { return pinout.block; }
};

const std::vector<BlockKind>& block_kinds();

/// Looks up a block by name. If there is none, throws an InputError at `origin` that lists the
/// blocks.
const BlockKind& block_kind(std::string_view name, std::string_view origin = {});

}  // namespace qedsim::rtl

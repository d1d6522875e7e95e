#include "firmware/ecore/status_block.h"

#include "firmware/ecore/registers.h"

namespace qedsim::ecore {

SlowStatusBlock::SlowStatusBlock(const platform::Host& host)
    : function_(host.function),
      memory_(host.memory.allocate_contiguous(kSizeOf<hsi::StatusBlock>, "status block")) {
  function_.on_interrupt(hsi::kSlowPathStatusBlock, [this] { serve_interrupt(); });
  attach_status_block(function_, hsi::kSlowPathStatusBlock, memory_->bus_address(0));
}

SlowStatusBlock::~SlowStatusBlock() { function_.on_interrupt(hsi::kSlowPathStatusBlock, nullptr); }

void SlowStatusBlock::serve_interrupt() {
  for (const auto& listener : listeners_) {
    if (listener) listener();
  }
  function_.write(hsi::reg::kInterruptAck.at(hsi::kSlowPathStatusBlock),
                  encode(hsi::InterruptAck{contents().updates, true, hsi::VectorControl::kEnable}));
}

}  // namespace qedsim::ecore

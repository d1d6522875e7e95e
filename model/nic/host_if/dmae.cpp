#include "model/nic/host_if/dmae.h"

namespace qedsim::nic {

void Dmae::step(Cycle /*now*/) {
  if (!dma.done.empty()) {
    if (const TransferDone done = dma.done.pop(); done.kind == DmaKind::kRead) end_read(done);
  }
  if (state_ == State::kIdle && !jobs.empty() && dma.start.has_credit()) start(jobs.pop());
  if (state_ == State::kWriting) write();
}

void Dmae::start(Job job) {
  job_ = std::move(job);
  words_stored_ = 0;
  const hsi::DmaeCommand& command = job_.command;
  state_ = command.source_is_internal || command.words == 0 ? State::kWriting : State::kReading;
  if (state_ == State::kReading)
    dma.start.push(Transfer::read(command.source_address, 4U * command.words));
}

void Dmae::end_read(const TransferDone& done) {
  job_.data = done.data;
  state_ = done.ok ? State::kWriting : State::kIdle;
  if (!done.ok) ++failures_;
}

void Dmae::write() {
  using Target = hsi::DmaeCommand::Target;
  const hsi::DmaeCommand& command = job_.command;
  if (command.target == Target::kInternal && words_stored_ < command.words) {
    if (!stores.has_credit()) return;
    Bytes<kSizeOf<hsi::Word>> word{};
    copy_bytes(job_.data.bytes().subspan(4 * words_stored_, 4), word.begin());
    const auto address = static_cast<u32>(4 * (command.target_address + words_stored_++));
    stores.push({address % hsi::grc::kBytes, decode_whole<hsi::Word>(word).value});
    return wake_next();
  }
  if (!dma.start.has_credit(2)) return;
  if (command.target == Target::kHost && command.words != 0)
    dma.start.push(Transfer::write({}, command.target_address, job_.data.bytes()));
  if (command.writes_completion) {
    const auto value = encode(hsi::Word{command.completion_value});
    dma.start.push(Transfer::write({}, command.completion_address, ByteView(value).first(4)));
  }
  ++commands_;
  state_ = State::kIdle;
  wake_next();
}

}  // namespace qedsim::nic

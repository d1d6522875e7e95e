#include "sim/workloads/frames/frames_half.h"

namespace qedsim::sim {

FramesHalf::FramesHalf(const FramesSpec& spec, const Site& site)
    : Half(spec, site), spec_(spec), record_(add_flow(site.half, {plan_.host, plan_.host}, 0)) {
  // Each frame has a destination of its own.
  record_.to.clear();
}

void FramesHalf::set_up() {
  attempt([this] { port_ = &adapter().device->ethernet_port(); });
  responders().wait(plan_.host);
}

void FramesHalf::wind_down() {
  Half::wind_down();
  cpu_.wake_all(progress_);
}

bool FramesHalf::await(const std::function<bool()>& done, Time deadline) {
  std::ignore = cpu_.wait_until(
      progress_, [&] { return is_winding_down_ || cpu_.now() >= deadline || done(); }, deadline);
  return !is_winding_down_ && !cpu_.halted();
}

void FramesHalf::transfer() {
  if (port_ == nullptr) return;
  const auto never = [] { return false; };
  // A long burst would otherwise keep the host's other frames waiting until it has ended.
  const auto has_room = [this] { return queued_ < verbs::FramePort::kSendBuffers; };
  const Time start = cpu_.now();
  record_.start = start;
  for (const FramesSpec::Record& record : spec_.records()) {
    if (!await(never, start + record.due) || !await(has_room)) break;
    wire::Frame frame(static_cast<u32>(record.bytes.size()));
    copy_bytes(record.bytes, frame.bytes().begin());
    ++queued_;
    port_->send_to_network(std::move(frame), [this, size = record.bytes.size()] {
      --queued_;
      ++result_.messages;
      result_.bytes += size;
      record_.bytes += size;
      record_.finish = cpu_.now();
      cpu_.wake_all(progress_);
    });
  }
  if (await([this] { return queued_ == 0; })) await(never, cpu_.now() + *spec_.linger);
  if (!cpu_.halted()) record_.status = "ok";
}

}  // namespace qedsim::sim

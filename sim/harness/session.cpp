#include "sim/harness/session.h"

#include <cstring>

#include "hal/base/quantity.h"

namespace qedsim::harness {
namespace {

constexpr Time kPostedWrite = 8ns;
/// ecore's stack frames own memory, so an ecore call that is in progress when the driver ends is
/// allowed to return normally. A driver that keeps calling ecore is ended by a long jump after this
/// many blocking calls.
constexpr u32 kMaxBlocksAfterEnd = 1000;

}  // namespace

Session::Session(sim::Adapter& adapter, platform::Cpu& cpu, Time spin_limit)
    : Component(&adapter.nic, "driver"),
      adapter_(adapter),
      cpu_(cpu),
      spin_limit_(spin_limit),
      hwfn_{.host = {*this, adapter.host.memory(), *this}, .logger = this} {}

void Session::list_waits(std::vector<Wait>& waits) const {
  if (ending_) return;
  for (const auto* what : awaited_) waits.push_back({"waits for " + (*what)()});
}

void Session::start(std::function<int()> main, std::function<void()> on_end) {
  on_end_ = std::move(on_end);
  spawn([this, main = std::move(main)] { exit_with(main()); });
}

void Session::end(Ending ending) {
  if (is_over()) return;
  ending_ = std::move(ending);
  if (on_end_) on_end_();
}

void Session::enter() {
  if (is_over()) Guard::leave();
  Guard::leave_if_hung();
}

void Session::sleep(Time duration) {
  spend(duration);
  enter();
}

bool Session::await(platform::WaitQueue& queue, Time deadline,
                    const std::function<std::string()>& what) {
  if (deadline <= now()) return false;
  prepare_to_block();
  const auto listed = awaited_.insert(awaited_.end(), &what);
  const bool woken = wait(queue, deadline);
  awaited_.erase(listed);
  enter();
  return woken;
}

void Session::write_bar(u64 address, ByteView bytes) {
  write(address, bytes);
  if (!in_callback_) sleep(kPostedWrite);
}

void Session::spawn(std::function<void()> body) {
  cpu_.spawn([this, body = std::move(body)] { guard(body); });
}

void Session::spend(Time duration) {
  block([&] { cpu_.spend(duration); });
}

bool Session::wait(platform::WaitQueue& queue, Time deadline) {
  bool woken = false;
  block([&] { woken = cpu_.wait(queue, deadline); });
  return woken;
}

u32 Session::read(u64 offset) {
  u32 value = 0;
  block([&] { value = adapter_.root_complex.read(offset); });
  return value;
}

void Session::on_interrupt(u16 vector, std::function<void()> handler) {
  if (!handler) return adapter_.root_complex.on_interrupt(vector, nullptr);
  adapter_.root_complex.on_interrupt(vector, [this, handler = std::move(handler)] {
    in_callback_ = true;
    guard(handler);
    in_callback_ = false;
  });
}

void Session::guard(const std::function<void()>& body) {
  if (is_over()) return;
  const Guard::Outcome outcome = Guard::run(body, spin_limit_);
  switch (outcome.ending) {
    case Guard::Ending::kReturned:
    case Guard::Ending::kLeft: return;
    case Guard::Ending::kExited: return exit_with(outcome.code);
    case Guard::Ending::kSignalled:
      return fail("crashed", fmt::format("the driver crashed: {}", strsignal(outcome.code)));
    case Guard::Ending::kThrew:
      return fail("crashed", fmt::format("the driver threw: {}", outcome.exception));
    case Guard::Ending::kHung:
      return fail("hung", fmt::format("the driver used {} of CPU without letting simulated time "
                                      "pass; to poll, call qedsim_wait_dma in the loop",
                                      format_time(spin_limit_)));
  }
}

void Session::prepare_to_block() {
  if (in_callback_) reject("an event callback made a call that blocks");
  if (is_over() && ++calls_after_end_ > kMaxBlocksAfterEnd) Guard::leave();
}

template <class Call>
void Session::block(const Call& call) {
  prepare_to_block();
  const Time before = now();
  Guard::Pause pause;
  call();
  if (now() != before) pause.note_progress();
}

void Session::exit_with(int code) {
  if (is_over()) return;
  if (code == 0) {
    adapter_.released = &hwfn_;
  } else {
    log(LogLevel::kError, "the driver ended with {}", code);
  }
  end({code == 0 ? "ok" : "exited", code});
}

void Session::fail(std::string status, const std::string& cause) {
  if (!is_over()) log(LogLevel::kError, "{}", cause);
  end({std::move(status)});
}

}  // namespace qedsim::harness

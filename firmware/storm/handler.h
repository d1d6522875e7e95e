// Storm handlers are coroutines: they read like blocking code, yet never hold the processor.
#pragma once

#include <coroutine>
#include <utility>

#include "hal/platform/storm.h"

namespace qedsim::storm {

class Handler {
 public:
  struct Promise {
    Handler get_return_object() { return Handler(Coroutine::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(hsi::FirmwareResult value) { result = value; }
    void unhandled_exception() { throw; }

    hsi::FirmwareResult result{};
    Handler* awaited = nullptr;
  };
  using promise_type = Promise;

  Handler() = default;
  Handler(Handler&& other) noexcept : coroutine_(std::exchange(other.coroutine_, {})) {}
  Handler& operator=(Handler&& other) noexcept {
    std::swap(coroutine_, other.coroutine_);
    return *this;
  }
  ~Handler() {
    if (coroutine_) coroutine_.destroy();
  }

  /// Runs the handler up to its next action. Returns its result if it has ended instead.
  std::optional<hsi::FirmwareResult> resume() {
    Promise& promise = coroutine_.promise();
    do {
      if (promise.awaited != nullptr && !promise.awaited->resume()) return std::nullopt;
      promise.awaited = nullptr;
      coroutine_.resume();
    } while (promise.awaited != nullptr);
    return coroutine_.done() ? std::optional(promise.result) : std::nullopt;
  }

  // A handler may await another, which then runs as a part of it.
  static bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<Promise> outer) { outer.promise().awaited = this; }
  static void await_resume() {}

 private:
  using Coroutine = std::coroutine_handle<Promise>;

  explicit Handler(Coroutine coroutine) : coroutine_(coroutine) {}

  Coroutine coroutine_;
};

/// What a handler awaits. Each call leaves its action here for the processor to carry out.
class Chip {
 public:
  struct Awaited : std::suspend_always {
    [[nodiscard]] const platform::StormOutcome& await_resume() const { return *outcome; }

    const platform::StormOutcome* outcome;
  };

  Awaited read(u64 address, std::size_t length) {
    return await(platform::ReadHost{address, static_cast<u32>(length)});
  }
  Awaited write(u64 address, ByteView bytes) {
    return await(platform::WriteHost{address, {bytes.begin(), bytes.end()}});
  }
  template <HasLayout Output>
  Awaited write(u64 address, const Output& output) {
    return write(address, ByteView(encode(output)));
  }
  Awaited announce(const hsi::Event& event) { return await(platform::Announce{event}); }
  Awaited order(const platform::Control& control) { return await(control); }

  platform::StormStep step{};
  platform::StormOutcome outcome;

 private:
  template <class Action>
  Awaited await(Action action) {
    step.action = std::move(action);
    return {{}, &outcome};
  }
};

}  // namespace qedsim::storm

#pragma once

#include <array>

#include "model/transport/controller.h"

namespace qedsim::transport {

/// Holds one QP to its controller's rate and window. The QP's two halves share both, but each
/// numbers its own probes. A `half` is 0 for the responder and 1 for the requester.
class PacedFlow {
 public:
  struct Settings {
    const AnyControllerKind& kind;
    const ControllerParams& params;
    Controller::Link link;
    Time idle_restart;
  };

  struct Feedback {
    wire::Probe probe;
    bool marked;
    std::vector<wire::Hop> hops;
    u32 path;
  };

  /// How much of a delay in sending may be made up for. It covers the way from here to the engine
  /// and back, so that a QP reaches its rate.
  static constexpr Time kCatchUp = 200ns;
  /// A full window that gets no feedback lets one packet through after this many base RTTs. Its
  /// feedback then covers all that was lost. The wait doubles with each such packet, to a limit.
  static constexpr i64 kFirstPatience = 8;
  static constexpr i64 kLongestPatience = 128;

  explicit PacedFlow(const Settings& settings) : settings_(settings) {}

  /// Null until the first probe is sent.
  [[nodiscard]] const Controller* controller() const { return controller_.get(); }
  [[nodiscard]] Time rtt() const { return rtt_; }
  [[nodiscard]] u64 in_flight() const { return sent() - acknowledged(); }
  [[nodiscard]] bool window_is_full() const;
  /// When the QP may send again, unless feedback comes first.
  [[nodiscard]] Time next_send() const;
  /// How many bytes may leave back to back. One packet always may.
  [[nodiscard]] u64 burst() const;

  /// The QP has something to send.
  void on_demand(Time now);
  /// `sequence` is that of the half's latest probe. It does nothing if that is not new.
  void on_sent(Time now, u32 half, u32 sequence);
  /// Returns false if the probe is none that has been sent.
  bool on_feedback(Time now, const Feedback& feedback);

 private:
  struct Count {
    u64 sent = 0;
    u64 acknowledged = 0;
  };

  [[nodiscard]] u64 sent() const { return halves_[0].sent + halves_[1].sent; }
  [[nodiscard]] u64 acknowledged() const {
    return halves_[0].acknowledged + halves_[1].acknowledged;
  }
  [[nodiscard]] BitRate rate() const { return {static_cast<u64>(controller_->rate())}; }
  /// When the rate has paid for what was last sent. It follows each change of the rate.
  [[nodiscard]] Time paid_until() const { return last_start_ + rate().time_for(last_bytes_); }

  const Settings& settings_;
  std::unique_ptr<Controller> controller_;
  std::array<Count, 2> halves_;
  Time last_start_{};
  u32 last_bytes_ = 0;
  Time last_activity_{};
  i64 patience_ = kFirstPatience;
  Time rtt_{};
};

}  // namespace qedsim::transport

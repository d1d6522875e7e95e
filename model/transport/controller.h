// The interface of a congestion control algorithm that runs for each QP. An algorithm is one file,
// which registers itself with a static `ControllerKind`.
#pragma once

#include <memory>
#include <span>

#include "hal/base/fraction.h"
#include "hal/base/param.h"
#include "hal/wire/roce/telemetry.h"

namespace qedsim::transport {

/// The keys under `nic.NAME` that every algorithm has. An algorithm derives its own from this.
struct ControllerParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Rate> min_rate{this,
                       "min_rate",
                       std::nullopt,
                       {1_mbps, 3200_gbps},
                       "A QP's rate never goes below it; by default 1/100 of the link's"};
};

/// What the peer's feedback says about one packet. Bytes are counted on the wire.
struct Ack {
  Time now;
  Time rtt;
  bool marked;  ///< The packet arrived with an ECN mark.
  /// All that the QP has sent up to and including this packet, and all that it has sent by now.
  u64 acknowledged;
  u64 sent;
  /// What each switch on the way has stamped, if the algorithm asks for telemetry.
  std::span<const wire::Hop> hops;
  u32 path;  ///< Two ACKs with the same value have the same ports in `hops`.
};

/// A round trip, which ends with the first ACK for data that was sent after it began.
class Round {
 public:
  [[nodiscard]] bool has_begun() const { return sent_before_ != 0; }
  [[nodiscard]] bool ends_with(const Ack& ack) const { return ack.acknowledged > sent_before_; }
  void begin(const Ack& ack) { sent_before_ = ack.sent; }

 private:
  u64 sent_before_ = 0;
};

/// Sets the rate and the window of one QP. It starts at the link's rate, with no window.
class Controller {
 public:
  struct Link {
    BitRate rate;
    /// The longest round trip of an empty fabric, with the time inside the two NICs.
    Time base_rtt;
  };

  /// A number of the algorithm's own, which `series.csv` shows beside the QP's rate and window.
  class Series {
   public:
    Series(Controller* owner, std::string_view name, double first) : name_(name), value_(first) {
      owner->series_.push_back(this);
    }
    Series(const Series&) = delete;
    Series& operator=(const Series&) = delete;

    Series& operator=(double value) {
      value_ = value;
      return *this;
    }
    double operator*() const { return value_; }
    [[nodiscard]] std::string_view name() const { return name_; }

   private:
    std::string_view name_;
    double value_;
  };

  Controller(const ControllerParams& params, const Link& link);
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  virtual ~Controller() = default;

  virtual void on_ack(const Ack& ack) = 0;

  /// In bits per second on the wire.
  [[nodiscard]] double rate() const { return rate_; }
  /// The QP sends while fewer bytes than this are in flight, and always if none are.
  [[nodiscard]] std::optional<u64> window() const { return window_; }
  [[nodiscard]] const std::vector<const Series*>& series() const { return series_; }

 protected:
  [[nodiscard]] double link_rate() const { return link_rate_; }
  [[nodiscard]] Time base_rtt() const { return base_rtt_; }
  /// The value of a key, or if it has none, that share of the link's rate.
  [[nodiscard]] double rate_or_share(const Param<Rate>& key, double share) const;

  /// The rate is kept between `min_rate` and the link's.
  void set_rate(double bits_per_second);
  void set_window(u64 bytes) { window_ = bytes; }
  /// Sets the rate, and the window to what that rate sends in a base RTT.
  void set_rate_and_window(double bits_per_second);

 private:
  double link_rate_;
  Time base_rtt_;
  double min_rate_;
  double rate_;
  std::optional<u64> window_;
  std::vector<const Series*> series_;
};

/// Returns `part` over `whole`.
inline double ratio(Time part, Time whole) {
  return static_cast<double>(part.count()) / static_cast<double>(whole.count());
}

/// What an algorithm needs of the switches. Every ACK has an RTT.
struct Signals {
  bool marks = false;
  bool telemetry = false;
  /// With `marks`: unless the scenario sets its own thresholds, a switch marks every packet that
  /// leaves more than this many bytes behind it for each Gb/s of the port's rate.
  std::optional<u32> mark_above_per_gbps;
};

/// An algorithm that `nic.congestion.algorithm` can name.
class AnyControllerKind {
 public:
  AnyControllerKind(const AnyControllerKind&) = delete;
  AnyControllerKind& operator=(const AnyControllerKind&) = delete;
  virtual ~AnyControllerKind() = default;

  /// In the order of their names.
  static const std::vector<const AnyControllerKind*>& all();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Signals& signals() const { return signals_; }
  /// Adds the algorithm's keys to a NIC's.
  [[nodiscard]] virtual std::unique_ptr<ControllerParams> declare_keys(ParamGroup* nic) const = 0;
  /// `params` comes from `declare_keys`, and outlives the controller.
  [[nodiscard]] virtual std::unique_ptr<Controller> make(const ControllerParams& params,
                                                         const Controller::Link& link) const = 0;

 protected:
  AnyControllerKind(std::string name, Signals signals);

 private:
  std::string name_;
  Signals signals_;
};

/// `Algorithm` derives from `Controller`, and is constructed from its `Params` and the link.
template <class Algorithm>
class ControllerKind final : public AnyControllerKind {
 public:
  using Params = typename Algorithm::Params;

  explicit ControllerKind(std::string name, Signals signals = {})
      : AnyControllerKind(std::move(name), signals) {}

  [[nodiscard]] std::unique_ptr<ControllerParams> declare_keys(ParamGroup* nic) const override {
    return std::make_unique<Params>(nic, name());
  }
  [[nodiscard]] std::unique_ptr<Controller> make(const ControllerParams& params,
                                                 const Controller::Link& link) const override {
    return std::make_unique<Algorithm>(static_cast<const Params&>(params), link);
  }
};

}  // namespace qedsim::transport

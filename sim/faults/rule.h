// One entry of a scenario's `faults`. Each action derives from FaultRule in a file of its own, and
// registers itself with a static FaultAction.
#pragma once

#include <map>
#include <memory>

#include "hal/base/fraction.h"
#include "hal/base/list_param.h"
#include "hal/base/random.h"
#include "hal/hsi/slow_path.h"
#include "hal/wire/net/ethernet.h"

namespace qedsim::sim {

/// A number from 1.
struct Ordinal : LargeCount {
  static u64 parse(std::string_view text);
};

/// A word that `decode` prints for a kind of frame.
struct FrameType : Text {
  static std::string parse(std::string_view text);
};

struct MatchParams : ParamGroup {
  using ParamGroup::ParamGroup;
  ListParam<FrameType> type{this, "type", "A word that decode prints, such as rdma_write_middle"};
  Param<Flag> reply{this, "reply", std::nullopt, "Responses and ACKs, or else requests"};
  Param<Count> qp{this, "qp", std::nullopt, {0, ~u32{0}}, "In order of creation, from 0"};
  Param<Count> psn{this, "psn", std::nullopt, {0, 0xffffff}, "Counted from the QP's first, from 0"};
  Param<Count> attempt{this, "attempt", std::nullopt, {1, 254}, "1 is the first transmission"};

  /// The first key that was given; null if it takes every frame.
  [[nodiscard]] const ParamBase* first_given() const;
};

struct TriggerParams : ParamGroup {
  using ParamGroup::ParamGroup;
  MatchParams match{this, "match"};
  Param<LargeCount> nth{this,
                        "nth",
                        std::nullopt,
                        {1, ~u64{0}},
                        "The rule is active once so many frames have matched; by default 1"};

  [[nodiscard]] const ParamBase* first_given() const {
    return nth.is_given() ? &nth : match.first_given();
  }
};

/// A frame or a ramrod that a rule has picked, and what is to become of it.
struct Victim {
  wire::Frame frame;  ///< Null but on a link. Others share its bytes, so change only a copy.
  Random& random;
  u32 copies = 1;  ///< With none, a frame is lost, a ramrod refused and a message ignored.
  Time delay{};
  bool marked = false;
};

class FaultRule : public ParamGroup {
 public:
  enum class Direction : u8 { kTx, kRx, kBoth };

  Param<Text> name{this, "name", std::nullopt,
                   "By default the action, or the action and its position"};
  Param<Text> action{this, "action", std::nullopt, "Required"};
  ListParam<Text> link{this, "link", "HOST, GROUP, HOST.nicN, a switch, or a link's two ends"};
  Param<Choice<Direction>> direction{this, "direction", std::nullopt,
                                     "As the first named sees it; by default both"};
  Param<Text> host{this, "host", std::nullopt,
                   "The host or group whose ramrods or messages are picked"};
  Param<Choice<hsi::RamrodId>> ramrod{this, "ramrod", std::nullopt,
                                      "Beside host: the ramrod to pick"};
  MatchParams match{this, "match"};
  ListParam<Ordinal> nth{this, "nth", "Of the matches, these; from 1"};
  Param<LargeCount> every{
      this, "every", std::nullopt, {1, ~u64{0}}, "Of the matches, each one in so many"};
  Param<Fraction> probability{
      this, "probability", std::nullopt, {0, 1}, "Of the matches, each with this chance"};
  Param<Duration> at{this, "at", 0ns, {0ns, 24h}, "The rule is active from this time"};
  TriggerParams after{this, "after"};
  Param<Duration> duration{
      this, "for", std::nullopt, {1ns, 24h}, "How long it is active; by default to the end"};
  Param<Flag> optional{this, "optional", false, "The run may pass though the rule never fires"};

  void validate() const override;

  [[nodiscard]] virtual bool suits_links() const { return true; }
  [[nodiscard]] virtual bool suits_ramrods() const { return false; }
  /// Whether it is for what one driver says to another, and for nothing else.
  [[nodiscard]] virtual bool suits_messages() const { return false; }
  /// Whether it takes the link away for `duration`, when it becomes active or picks a frame.
  [[nodiscard]] virtual bool cuts_link() const { return false; }
  /// A frame that the action could do nothing to is no match.
  [[nodiscard]] virtual bool can_strike(ByteView /*frame*/) const { return true; }
  virtual void strike(Victim& victim) const = 0;

  [[nodiscard]] bool is_on_link() const { return !link->empty(); }
  /// Whether it says anything about which frames it takes.
  [[nodiscard]] bool is_selective() const;
  /// Whether it takes the link away at a time that no frame decides.
  [[nodiscard]] bool is_planned_outage() const {
    return cuts_link() && !is_selective() && after.first_given() == nullptr;
  }

 private:
  void validate_choice() const;
  void validate_for_ramrods() const;
  void validate_for_messages() const;
};

class FaultAction {
 public:
  using Factory = std::unique_ptr<FaultRule> (*)();

  template <class Rule>
  static FaultAction of(std::string name) {
    return {std::move(name),
            []() -> std::unique_ptr<FaultRule> { return std::make_unique<Rule>(); }};
  }

  static const std::map<std::string, Factory>& all();

 private:
  FaultAction(std::string name, Factory factory);
};

}  // namespace qedsim::sim

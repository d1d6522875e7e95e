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

/// A number that counts from 1.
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
  Param<Flag> reply{this, "reply", std::nullopt,
                    "true matches responses and ACKs; false, requests"};
  Param<Count> qp{this, "qp", std::nullopt, {0, ~u32{0}}, "The QP, in order of creation from 0"};
  Param<Count> psn{this, "psn", std::nullopt, {0, 0xffffff}, "The offset from the QP's first PSN"};
  Param<Count> attempt{this, "attempt", std::nullopt, {1, 254}, "1 is the first transmission"};

  /// The first key that the user gave, or null if none was given and every frame matches.
  [[nodiscard]] const ParamBase* first_given() const;
};

struct TriggerParams : ParamGroup {
  using ParamGroup::ParamGroup;
  MatchParams match{this, "match"};
  Param<LargeCount> nth{this,
                        "nth",
                        std::nullopt,
                        {1, ~u64{0}},
                        "The rule becomes active after this many matches; by default 1"};

  [[nodiscard]] const ParamBase* first_given() const {
    return nth.is_given() ? &nth : match.first_given();
  }
};

/// A frame, ramrod or message that a rule has picked. The rule's action fills in the effect.
struct FaultTarget {
  /// Null unless the rule is on a link. The bytes are shared, so change only a copy.
  wire::Frame frame;
  Random& random;
  u32 copies = 1;  ///< 0 drops a frame, fails a ramrod or ignores a message.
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
                                     "As seen from the first end in link; by default both"};
  Param<Text> host{this, "host", std::nullopt,
                   "The host or group whose ramrods or messages are picked"};
  Param<Choice<hsi::RamrodId>> ramrod{this, "ramrod", std::nullopt,
                                      "With host: the ramrod to pick"};
  MatchParams match{this, "match"};
  ListParam<Ordinal> nth{this, "nth", "Picks the matches with these numbers, counted from 1"};
  Param<LargeCount> every{this, "every", std::nullopt, {1, ~u64{0}}, "Picks every Nth match"};
  Param<Fraction> probability{
      this, "probability", std::nullopt, {0, 1}, "Picks each match with this probability"};
  Param<Duration> at{this, "at", 0ns, {0ns, 24h}, "The rule is active from this time"};
  TriggerParams after{this, "after"};
  Param<Duration> duration{
      this, "for", std::nullopt, {1ns, 24h}, "How long the rule is active; by default to the end"};
  Param<Flag> optional{this, "optional", false, "The run may pass though the rule never fires"};

  void validate() const override;

  [[nodiscard]] virtual bool applies_to_links() const { return true; }
  [[nodiscard]] virtual bool applies_to_ramrods() const { return false; }
  /// Whether the action applies to messages between drivers. If so, it applies to nothing else.
  [[nodiscard]] virtual bool applies_to_messages() const { return false; }
  /// Whether the action takes the link down for `duration`, when the rule becomes active or picks a
  /// frame.
  [[nodiscard]] virtual bool cuts_link() const { return false; }
  /// Whether the action can affect `frame`. A frame that it cannot affect does not count as a
  /// match.
  [[nodiscard]] virtual bool can_affect(ByteView /*frame*/) const { return true; }
  virtual void apply(FaultTarget& target) const = 0;

  [[nodiscard]] bool is_on_link() const { return !link->empty(); }
  /// Whether the rule has `match`, `nth`, `every` or `probability`.
  [[nodiscard]] bool is_selective() const;
  /// Whether the rule takes the link down at a fixed time, with no frame as its trigger.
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

#pragma once

#include <deque>

#include "sim/faults/tally.h"
#include "sim/host/host.h"
#include "sim/output/recorders/recorder.h"
#include "sim/ranks/ranks.h"
#include "sim/scenario/expectation.h"

namespace qedsim::sim {

/// Records the drivers' control messages and the injected faults, for a ladder diagram.
///
/// For each pair of NICs, the ladder keeps the first few messages of each type, and a few more
/// after each fault. A rare message is therefore shown however many common ones came before it.
class Ladder final : public Recorder {
 public:
  explicit Ladder(Ranks& ranks);

  /// Adds a NIC of any rank. Its own rank must attach the returned tap to its port.
  platform::FrameTap& watch(const std::string& name, const wire::MacAddress& address);
  /// Call it for each rule, in their order.
  void watch(const FaultTally& tally);

  void write_before(Time time) override;
  void close() override {}
  [[nodiscard]] Json json() const;

 private:
  static constexpr std::size_t kMaxMessages = 3000;
  static constexpr u32 kFirstOfEachKind = 12;
  static constexpr u32 kMoreAfterEachFault = 6;
  static constexpr u32 kFaultsOfEachRule = 25;

  struct Observation {
    enum class Kind : u8 { kSent, kFault, kReceived };

    void serialize(auto& archive) { archive(time, kind, place, frame, rule); }

    Time time;
    Kind kind;
    std::string place;
    wire::Frame frame;
    u32 rule = 0;  ///< For a fault.
  };

  struct Port final : platform::FrameTap {
    Port(Ladder& owner, std::string path) : ladder(owner), name(std::move(path)) {}

    void sent(const wire::Frame& frame, Time time) override;
    void received(const wire::Frame& frame, Time time) override;

    Ladder& ladder;
    std::string name;
  };

  /// One row of the diagram: a message, or a fault that hit none of the messages shown.
  struct Rung {
    Time time;
    std::string from;
    std::string_view to;  ///< Empty for a broadcast, and for a fault.
    std::string label;
    std::string text;
    std::optional<Time> arrival;
    const FaultRule* fault = nullptr;
    std::string fault_place;
    /// The number of messages that were left out since the previous rung.
    u64 skipped = 0;
  };

  void add_message(const Observation& observation);
  void add_fault(const Observation& observation);
  [[nodiscard]] std::string_view destination_of(const wire::Frame& frame) const;
  [[nodiscard]] bool is_message_type(std::string_view type) const;
  /// Returns the rung of the message in flight that `frame` carries, or null if there is none.
  Rung* in_flight(const wire::Frame& frame);

  Ranks& ranks_;
  std::vector<const FaultRule*> rules_;
  std::set<std::string, std::less<>> message_types_;
  std::deque<Port> ports_;
  std::map<wire::MacAddress, std::string_view> port_names_;
  std::vector<Observation> observations_;

  std::deque<Rung> rungs_;
  std::map<std::string, Rung*> in_flight_;
  std::map<std::tuple<std::string, std::string_view, std::string_view>, u32> kept_;
  std::map<u32, u32> faults_kept_;  ///< By rule.
  u32 allowance_ = kFirstOfEachKind;
  u64 skipped_ = 0;
};

}  // namespace qedsim::sim

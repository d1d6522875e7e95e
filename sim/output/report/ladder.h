#pragma once

#include <deque>

#include "sim/faults/tally.h"
#include "sim/host/host.h"
#include "sim/output/recorders/recorder.h"
#include "sim/scenario/expectation.h"

namespace qedsim::sim {

/// Keeps, for a ladder diagram, what drivers say to each other and the faults that strike.
///
/// Of each kind of message between two NICs it keeps the first few, and a few more after each
/// fault. A rare message is therefore shown however many common ones have come before it.
class Ladder final : public Recorder {
 public:
  Ladder();

  /// What it returns is to be told of the NIC's frames.
  platform::FrameTap& watch(const std::string& name, const wire::MacAddress& address);
  void watch(const FaultTally& tally);

  void write_before(Time time) override;
  void close() override {}
  [[nodiscard]] Json json() const;

 private:
  static constexpr std::size_t kMaxMessages = 3000;
  static constexpr u32 kFirstOfEachKind = 12;
  static constexpr u32 kMoreAfterEachFault = 6;
  static constexpr u32 kFaultsOfEachRule = 25;

  struct Sighting {
    enum class Kind : u8 { kSent, kStruck, kReceived };

    Time time;
    Kind kind;
    std::string_view place;
    wire::Frame frame;
    const FaultRule* rule = nullptr;
  };

  struct Port final : platform::FrameTap {
    Port(Ladder& owner, std::string path) : ladder(owner), name(std::move(path)) {}

    void sent(const wire::Frame& frame, Time time) override;
    void received(const wire::Frame& frame, Time time) override;

    Ladder& ladder;
    std::string name;
  };

  /// A message, or else a fault that struck none of them.
  struct Rung {
    Time time;
    std::string_view from;
    std::string_view to;  ///< Empty for a broadcast, and for a fault.
    std::string label;
    std::string text;
    std::optional<Time> arrival;
    const FaultRule* fault = nullptr;
    std::string_view fault_place;
    /// Messages that were left out since the rung before.
    u64 skipped = 0;
  };

  void add_message(const Sighting& sighting);
  void add_fault(const Sighting& sighting);
  [[nodiscard]] std::string_view addressee_of(const wire::Frame& frame) const;
  [[nodiscard]] bool is_message_type(std::string_view type) const;
  /// The rung of a message that is on its way; null if the frame is none.
  Rung* in_flight(const wire::Frame& frame);

  std::set<std::string, std::less<>> message_types_;
  std::deque<Port> ports_;
  std::map<wire::MacAddress, std::string_view> port_names_;
  std::vector<Sighting> sightings_;

  std::deque<Rung> rungs_;
  std::map<std::string, Rung*> in_flight_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, u32> kept_;
  std::map<const FaultRule*, u32> faults_kept_;
  u32 allowance_ = kFirstOfEachKind;
  u64 skipped_ = 0;
};

}  // namespace qedsim::sim

#pragma once

#include <memory>
#include <queue>

#include "hal/base/random.h"
#include "hal/base/series.h"
#include "hal/base/wait.h"
#include "hal/platform/ethernet.h"
#include "model/kernel/domain.h"
#include "sim/fabric/balancer.h"
#include "sim/fabric/egress_queues.h"
#include "sim/fabric/marking.h"
#include "sim/fabric/routing.h"
#include "sim/fabric/shared_buffer.h"

namespace qedsim::sim {

/// A store-and-forward switch, timed per frame, with a shared buffer and a queue for each egress
/// port and priority. It forwards by destination MAC, and its Balancer chooses among equal paths.
class Switch final : public Domain {
 public:
  /// What the switches of a fabric have in common.
  struct FabricState {
    const FabricParams& params;
    const FabricLayout& layout;
    Routing routing;
    u64 seed;
    /// Tells the routing of all ranks that a link goes up or down.
    std::function<void(u32 link, bool up, Time time)> report_link;
  };

  Switch(const sc_core::sc_module_name& name, FabricState& fabric, u32 node,
         const KernelOptions& options);

  [[nodiscard]] Time local_time() const override { return now_; }

  /// Ports are added in the order of the layout's links at this node.
  platform::EthernetPort& add_port();

 private:
  struct Port final : Component, platform::EthernetPort, Sampled, Waiter {
    /// An arriving frame or, if `frame` is null, a change of carrier.
    struct Incoming {
      Time due;
      wire::Frame frame;
      bool carrier = true;
    };

    /// The frame being transmitted. It keeps its buffer space until its last bit has left.
    struct Sending {
      u32 bytes = 0;
      u32 ingress = 0;
      unsigned priority = 0;
    };

    Port(Switch& parent, u32 number);

    void plug(platform::Cable& outgoing) override;
    void receive(wire::Frame frame, Time arrival) override;
    void set_carrier(bool up, Time arrival) override;
    void sample(SeriesSink& sink, Time now) override;
    void list_waits(std::vector<Wait>& waits) const override;
    void enqueue(Incoming item);
    /// How long a frame that is queued now would wait, as far as this switch can tell.
    [[nodiscard]] Time wait_for(const wire::Frame& frame) const;

    Switch& owner;
    u32 index;
    u32 link_index;
    const FabricLayout::Link& link;
    platform::Cable* cable = nullptr;
    bool has_carrier = true;
    MarkingThresholds marking;

    Ring<Incoming> incoming;
    std::array<SharedBuffer::Account, wire::kPriorities> accounts;
    transport::PauseControl pause;

    EgressQueues queues;
    transport::PriorityArbiter arbiter;
    Sending sending;
    Time wire_free{};
    Time timer{};
    u64 wire_bytes = 0;

    Counter frames{this, "frames", "Frames forwarded out of this port"};
    Counter ecn_marks{this, "ecn_marks", "Frames that this port marked with ECN"};
    Counter pfc_pauses{this, "pfc_pauses", "PFC frames sent that ask the peer to pause"};
    Counter peak_queue_bytes{this, "peak_queue_bytes",
                             "The most bytes that were queued for this port"};
    Counter watchdog_trips{this, "watchdog_trips", "Times that the watchdog emptied a queue"};
    Traced<u32> queued{this, "queued", "Bytes that wait for this port"};
  };

  /// Events at the same instant are ordered with departures first, because they free buffer space,
  /// and then by port number.
  struct Event {
    enum class Kind : u8 { kService, kArrival };

    Time time;
    Kind kind;
    u32 port;

    /// One comparison, with no branch for the processor to mispredict.
    bool operator>(const Event& other) const { return rank() > other.rank(); }
    [[nodiscard]] u128 rank() const {
      return u128{static_cast<u64>(time.count())} << 64 | u64{static_cast<u32>(kind)} << 32 | port;
    }
  };

  Time run_until(Time horizon) override;
  void arrive(Port& port);
  void forward(Port& ingress, wire::Frame frame);
  void flood(Port& ingress, const wire::MacAddress& source, const wire::Frame& frame);
  void store(Port& ingress, Port& egress, wire::Frame frame);
  void choose_frame_to_drop(Port& egress, unsigned priority, EgressQueues::Entry entry);
  [[nodiscard]] Time wire_time_of(const EgressQueues::Entry& entry) const;
  [[nodiscard]] u64 phase_of(const EgressQueues::Entry& entry) const;
  void report_overflow(const Port& egress);

  /// Starts to transmit the port's next frame, if it can. A redundant call is harmless.
  void service(Port& port) {
    if (now_ >= port.wire_free) service_free_wire(port);
  }
  void service_free_wire(Port& port);
  void send_next(Port& port, unsigned priority);
  void stamp(Port& port, wire::Frame& frame, u32 left_behind);
  void transmit(Port& port, wire::Frame frame, u32 frame_bytes);
  /// Empties the queues that have been paused for too long. Returns the time of the next check.
  Time run_watchdog(Port& port);
  void discard(Port& port, unsigned priority, Counter& reason);

  void release(const Port::Sending& held);
  void update_pause(Port& port, unsigned priority);
  bool should_mark(const Port& port, u32 left_behind);
  bool random_event(double chance);

  FabricState& fabric_;
  const SwitchParams& params_;
  u32 node_;
  std::vector<std::unique_ptr<Port>> ports_;
  ForwardingTable table_;
  Balancer balancer_;
  SharedBuffer buffer_;
  Random random_;
  /// The salt of the ECMP hash. If all switches had the same salt, each tier would repeat the
  /// choice of the tier before it.
  u64 hash_salt_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  Time now_{};

  Counter dropped_overflow_{this, "dropped_overflow", "Frames dropped for lack of buffer space"};
  Counter dropped_no_route_{this, "dropped_no_route",
                            "Frames for a MAC address that no path leads to"};
  Counter dropped_no_carrier_{this, "dropped_no_carrier", "Frames for a port whose link is down"};
  Counter unstamped_{this, "unstamped", "Packets that wanted telemetry, but had no slot left"};
  Counter dropped_watchdog_{this, "dropped_watchdog", "Frames that the PFC watchdog dropped"};
  Counter dropped_link_error_{this, "dropped_link_error",
                              "Frames lost to a topology file's error rate"};
};

}  // namespace qedsim::sim

#pragma once

#include <memory>
#include <queue>

#include "hal/base/random.h"
#include "hal/base/series.h"
#include "hal/base/wait.h"
#include "hal/platform/ethernet.h"
#include "model/kernel/domain.h"
#include "sim/fabric/egress_queues.h"
#include "sim/fabric/routing.h"
#include "sim/fabric/shared_buffer.h"

namespace qedsim::sim {

/// A store-and-forward switch with a shared buffer and a queue for each output and priority, timed
/// per frame. It forwards by destination MAC, and spreads connections over equal paths by hash.
class Switch final : public Domain {
 public:
  /// The switches of a fabric, and what they have in common.
  struct Setting {
    const FabricParams& params;
    const FabricLayout& layout;
    Routing routing;
    u64 seed;
    std::vector<std::unique_ptr<Switch>> switches;
  };

  Switch(const sc_core::sc_module_name& name, Setting& setting, u32 node,
         const KernelOptions& options);

  [[nodiscard]] Time local_time() const override { return now_; }

  /// Ports are added in the order of the layout's links at this node.
  platform::EthernetPort& add_port();

 private:
  struct Port final : Component, platform::EthernetPort, Sampled, Waiter {
    /// A frame, or without one a change of carrier.
    struct Incoming {
      Time due;
      wire::Frame frame;
      bool carrier = true;
    };

    /// The frame on the wire keeps its buffer until its last bit has left.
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

    Switch& owner;
    u32 index;
    u32 link_index;
    const FabricLayout::Link& link;
    platform::Cable* cable = nullptr;
    bool has_carrier = true;
    double kmin = 0;
    double kmax = 0;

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
    Counter ecn_marks{this, "ecn_marks", "Of those, the ones that it marked"};
    Counter pfc_pauses{this, "pfc_pauses", "PFC frames sent that ask the peer to pause"};
    Counter peak_queue_bytes{this, "peak_queue_bytes", "The most that has waited for this port"};
    Counter watchdog_trips{this, "watchdog_trips", "Times that the watchdog emptied a queue"};
    Traced<u32> queued{this, "queued", "Bytes that wait for this port"};
  };

  /// At one instant departures come first, since they free buffer; then ports go in order.
  struct Event {
    enum class Kind : u8 { kService, kArrival };

    Time time;
    Kind kind;
    u32 port;

    auto operator<=>(const Event&) const = default;
  };

  Time run_until(Time horizon) override;
  void arrive(Port& port);
  void forward(Port& ingress, wire::Frame frame);
  void flood(Port& ingress, const wire::MacAddress& source, const wire::Frame& frame);
  void store(Port& ingress, Port& egress, wire::Frame frame);
  void contend(Port& egress, unsigned priority, EgressQueues::Entry entry);
  [[nodiscard]] Time wire_time_of(const EgressQueues::Entry& entry) const;
  [[nodiscard]] u64 phase_of(const EgressQueues::Entry& entry) const;
  void report_overflow(const Port& egress);

  void service(Port& port);
  void send_next(Port& port, unsigned priority);
  void transmit(Port& port, wire::Frame frame);
  /// Returns when it must look again.
  Time run_watchdog(Port& port);
  void discard(Port& port, unsigned priority, Counter& reason);

  void release(const Port::Sending& held);
  void review_pause(Port& port, unsigned priority);
  bool should_mark(const Port& port, u32 left_behind);
  bool happens(double chance);
  /// The ports whose queues hold frames that came in by that link of the layout.
  [[nodiscard]] std::vector<const Component*> holders_of(u32 link, unsigned priority) const;

  Setting& setting_;
  const SwitchParams& params_;
  u32 node_;
  std::vector<std::unique_ptr<Port>> ports_;
  ForwardingTable table_;
  SharedBuffer buffer_;
  Random random_;
  /// Were it the same in all switches, each tier would make the same choice as the one before.
  u64 hash_salt_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  Time now_{};

  Counter dropped_overflow_{this, "dropped_overflow", "Frames lost for want of buffer"};
  Counter dropped_no_route_{this, "dropped_no_route",
                            "Frames for a MAC address that no path leads to"};
  Counter dropped_no_carrier_{this, "dropped_no_carrier", "Frames for a port whose link is down"};
  Counter dropped_watchdog_{this, "dropped_watchdog", "Frames that the pause watchdog threw away"};
  Counter dropped_link_error_{this, "dropped_link_error",
                              "Frames lost to a topology file's error rate"};
};

}  // namespace qedsim::sim

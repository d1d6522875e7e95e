#pragma once

#include <deque>

#include "sim/drivers/cm/id.h"
#include "sim/drivers/verbs/datagram_qp.h"
#include "sim/drivers/verbs/memory_region.h"
#include "sim/workloads/verbs/verbs_spec.h"

namespace qedsim::sim {

/// Each host has one thread, one region and one CQ for all the flows that it is the source of, and
/// likewise for those that it is the target of. In a pingpong each flow has its own.
///
/// The target of a WRITE or a READ is never told of it. The source's thread therefore fills and
/// compares the target's buffer in its stead, in no simulated time.
///
/// verbs_workload.cpp and verbs_cm.cpp set it up, and verbs_stream.cpp and verbs_pingpong.cpp run
/// it.
class VerbsWorkload final : public Workload {
 public:
  VerbsWorkload(const VerbsSpec& spec, const Site& site);

  void set_up() override;
  void run() override;
  void tear_down() override;
  void wind_down() override { winding_down_ = true; }
  void close_files() override;
  [[nodiscard]] const WorkloadResult& result() const override { return result_; }

 private:
  struct Flow;

  struct Endpoint {
    Host* host;
    bool is_source;
    std::vector<Flow*> flows;

    // In the order of their making, so that they are destroyed in the right one.
    std::optional<verbs::UserContext> user;
    std::optional<verbs::ProtectionDomain> domain;
    std::unique_ptr<platform::DmaMemory> memory;
    std::optional<verbs::MemoryRegion> region;
    std::optional<verbs::CompletionQueue> cq;
    std::optional<verbs::SharedReceiveQueue> srq;
    /// For `send_inv`, a key for each receive buffer.
    std::deque<verbs::FastRegion> keys;
    std::vector<u32> first_keys;
    std::vector<std::unique_ptr<verbs::AnyQp>> qps;
    std::optional<cm::EventChannel> channel;
    std::optional<cm::Id> listener;
    std::vector<std::unique_ptr<cm::Id>> ids;  ///< One for each QP.

    /// The flows whose connection is being made, and those whose connection stands.
    std::set<u64> connecting;
    std::set<u64> connected;

    /// Where the region has a line to spare: for the atomics' word, or for the headers of
    /// datagrams.
    u64 spare_offset = 0;
    u64 word_changes = 0;
    u64 sum_of_originals = 0;
    /// With an SRQ, the flow that each QP number belongs to.
    std::map<u32, Flow*> flow_of_qp;
  };

  /// What a peer needs in order to reach one end's memory.
  struct RemoteBuffers {
    u64 first_slot;
    u64 word;
    u32 key;

    using H = RemoteBuffers;
    static constexpr auto kLayout =
        wire_layout(field<64>("first_slot", &H::first_slot), field<64>("word", &H::word),
                    field<32>("key", &H::key));
  };

  /// One end of a flow.
  struct Side {
    Endpoint* endpoint;
    u32 position;  ///< Among the endpoint's flows.
    u32 slots;
    RemoteBuffers known{};  ///< To the other end.

    [[nodiscard]] verbs::AnyQp& qp() const { return *endpoint->qps[position]; }
    [[nodiscard]] verbs::QueuePair& rc() const { return static_cast<verbs::QueuePair&>(qp()); }
  };

  /// Counts of messages, where they are needed: see verbs_credits.cpp.
  struct Credits {
    u64 receivable = 0;  ///< This and the next are the target's.
    u64 granted = 0;
    u64 allowed = ~u64{0};  ///< This and the next are the source's.
    u32 waiting_slots = 0;
  };
  /// Stands for the slot in the id of a credit.
  static constexpr u32 kCreditSlot = ~u32{0};

  struct Flow {
    u64 index;
    Side source;
    Side target;
    u64 posted = 0;
    u64 succeeded = 0;
    u64 receives_posted = 0;
    u64 received = 0;
    bool target_failed = false;
    bool awaits_flush = false;
    u32 free_slots = 0;
    Credits credits;
    u64 wire_bytes = 0;
    FabricLayout::Route route;
    /// What the next compare-and-swap expects to find.
    u64 guess = 0;
    /// Datagrams may be lost, doubled or late.
    u64 next_datagram = 0;
    std::set<u64> missing_datagrams;
    bool has_ended = false;
    StageClock clock;
    std::optional<SinkFile> sink;
  };

  Side join(std::map<u32, Endpoint*>& known, u32 host, bool is_source, Flow& flow);
  void on_each_endpoint(void (VerbsWorkload::*phase)(Endpoint&));

  void open(Endpoint& endpoint);
  void connect(Endpoint& endpoint);
  void drive(Endpoint& endpoint);
  void close(Endpoint& endpoint);

  [[nodiscard]] verbs::QpOptions qp_options_for(const Endpoint& endpoint, u32 slots) const;
  void make_qp(Endpoint& endpoint, Flow& flow, const verbs::QpOptions& options);

  [[nodiscard]] verbs::ConnectOptions connect_options() const;
  [[nodiscard]] RemoteBuffers buffers_of(const Side& side) const;

  /// The private data of a request and of its answer.
  struct Introduction;
  class SourceAtWork;
  [[nodiscard]] cm::PortSpace port_space() const;
  void open_channel(Endpoint& endpoint);
  void connect_by_cm(Endpoint& endpoint);
  void disconnect_by_cm(Endpoint& endpoint);
  bool take_event(Endpoint& endpoint);
  [[nodiscard]] Introduction introduce(const Flow& flow, const Side& side) const;
  void on_request(Endpoint& endpoint, cm::Event& event);
  void on_established(Flow& flow, const cm::Event& event);
  void on_failure(Endpoint& endpoint, Flow& flow, const cm::Event& event);

  void drive_source(Endpoint& endpoint);
  /// One more of the flow's slots is free. Returns how many messages that lets it post.
  u32 refill(Flow& flow);
  /// Returns whether the slot is in use: by a message, or by one that waits for a credit.
  bool post_next(Flow& flow);
  void post_message(Flow& flow, const Side& side, u64 message, hsi::Sge local, hsi::Sge remote,
                    ByteView data);
  /// Returns whether a message has ended with it.
  bool on_send_completion(Flow& flow, const verbs::Completion& completion);
  void count_message(Flow& flow, u32 length, Time latency, const StageTimes& stages);
  StageTimes stages_of_oldest(Flow& flow);
  void on_atomic_result(Flow& flow, u64 message);
  void await_datagrams();
  void drive_target(Endpoint& endpoint);
  void prepare_receive(Flow& flow, u64 slot);
  void post_receive(const Side& side, u64 id, hsi::Sge sge);
  void on_target_completion(Endpoint& endpoint, const verbs::Completion& completion);
  std::optional<u64> identify(Flow& flow, const verbs::Completion& completion) const;
  [[nodiscard]] u32 key_for(const Flow& flow, u64 message) const;

  void open_credits(Flow& flow, bool is_source);
  /// One more receive has been posted for the flow.
  void give_credit(Flow& flow);
  /// Returns how many of the slots that waited for it have no message left to post.
  u32 take_credit(Flow& flow, const verbs::Completion& completion);

  /// One end of a pingpong.
  struct Player;
  void ping(Flow& flow);
  void expect_first_ping(Flow& flow);
  void pong(Flow& flow);

  void deliver(Flow& flow, u64 message, ByteView bytes);
  void fail(Flow& flow, std::string_view status);
  void fail(Endpoint& endpoint, std::string_view status);
  void conclude();
  void check_word(Endpoint& target);

  [[nodiscard]] u64 offset_of(const Side& side, u64 message) const;
  [[nodiscard]] hsi::Sge slice(const Side& side, u64 message, u32 length) const;
  [[nodiscard]] hsi::Sge remote_slice(const Side& side, u64 message, u32 length) const;
  [[nodiscard]] ByteSpan buffer(const Side& side, u64 message, u32 length) const;

  const VerbsSpec& spec_;
  Site site_;
  WorkloadResult result_;
  std::deque<Flow> flows_;
  std::deque<Endpoint> endpoints_;

  std::size_t threads_running_ = 0;
  platform::WaitQueue thread_ended_;
  std::size_t sources_running_ = 0;
  std::size_t sources_in_phase_ = 0;
  u64 datagrams_due_ = 0;
  platform::WaitQueue datagram_came_;
  std::string first_failure_;
  bool winding_down_ = false;
};

}  // namespace qedsim::sim

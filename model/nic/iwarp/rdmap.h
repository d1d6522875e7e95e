#pragma once

#include <deque>

#include "hal/platform/milestones.h"
#include "model/nic/iwarp/stream_tokens.h"
#include "model/nic/queues/qp_engine.h"
#include "model/nic/queues/srq.h"
#include "model/transport/rdmap_stream.h"

namespace qedsim::nic {

/// Runs DDP and RDMAP for the QPs of an iWARP function, in place of the requester and the
/// responder. Requests and Read Responses share one TCP stream and must not interleave, so a QP has
/// one context, at its even icid. Events are handled in order, one at a time, as in QpEngine.
///
/// The peer completes a request when TCP acknowledges it. So nothing from a refused or dropped
/// segment on is confirmed to TCP until the peer has had the Terminate, and the oldest request that
/// the Terminate finds there is the one that was refused.
///
/// rdmap.cpp has a QP's life, rdmap_send.cpp its way out, rdmap_receive.cpp its way in, and
/// rdmap_terminate.cpp what follows an error.
class Rdmap : public Block, public Waiter {
 public:
  /// The most that handling one event may hand on in one cycle.
  static constexpr u32 kMaxWorkPerCycle = 10;
  static constexpr u32 kMaxIncidentsPerCycle = 5;

  Rdmap(const sc_core::sc_module_name& name, ClockDomain& domain, ContextMemory& contexts);

  void observe(platform::MilestoneObserver& observer) { observer_ = &observer; }
  void list_waits(std::vector<Wait>& waits) const override;

  /// These four are indexed by the icid's parity: the receive queue's, then the send queue's.
  std::array<Input<platform::control::Half>, 2> controls{
      {{this, "in_receive_control"}, {this, "in_send_control"}}};
  std::array<Input<QueueDoorbell>, 2> doorbells{
      {{this, "in_receive_doorbell"}, {this, "in_send_doorbell"}}};
  std::array<Output<WqeRequest>, 2> wqe_requests{Output<WqeRequest>(this),
                                                 Output<WqeRequest>(this)};
  std::array<Input<FetchedWqe>, 2> wqes{{{this, "in_receive_wqe"}, {this, "in_send_wqe"}}};

  Input<Turn> turns{this, "in_turn"};
  Output<TurnReport> reports{this};
  Input<StreamNews> news{this, "in_news"};
  Input<Drained> drains{this, "in_drained"};
  Output<u16> srq_requests{this};
  Input<Srq::Claim> srq_claims{this, "in_srq_claim"};

  Output<u16> acquires{this};
  Input<u16> grants{this, "in_context"};
  Output<QpContext::Release> releases{this};
  KeyChecker keys{this};
  Output<WorkPtr> work{this};
  Output<platform::Incident> incidents{this};

 private:
  using Event =
      std::variant<Turn, QueueDoorbell, FetchedWqe, Drained, StreamNews, platform::control::Half>;
  using Verb = platform::control::Half::Verb;
  using Cause = hsi::StreamCause;
  using Error = wire::StreamError;

  enum Side : u16 { kReceive, kSend };
  static constexpr u32 kPipelineDepth = 16;

  enum class Phase : u8 {
    kAbsent,
    kIdle,
    kListening,  ///< The passive side may not send before the first FPDU (RFC 5044, 7.1.2).
    kRunning,
    kClosing,      ///< Our FIN is on its way. What still arrives is placed.
    kTerminating,  ///< Likewise after a Terminate, but the queues are flushed.
    kError,
  };

  /// The counts are of WQEs, modulo 2^16.
  struct Queue {
    u64 handle;
    u64 pbl_address;
    u64 position;  ///< Of the next WQE to read, in elements.
    u32 stamp;     ///< 0 until the queue has been created.
    u16 pages;
    u16 cq;
    u16 posted;
    u16 completed;

    [[nodiscard]] Mapping ring() const { return Mapping::of_ring(pbl_address, pages, stamp); }
  };

  struct Context {
    /// The scheduler owes it a turn; a fetch or a drain is under way. Both outlast the QP.
    bool scheduled;
    bool fetching;
    Phase phase;
    std::array<Queue, 2> queues;
    u16 pd;
    u16 dpi;
    std::optional<u16> srq;
    u8 max_sges;
    u8 statistics_queue;
    bool privileged;
    bool signal_all;
    bool allow_read;
    bool allow_write;

    u32 stream;
    StreamNews::Start start;
    Cause cause;      ///< Of the exception that is ending the connection.
    u32 unconfirmed;  ///< Bytes of the TCP stream, from the first that was refused or dropped.
    bool peer_has_terminated;
    bool has_lost_payload;  ///< A segment was accepted, and its DMA failed.

    transport::RdmapSender sender;
    u64 sent;  ///< In the bytes of ULPDUs.
    StreamProgress progress;
    bool is_responding;  ///< The open message is a Read Response, or else the last one was.
    u16 cursor;
    bool has_request;
    bool awaits_drain;
    /// What is wrong with the request at the cursor. It is reported once all before it complete.
    hsi::RequesterStatus fault;
    hsi::SendRequest request;
    hsi::KeyOperation key_operation;

    transport::RdmapReceiver receiver;
    /// The receive WQE that the open Send has claimed, if `claimed_elements` is not 0.
    hsi::SgeList target;
    u64 srq_request_id;
    u16 srq_pd;
    u8 claimed_elements;
  };

  /// A request that has been sent, and completes when TCP has acknowledged this far.
  struct Sent {
    u64 end;
    bool signalled;
  };
  /// A Read is complete when it is answered, whatever TCP says.
  static constexpr u64 kUnanswered = ~u64{0};

  struct OwnRead {
    wire::ReadRequest request;
    hsi::SgeList sink;
    std::optional<u16> wqe;  ///< A ready-to-receive message has none.
    bool invalidates;
  };

  /// Why a segment is refused, and what that does to the WQE that it was for.
  struct Refusal {
    Error error;
    Cause cause;
    Buffer offender;
    hsi::ResponderStatus receive_status = hsi::ResponderStatus::kOk;
    hsi::RequesterStatus read_status = hsi::RequesterStatus::kOk;
  };

  /// A QP's lists stay on chip. Each has its oldest first.
  struct Lists {
    std::deque<Sent> sent;
    std::deque<OwnRead> own_reads;
    std::deque<wire::ReadRequest> owed_reads;
    /// It waits for `owed_reads`, which came before the segment and so must not fail with it.
    std::optional<Refusal> refusal;
    /// For the stall report, as the last event left them.
    Phase phase = Phase::kAbsent;
    u16 requests_outstanding = 0;
  };

  // rdmap.cpp
  void step(Cycle now) override;
  void admit();
  void serve();
  void finish(Context& qp, bool ends_turn);
  static bool needs_no_context(const Event& event);
  void serve_without_context(const platform::control::Half& control);
  bool on(Context& qp, const platform::control::Half& control);
  bool on(Context& qp, const QueueDoorbell& doorbell);
  bool on(Context& qp, StreamNews& item);
  void on_peer_closed(Context& qp);
  void on_stream_ended(Context& qp, Cause cause);
  void create(Context& qp, const platform::control::Half& control);
  void abort(Context& qp, const platform::control::Half& control);
  void start(Context& qp, u32 stream, const StreamNews::Start& terms);
  void close(Context& qp, Buffer last_words = Buffer(0));
  void end(Context& qp, Cause cause);
  void flush(Context& qp);
  WorkPtr new_work(const Context& qp, Side side);
  void tell(const Context& qp, hsi::StreamEvent event, Cause cause = {});
  [[nodiscard]] u16 icid(Side side = kReceive) const { return *icid_ | side; }
  [[nodiscard]] ObjectId object() const { return {ObjectKind::kQp, hsi::qp_index_of(icid())}; }
  Lists& lists() { return lists_[icid()]; }
  static KeyUser key_user(const Context& qp);
  static bool is_live(const Context& qp) {
    return qp.phase >= Phase::kListening && qp.phase <= Phase::kClosing;
  }
  static bool has_flushed(const Context& qp) { return qp.phase >= Phase::kTerminating; }

  // rdmap_send.cpp
  bool on(Context& qp, const Turn& turn);
  bool on(Context& qp, const FetchedWqe& wqe);
  bool on(Context& qp, const Drained& drained);
  bool wants_turn(const Context& qp);
  bool may_respond(const Context& qp);
  bool may_serve_request(const Context& qp);
  static bool needs_fetch(const Context& qp);
  void take_request(Context& qp, ByteView wqe);
  bool serve_request(Context& qp, const Turn& turn);
  bool operate_on_key(Context& qp);
  bool respond(Context& qp, const Turn& turn);
  void send_read(Context& qp, const OwnRead& read, bool in_turn);
  void send_rtr(Context& qp);
  /// Cuts the message's next segment, with its payload if that is `at_hand`, else from `keys`.
  void send_segment(Context& qp, const transport::RdmapMessage& message,
                    std::optional<ByteView> at_hand, bool in_turn);
  bool turn_goes_on(const Context& qp, const Turn& turn);
  void pass_request(Context& qp, u64 end);
  void retire(Context& qp);
  void fail_request(Context& qp, u16 wqe, hsi::RequesterStatus status);
  void fail_oldest_request(Context& qp, hsi::RequesterStatus status);
  void complete_requests(const Context& qp, hsi::RequesterStatus status);
  void reached(platform::Milestone milestone, u16 wqes_passed);

  // rdmap_receive.cpp. Each that returns a bool returns false to be called again.
  bool receive(Context& qp, const Buffer& ulpdu);
  bool receive_first(Context& qp, const wire::DdpSegment& segment, const Buffer& ulpdu);
  transport::RdmapReceiver::Resources resources_of(const Context& qp);
  bool receive_send(Context& qp, const wire::DdpSegment& segment, const Buffer& ulpdu);
  bool claim_receive(Context& qp, const Buffer& ulpdu);
  bool receive_write(Context& qp, const wire::DdpSegment& segment, const Buffer& ulpdu);
  bool receive_read_request(Context& qp, const wire::DdpSegment& segment, const Buffer& ulpdu);
  bool receive_response(Context& qp, const wire::DdpSegment& segment, const Buffer& ulpdu);
  /// Accepts the segment, and starts the work that moves its payload to where `keys` has passed.
  WorkPtr place(Context& qp, Side side, const wire::DdpSegment& segment, const Buffer& ulpdu);
  void count_received(const Context& qp, u32 payload_bytes);
  Completion complete_receive(Context& qp, hsi::ResponderCqe cqe);
  void complete_receive_with(Context& qp, hsi::ResponderStatus status);
  void request_receive(const Context& qp, bool is_hint);
  static Error error_for(KeyVerdict verdict, bool by_ddp);

  // rdmap_terminate.cpp
  /// For the peer's fault. `ulpdu` is null if MPA found it.
  void refuse(Context& qp, Error error, const Buffer& ulpdu);
  void refuse(Context& qp, Refusal refusal);
  /// Carries out the refusal that is waiting, if there is one.
  void conclude_refusal(Context& qp);
  void conclude_refusal_if_due(Context& qp);
  bool drops_segments(const Context& qp) { return has_flushed(qp) || lists().refusal; }
  void drop(Context& qp, const Buffer& ulpdu);
  void confirm(Context& qp, u32 bytes);
  void terminate(Context& qp, Error error, Cause cause, ByteView offender = {});
  void receive_terminate(Context& qp, const wire::DdpSegment& segment);
  void except(Context& qp, Cause cause);

  ContextMemory& contexts_;
  platform::MilestoneObserver* observer_ = nullptr;
  Ring<Event> events_;
  std::optional<u16> slot_;
  TurnReport report_;
  bool has_asked_ = false;  ///< For the receive WQE of the Send in hand.
  std::map<u16, Lists> lists_;
  std::array<hsi::Statistics, hsi::kStatisticsQueues> traffic_{};

  Counter data_packets_{this, "data_packets", "Segments of Sends, Writes and Read Responses sent"};
  Counter read_requests_{this, "read_requests", "Read Requests sent"};
  Counter segments_{this, "segments", "Segments received and accepted"};
  Counter pushed_wqes_{this, "pushed_wqes", "WQEs taken from a DPM burst, without a fetch"};
  Counter terminates_sent_{this, "terminates_sent", "Terminates sent"};
  Counter terminates_received_{this, "terminates_received", "Terminates received"};
  Counter ignored_doorbells_{this, "ignored_doorbells",
                             "Doorbells for no queue, from another DPI, or with a wild count"};
  Counter dropped_qp_state_{this, "dropped_qp_state",
                            "Segments for a QP that is absent, terminating or in error"};
  Traced<u16> icid_{this, "icid", "Of the event being handled, or the last"};
};

}  // namespace qedsim::nic

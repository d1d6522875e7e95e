#pragma once

#include "hal/base/ring.h"
#include "sim/drivers/verbs/shared_receive_queue.h"

namespace qedsim::verbs {

/// The queues of a user process that writes its own WQEs.
struct UserQueues {
  UserMemory send;
  UserMemory receive;  ///< Has no pages if the QP has an SRQ.
  u64 handle;          ///< The QP handle that the NIC writes in CQEs.
  bool signal_all;
};

struct QpOptions {
  /// The longest message that `push` applies to, as in the stock provider.
  static constexpr u32 kMaxPushedBytes = 8192;

  u32 send_depth = 16;
  u32 receive_depth = 16;
  u32 first_psn = 0;
  /// If set, the QP uses this SRQ in place of its own receive queue.
  SharedReceiveQueue* srq = nullptr;
  /// The QP may use the reserved lkey and fast registration, as a kernel QP may.
  bool privileged = false;
  /// When the send queue is empty, write the request to the doorbell page (direct packet mode,
  /// DPM).
  bool push = false;
  u8 statistics_queue = 0;
  std::optional<UserQueues> user;
  /// If set, the QP gets the next of these numbers.
  ReservedQpNumbers* numbers = nullptr;
  /// Makes it an XRC initiator, which has no receive queue and is connected to an XRC target.
  bool xrc = false;
};

/// An RC or XRC QP. Receives may be posted at once. Sends may be posted once the QP is in RTS or
/// has been disconnected.
class QueuePair final : public AnyQp {
 public:
  QueuePair(ProtectionDomain& domain, CompletionQueue& send_cq, CompletionQueue& receive_cq,
            const QpOptions& options = {});
  /// Creates an XRC target. It has no queues, and delivers to the XRC SRQs of its domain.
  explicit QueuePair(const XrcDomain& domain);
  ~QueuePair() override;

  [[nodiscard]] Endpoint endpoint() const override;
  [[nodiscard]] bool uses_srq() const { return options_.srq != nullptr; }
  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] wire::Service service() const {
    return options_.xrc ? wire::Service::kXrc : wire::Service::kRc;
  }
  [[nodiscard]] bool is_xrc_initiator() const { return options_.xrc && !is_xrc_target(); }
  [[nodiscard]] bool is_xrc_target() const { return user_ == nullptr; }

  /// Calls `ready_to_receive`, and then `ready_to_send`.
  void connect(const Endpoint& peer, const ConnectOptions& options = {}) override;
  void ready_to_receive(const Endpoint& peer, const ConnectOptions& options = {});
  /// On iWARP, this replaces `connect`, `ready_to_receive` and `ready_to_send`. It returns the QP
  /// to pass to ecore's `connect` or `accept`. Sends may then be posted, and wait for the
  /// handshake.
  ecore_rdma_qp* prepare_for_mpa(const ConnectOptions& options);
  /// Moves the QP to RTS, from RTR or SQD.
  void ready_to_send();
  /// Moves the QP to SQD: no new request starts, and an event follows when those in progress have
  /// completed. On iWARP, it closes the connection gracefully instead.
  void drain();
  /// Moves a RoCE QP to SQD, and asks for no event.
  void drain_without_event();
  /// Gives a drained RoCE QP the address of `peer`, and the header fields of `options`.
  void change_path(const PortAddress& peer, const ConnectOptions& options);
  /// Moves the QP to SQE, which flushes the send queue permanently. The QP still receives.
  void fail_sends();
  /// Moves the QP to the error state, which flushes both queues.
  void disconnect();
  /// Moves the QP to RESET and discards its outstanding requests. It can then be connected again.
  void reset();
  /// Changes attributes, but not the state.
  void modify(ecore_rdma_modify_qp_in_params attributes);
  [[nodiscard]] ecore_rdma_query_qp_out_params query();

  /// Forwards a producer doorbell, or the first word of a DPM burst, that the process of
  /// `QpOptions::user` has written. If the receive queue is not on the device yet, its doorbell is
  /// rung once it is.
  void relay(u32 offset, ByteView doorbell);

  void post_send(const SendWork& work) override;
  void post_receive(u64 id, std::span<const hsi::Sge> sges) override;
  /// Posts a fast-register, bind or local-invalidate request from a FastRegion or MemoryWindow.
  void post(u64 id, hsi::KeyOperation operation, bool signalled = true);
  /// Requests posted between `begin_batch` and `end_batch` share one doorbell, which `end_batch`
  /// rings.
  void begin_batch() { batched_ = 0; }
  void end_batch();

  [[nodiscard]] const std::vector<hsi::AsyncEvent>& events() const { return events_; }
  /// Sets the handler of asynchronous events. It runs in interrupt context, so it must not block.
  void on_event(std::function<void(hsi::AsyncEvent)> handler) {
    event_handler_ = std::move(handler);
  }
  /// Delivers an asynchronous event. The Device calls this, and so does the iWARP connection
  /// manager, which receives an iWARP QP's errors.
  void on_async_event(hsi::AsyncEvent event);

 private:
  friend class CompletionQueue;
  friend class Device;

  struct Posted {
    u64 id;
    u32 length;
    bool signalled;
  };

  struct WorkQueue {
    WorkQueue(platform::Memory& memory, CompletionQueue* completions, u32 requests,
              u32 elements_each, std::string_view purpose, const UserMemory& user_memory);

    void require_room() const;
    void append(const hsi::WqeImage& wqe, Posted request);
    void clear();
    /// Returns the index, modulo 2^16, of the oldest outstanding request.
    [[nodiscard]] u16 oldest() const { return static_cast<u16>(posted - outstanding.size()); }

    CompletionQueue* cq;  ///< Null in an XRC target.
    u32 depth;
    PagedRing ring;
    std::optional<Doorbell> doorbell;  ///< Empty for a queue that an XRC QP lacks.
    /// True once the requester or responder that serves this queue exists on the device.
    bool is_on_device = false;
    u64 position = 0;
    u16 posted = 0;
    u8 last_elements = 0;
    Ring<Posted> outstanding;
  };

  [[nodiscard]] bool is_iwarp() const { return device_.address().is_iwarp; }
  void add_path(ecore_rdma_modify_qp_in_params& params, const PortAddress& peer,
                const ConnectOptions& options) const;
  void create(ecore_rdma_create_qp_in_params params);
  void prepare_to_post();
  void submit(const hsi::WqeImage& wqe, Posted posted, const hsi::SendRequest* pushable);
  [[nodiscard]] hsi::ProducerDoorbell producer_of(const WorkQueue& queue) const;
  void flush_without_device(WorkQueue& queue);
  void complete(const hsi::RequesterCqe& cqe, std::vector<Completion>& completions);
  void complete(const hsi::ResponderCqe& cqe, std::vector<Completion>& completions);
  ecore::Status move_to(ecore_roce_qp_state state);
  [[nodiscard]] ObjectId object() const {
    return {ObjectKind::kQp, hsi::qp_index_of(hsi::icid_of_qp_number(created_.qp_id))};
  }

  UserContext* user_;  ///< Null in an XRC target.
  Device& device_;
  QpOptions options_;
  WorkQueue send_queue_;
  WorkQueue receive_queue_;
  u64 handle_;
  ecore_rdma_qp* qp_ = nullptr;
  ecore_rdma_create_qp_out_params created_{};
  bool is_disconnected_ = false;
  bool allows_flush_ = true;
  wire::Extensions extensions_;
  std::vector<hsi::AsyncEvent> events_;
  /// The number of requests in the current batch. It is empty outside a batch.
  std::optional<u32> batched_;
  std::function<void(hsi::AsyncEvent)> event_handler_;
};

}  // namespace qedsim::verbs

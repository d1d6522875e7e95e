#pragma once

#include "hal/base/ring.h"
#include "sim/drivers/verbs/shared_receive_queue.h"

namespace qedsim::verbs {

/// The queues of a process that posts for itself.
struct UserQueues {
  UserMemory send;
  UserMemory receive;  ///< Without pages if the QP has an SRQ.
  u64 handle;          ///< What its CQEs are to hold.
  bool signal_all;
};

struct QpOptions {
  /// The longest message that `push` applies to, as in the stock provider.
  static constexpr u32 kMaxPushedBytes = 8192;

  u32 send_depth = 16;
  u32 receive_depth = 16;
  u32 first_psn = 0;
  /// Takes the place of its own receive queue.
  SharedReceiveQueue* srq = nullptr;
  /// It may use the reserved lkey and fast registration, as a kernel's QP may.
  bool privileged = false;
  /// A request for an empty send queue is pushed through the doorbell (DPM).
  bool push = false;
  u8 statistics_queue = 0;
  std::optional<UserQueues> user;
};

/// A reliable connection. Receives may be posted at once, sends once it is ready to send or has
/// failed.
class QueuePair final : public AnyQp {
 public:
  QueuePair(ProtectionDomain& domain, CompletionQueue& send_cq, CompletionQueue& receive_cq,
            const QpOptions& options = {});
  ~QueuePair() override;

  [[nodiscard]] Endpoint endpoint() const override;
  [[nodiscard]] bool uses_srq() const { return options_.srq != nullptr; }

  /// `ready_to_receive`, and then `ready_to_send`.
  void connect(const Endpoint& peer, const ConnectOptions& options = {}) override;
  void ready_to_receive(const Endpoint& peer, const ConnectOptions& options = {});
  /// On iWARP this stands for those three, and gives what ecore's `connect` and `accept` take.
  /// Sends may then be posted, and wait for the handshake.
  ecore_rdma_qp* prepare_for_mpa(const ConnectOptions& options);
  /// Also ends a drain.
  void ready_to_send();
  /// No further request is begun, and an event comes when those under way have completed. On
  /// iWARP it closes the connection in good order instead.
  void drain();
  /// Flushes the send queue for good. Receiving goes on.
  void fail_sends();
  /// Moves it to the error state, which flushes both queues.
  void disconnect();
  /// Forgets what is outstanding. It can then be connected again.
  void reset();
  /// Changes attributes, but not the state.
  void modify(ecore_rdma_modify_qp_in_params attributes);
  [[nodiscard]] ecore_rdma_query_qp_out_params query();

  /// Passes on a producer's doorbell, or the first word of a DPM burst, that the process of
  /// `QpOptions::user` has written. Receives are announced again once the device has the queue.
  void relay(u32 offset, ByteView doorbell);

  void post_send(const SendWork& work) override;
  void post_receive(u64 id, std::span<const hsi::Sge> sges) override;
  /// FastRegion and MemoryWindow make the operations.
  void post(u64 id, hsi::KeyOperation operation, bool signalled = true);
  /// The requests that are posted between these two share one doorbell, which the second rings.
  void begin_batch() { batched_ = 0; }
  void end_batch();

  [[nodiscard]] const std::vector<hsi::AsyncEvent>& events() const { return events_; }
  /// Called as from an interrupt, so it must not block.
  void on_event(std::function<void(hsi::AsyncEvent)> handler) {
    event_handler_ = std::move(handler);
  }
  /// For the device, and for iWARP's connection manager, through which a QP's errors come.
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
    WorkQueue(CompletionQueue& completions, u32 requests, u32 elements_each,
              std::string_view purpose, const UserMemory& users);

    void require_room() const;
    void append(const hsi::WqeImage& wqe, Posted request);
    void clear();
    /// The number, modulo 2^16, of the oldest outstanding request.
    [[nodiscard]] u16 oldest() const { return static_cast<u16>(posted - outstanding.size()); }

    CompletionQueue& cq;
    u32 depth;
    PagedRing ring;
    std::optional<Doorbell> doorbell;
    /// Its half of the QP is on the device.
    bool is_live = false;
    u64 position = 0;
    u16 posted = 0;
    u8 last_elements = 0;
    Ring<Posted> outstanding;
  };

  [[nodiscard]] bool is_iwarp() const { return device_.address().is_iwarp; }
  void prepare_to_post();
  void submit(const hsi::WqeImage& wqe, Posted posted, const hsi::SendRequest* pushable);
  [[nodiscard]] hsi::ProducerDoorbell producer_of(const WorkQueue& queue) const;
  void flush_without_device(WorkQueue& queue);
  void complete(const hsi::RequesterCqe& cqe, std::vector<Completion>& completions);
  void complete(const hsi::ResponderCqe& cqe, std::vector<Completion>& completions);
  ecore::Status move_to(ecore_roce_qp_state state);
  [[nodiscard]] ObjectId object() const {
    return {ObjectKind::kQp, hsi::qp_index_of(created_.icid)};
  }

  UserContext& user_;
  Device& device_;
  QpOptions options_;
  WorkQueue send_queue_;
  WorkQueue receive_queue_;
  u64 handle_;
  ecore_rdma_qp* qp_ = nullptr;
  ecore_rdma_create_qp_out_params created_{};
  bool is_disconnected_ = false;
  bool allows_flush_ = true;
  std::vector<hsi::AsyncEvent> events_;
  /// During a batch, its requests so far.
  std::optional<u32> batched_;
  std::function<void(hsi::AsyncEvent)> event_handler_;
};

}  // namespace qedsim::verbs

#pragma once

#include "model/nic/host_if/doorbell.h"
#include "model/nic/queues/qp_engine.h"
#include "model/nic/queues/wqe_fetch.h"

namespace qedsim::nic {

/// What a send queue and a receive queue have in common: a ring, a doorbell and a CQ. Each is a
/// part of an engine, and works on the context that the engine holds at the moment.
class WorkQueue {
 public:
  struct Context {
    Mapping ring;  ///< Its generation is `kNone` until the queue has been created.
    KeyUser user;
    u64 handle;
    u16 icid;
    u16 cq;
    u16 dpi;
    bool is_flushing;  ///< It has failed, so whatever is posted completes at once as flushed.

    static Context created_by(const platform::control::Half& order);
  };

  Input<QueueDoorbell> doorbells;
  Output<WqeRequest> wqe_requests;
  Input<FetchedWqe> wqes;

  [[nodiscard]] bool exists() const { return generation() != Generation::kNone; }
  [[nodiscard]] Generation generation() const { return queue_->ring.generation; }
  [[nodiscard]] KeyUser key_user() const { return queue_->user; }
  [[nodiscard]] Origin origin(u16 request = 0) const {
    return {queue_->icid, request, generation()};
  }

  /// An iWARP queue is created without a PBL, and gets one when its connection starts.
  void set_pbl(u64 address) { queue_->ring.pbl_address = address; }

  /// Has `payload`, which lies in `data`, written `offset` bytes into the buffers whose keys the
  /// engine has just checked.
  void place(u16 request, u64 offset, const Buffer& data, ByteView payload);

 protected:
  WorkQueue(QpEngine& engine, std::string_view doorbell_port, std::string_view wqe_port);

  /// Whether a doorbell is for this queue, and counts no fewer WQEs than before and no more than a
  /// ring can hold. One that is refused is counted.
  bool accepts(const QueueDoorbell& doorbell, u16 posted, u16 completed);

  QpEngine& engine_;
  Context* queue_ = nullptr;
};

}  // namespace qedsim::nic

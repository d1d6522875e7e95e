// Everything that the halves of a workload can tell each other out of band. A `flow` is the flow's
// index in its workload.
#pragma once

#include <variant>

#include "hal/base/layout.h"
#include "hal/hsi/wqe.h"
#include "sim/drivers/verbs/device.h"

namespace qedsim::sim {

/// Where the peer's WRITEs, READs and atomics find the buffers of one connection.
struct RemoteBuffers {
  u64 first_slot;
  u64 atomic_word;
  u32 key;

  [[nodiscard]] hsi::Sge at(u64 offset, u32 length) const {
    return {first_slot + offset, length, key};
  }

  using H = RemoteBuffers;
  static constexpr auto kLayout =
      wire_layout(field<64>("first_slot", &H::first_slot),
                  field<64>("atomic_word", &H::atomic_word), field<32>("key", &H::key));
};

/// The sender has reached a barrier.
struct BarrierReached {
  bool ok;
};

/// For `connect: static`: what the other end needs to connect its QP.
struct QpCreated {
  u32 connection;
  verbs::Endpoint qp;
  RemoteBuffers buffers;
};

/// The passive end of a connection listens at this address.
struct Listening {
  u32 connection;
  wire::Gid ip;
  u16 port;
};

/// The active end of a connection has been answered, or has given up, and sends no further request.
struct ConnectEnded {};

/// For `send_inv`: the memory key of the flow's next receive buffer, before its first registration.
struct ReceiveKey {
  u32 flow;
  u32 key;
};

/// A READ is being posted, so the target must put the message into its slot.
struct ReadPosted {
  u32 flow;
  u64 message;
};

/// A WRITE has completed, so the target must have had all of the message in `slot` by `time`.
struct WriteCompleted {
  u32 flow;
  u32 slot;
  u64 message;
  Time time;
};

/// A WRITE into `slot` is being posted, for a flow whose target must notice its last byte.
struct WritePosted {
  u32 flow;
  u32 slot;
};

/// A flow that activates the trigger has ended. If it has failed, that activation never comes.
struct TriggerActivated {
  u32 trigger;
  bool ok;
};

/// An SMC-R client has begun a write. The server measures the latency from `time`.
struct WriteStarted {
  u32 flow;
  Time time;
};

/// What has happened to an SMC-R connection at the server's end.
struct SocketHistory {
  u32 flow;
  u32 failovers;
  bool has_fallen_back;
};

/// The flow has failed at the sender's end, which also reports the cause.
struct FlowFailed {
  u32 flow;
};

/// The atomics that have changed a target's word.
struct AtomicTally {
  u64 changes = 0;
  u64 sum_of_originals = 0;
};

/// The sender will post nothing more on the flow.
struct FlowEnded {
  u32 flow;
  /// Those that have completed without an error.
  u64 messages = 0;
  AtomicTally atomics;
};

using Message = std::variant<BarrierReached, QpCreated, Listening, ConnectEnded, ReceiveKey,
                             ReadPosted, WriteCompleted, WritePosted, TriggerActivated,
                             WriteStarted, SocketHistory, FlowFailed, FlowEnded>;

static_assert(std::is_trivially_copyable_v<Message>, "the halves may be in different processes");

}  // namespace qedsim::sim

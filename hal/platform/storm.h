// The contract between the NIC's slow-path processor and the firmware that runs on it.
//
// The processor gives the firmware one job at a time. The firmware never blocks: it hands back
// an action and the cycles it spent, and is resumed with the outcome when the action is done.
#pragma once

#include <variant>
#include <vector>

#include "hal/base/units.h"
#include "hal/hsi/iwarp.h"
#include "hal/hsi/ll2.h"
#include "hal/hsi/ramrod_data.h"
#include "hal/hsi/slow_path.h"
#include "hal/platform/identities.h"

namespace qedsim::platform {

/// Something that the data path cannot settle alone.
struct Incident {
  enum class Kind : u8 {
    kHalfFailed,  ///< Half of a QP has entered the error state.
    kDmaFailed,   ///< Payload of a QP could not be moved.
    kDifFailed,   ///< Or it did not match its protection information.
    kQpNotice,    ///< This and the next only need passing on.
    kSrqNotice,
    kCqFailed,  ///< A CQ has overflowed or cannot be written.
    kDevice,
    kStream,  ///< Of an iWARP connection.
  };

  Kind kind;
  u16 icid;
  Generation generation;  ///< Of the queue that `icid` names.
  hsi::AsyncEvent event;
  u16 request;  ///< For failed payload of a requester: whose it was.
  hsi::DeviceEvent device_event;
  StreamId stream;
  hsi::StreamEvent stream_event;
  hsi::StreamCause cause;
  Buffer frame;  ///< The peer's MPA frame.

  static Incident of_device(hsi::DeviceEvent event) {
    return {.kind = Kind::kDevice, .device_event = event};
  }
  static Incident of_stream(StreamId stream, hsi::StreamEvent event, hsi::StreamCause cause = {}) {
    return {.kind = Kind::kStream, .stream = stream, .stream_event = event, .cause = cause};
  }
};

using StormJob = std::variant<hsi::Ramrod, Incident>;

/// Orders to the data path.
namespace control {

struct OpenPort {
  wire::MacAddress mac;
  u16 ethernet_mtu;
  u8 datagram_queue;
  /// Empty if marks are not to be answered.
  std::optional<u32> cnp_interval_us;
};
struct ClosePort {};
/// For the parser's share of the statistics.
struct QueryPort {};
struct SetLimiters {
  hsi::LimiterData data;
};
struct OpenCnq {
  u8 cnq;
  Generation generation;
  hsi::CnqEntry data;
  bool is_resize;
};
/// It is answered once the last write to any CNQ or its status block has left.
struct CloseCnqs {};
struct OpenCq {
  u16 icid;
  Generation generation;
  hsi::CreateCqData data;
  bool narrow_doorbells;
};
struct ResizeCq {
  u16 icid;
  Generation ring_generation;
  hsi::CreateCqData data;
};
struct CloseCq {
  u16 icid;
};
struct OpenKey {
  Generation generation;
  hsi::RegionData data;
};
struct CloseKey {
  u32 key;
};
struct Srq {
  enum class Verb : u8 { kCreate, kSetLimit, kDestroy };

  Verb verb;
  u16 id;
  Generation generation;
  hsi::SrqData data;
};
/// Without `data` it stops the queue, and is answered once the queue's DMA has ended.
struct Ll2Queue {
  u8 queue;
  std::optional<hsi::Ll2QueueData> data;
};
struct DatagramQp {
  u16 icid;
  bool exists;
};

/// For half of a QP. It is answered once all DMA that the engine began earlier has ended.
struct Half {
  enum class Verb : u8 {
    kCreate,
    kModify,
    kFail,       ///< Enter the error state and flush.
    kFailAlone,  ///< Likewise, without a report that would fail the other half.
    kAbort,      ///< Fail for `cause`: a transfer, or the CQ.
    kQuery,
    kDestroy,
    // The rest are for a whole engine, which the icid's parity selects.
    kFence,  ///< Only wait for that DMA.
    kReadStatistics,
    kClearStatistics,
  };

  Verb verb;
  u16 icid;
  Generation generation;
  QpInstance qp;
  /// All for `kCreate`, the attributes for `kModify`, the queue for `kReadStatistics`.
  hsi::CreateQpData data;
  Incident cause;
};

/// For an iWARP connection. It goes to `mpa`, and from there to `tcp_offload`.
struct Stream {
  enum class Verb : u8 {
    kOpen,
    kNegotiate,
    kAbort,
    // Only the rest are answered. They are for all streams.
    kReadStatistics,
    kReset,  ///< Forget every stream, and clear the statistics.
  };

  Verb verb;
  StreamId stream;
  hsi::TcpOffloadData tcp;
  hsi::MpaOffloadData mpa;
  QpInstance qp;
  Buffer frame;                ///< The peer's SYN, or our MPA frame. It may be null.
  hsi::Statistics statistics;  ///< What `mpa` has to add.
};

}  // namespace control

using Control =
    std::variant<control::OpenPort, control::ClosePort, control::QueryPort, control::SetLimiters,
                 control::OpenCnq, control::CloseCnqs, control::OpenCq, control::ResizeCq,
                 control::CloseCq, control::OpenKey, control::CloseKey, control::Srq,
                 control::Ll2Queue, control::DatagramQp, control::Half, control::Stream>;

struct ControlReply {
  bool ok = true;
  hsi::RamrodOutput output{};
};

struct ReadHost {
  u64 address;
  u32 length;
};
struct WriteHost {
  u64 address;
  std::vector<u8> bytes;
};
/// Puts an entry on the event queue, and goes on.
struct Announce {
  hsi::Event event;
};
/// Ends the job, with an entry on the event queue if there is one.
struct Finish {
  std::optional<hsi::Event> event;
};

struct StormStep {
  Cycle cycles;  ///< Of the core clock, spent before the action starts.
  std::variant<Finish, Announce, ReadHost, WriteHost, Control> action;
};

struct StormOutcome {
  ControlReply reply;     ///< For DMA, only `ok` has meaning.
  std::vector<u8> bytes;  ///< What was read.
};

class StormFirmware {
 public:
  virtual ~StormFirmware() = default;

  virtual StormStep start(const StormJob& job) = 0;
  virtual StormStep resume(StormOutcome outcome) = 0;
};

}  // namespace qedsim::platform

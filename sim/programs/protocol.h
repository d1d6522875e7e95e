// The protocol between the simulator and the library that it preloads into a program. Each thread
// of a program has a socket of its own, and runs only between a reply and its next request.
#pragma once

#include "hal/base/units.h"

namespace qedsim::programs {

/// The descriptor of a new process's socket to the simulator. It is inherited across `exec`.
inline constexpr int kLinkDescriptor = 767;

inline constexpr u64 kDoorbellPageBytes = 4_KiB;

/// A bit mask of the events that can wake a waiting thread.
using Causes = u8;
inline constexpr Causes kCompletion = 1;   ///< The NIC has written to a CQ of the process.
inline constexpr Causes kPayload = 2;      ///< The NIC has written to a region of the process.
inline constexpr Causes kDescriptors = 4;  ///< A file descriptor may have become ready.
/// A thread of the program has released a lock or ended.
inline constexpr Causes kLocks = 8;
inline constexpr Causes kSignals = 16;  ///< A signal has been sent, or a process has ended.
inline constexpr Causes kVerbsEvent = 32;
inline constexpr Causes kCmEvent = 64;

/// A doorbell write or a notification that needs no reply. The thread queues it with a timestamp,
/// and sends it with its next request.
struct DeferredAction {
  Time time;
  /// The causes to notify other threads of. If this is 0, the action is a doorbell write, which the
  /// remaining fields describe.
  Causes causes;
  u8 size;
  u16 offset;
  i32 descriptor;
  Bytes<sizeof(u64)> bytes;
};

enum class Call : u8 {
  /// Passes the descriptor of /proc/self/mem. The simulator writes the Settings to `address`.
  kStartProcess,
  kStartThread,
  /// Passes the socket of a thread or a process that is about to be created.
  kSpawn,
  kEndThread,
  /// Waits for one of `causes`, or until `deadline`. Returns all causes that have occurred since
  /// the last kWait with nonzero `causes`.
  kWait,
  /// Passes the eventfd that represents a `DeviceFile`. The simulator makes it readable whenever
  /// the file is.
  kOpen,
  kClose,
  kRead,
  kWrite,
  /// Reports that the program has called `name`, which is not supported.
  kUnsupported,
};

enum class DeviceFile : u8 { kVerbs, kCm, kEvents };

struct Request {
  Call call;
  Causes causes;
  DeviceFile file;
  i32 descriptor;
  /// For kWrite, the descriptor of the event file that the command returns, if it creates one.
  i32 new_descriptor;
  i32 pid;
  i32 tid;
  u64 address;
  u64 size;
  Time deadline;
  /// The name of the C library function that was called, for the log and the stall report.
  std::array<char, 32> name;
  /// The thread's own clock, which has run ahead of the simulator's.
  Time time;
};

/// Only the request and the used entries of `deferred` are sent.
struct Message {
  Request request;
  std::array<DeferredAction, 128> deferred;
};

struct Reply {
  Time time;
  i64 result;  ///< As from a system call: an error is a negated errno.
};

/// What the simulator tells a new process about its host.
struct Settings {
  Time post_cost;
  Time batched_post_cost;
  Time poll_cost;
  Bytes<16> ip;
  /// A prefix that separates this run's abstract socket names from those of other runs.
  std::array<char, 16> network;
  std::array<char, 65> host_name;
  std::array<char, 1024> cpuinfo_path;
  /// The result of `getpid`. Programs seed their PSNs with it, so it must be the same in every run.
  i32 pid;
};

/// The period of the simulated time stamp counter.
inline constexpr Time kTick = 1ns;

}  // namespace qedsim::programs

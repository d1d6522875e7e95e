// What the simulator and the library that it preloads into a program say to each other. Each thread
// of a program has a socket of its own, and runs only between a reply and its next request.
#pragma once

#include "hal/base/units.h"

namespace qedsim::programs {

/// Where a new process finds its socket. It is inherited over `exec`.
inline constexpr int kLinkDescriptor = 767;

inline constexpr u64 kDoorbellPageBytes = 4_KiB;

/// What may end a wait, as bits.
using Causes = u8;
inline constexpr Causes kCompletion = 1;   ///< The NIC has written to a CQ of the process.
inline constexpr Causes kPayload = 2;      ///< The NIC has written to a region of the process.
inline constexpr Causes kDescriptors = 4;  ///< A file descriptor may have become ready.
inline constexpr Causes kLocks = 8;        ///< A thread of the program has released something.
inline constexpr Causes kSignals = 16;     ///< A signal has been sent, or a process has ended.
inline constexpr Causes kVerbsEvent = 32;
inline constexpr Causes kCmEvent = 64;

/// Something that a thread has done and needs no answer to. It travels with the next request.
struct Note {
  Time time;
  /// What other threads are to be told. A note without news is a doorbell.
  Causes news;
  u8 size;
  u16 offset;
  i32 descriptor;
  Bytes<sizeof(u64)> bytes;
};

enum class Call : u8 {
  /// Brings the process's memory, as an open file. The Settings go to `address`.
  kStartProcess,
  kStartThread,
  /// Brings the socket of a thread or a process that is about to be made.
  kSpawn,
  kEndThread,
  /// Until one of `causes`, or `deadline`. Returns all causes since the last wait that had any.
  kWait,
  /// Brings an eventfd that is to stand for a `DeviceFile`, and be readable when that is.
  kOpen,
  kClose,
  kRead,
  kWrite,
  /// The program has called `name`, which fails.
  kUnsupported,
};

enum class DeviceFile : u8 { kVerbs, kCm, kEvents };

struct Request {
  Call call;
  Causes causes;
  DeviceFile file;
  i32 descriptor;
  /// For kWrite, the file of events that the command is to return, if it makes one.
  i32 new_descriptor;
  i32 pid;
  i32 tid;
  u64 address;
  u64 size;
  Time deadline;
  /// The C library's function, for messages.
  std::array<char, 32> name;
  /// The thread's own clock, which has run ahead of the simulator's.
  Time time;
};

/// As much of it is sent as holds notes.
struct Message {
  Request request;
  std::array<Note, 128> notes;
};

struct Reply {
  Time time;
  i64 result;  ///< As a system call's: an error is its number, negated.
};

/// What a process knows of its host.
struct Settings {
  Time post_cost;
  Time batched_post_cost;
  Time poll_cost;
  Bytes<16> ip;
  /// Sets this run's sockets apart from those of others.
  std::array<char, 16> network;
  std::array<char, 65> host_name;
  std::array<char, 1024> cpuinfo_path;
  /// Programs seed their PSNs with it, so it is the same in every run.
  i32 pid;
};

/// The time stamp counter ticks once in this.
inline constexpr Time kTick = 1ns;

}  // namespace qedsim::programs

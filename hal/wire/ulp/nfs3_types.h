// The data types that the procedures of NFS version 3 share (RFC 1813, 2.5 and 2.6).
#pragma once

#include "hal/wire/ulp/xdr.h"

namespace qedsim::wire::nfs {

enum class Status : u32 {
  kOk = 0,
  kPerm = 1,
  kNoEnt = 2,
  kIo = 5,
  kAccess = 13,
  kExist = 17,
  kNotDir = 20,
  kIsDir = 21,
  kInval = 22,
  kFileTooBig = 27,
  kNoSpace = 28,
  kNameTooLong = 63,
  kStale = 70,
  kBadHandle = 10001,
  kNotSync = 10002,
  kNotSupported = 10004,
  kTooSmall = 10005,
};

constexpr std::string_view meaning_of(Status status) {
  switch (status) {
    case Status::kOk: return "success";
    case Status::kPerm: return "not the owner";
    case Status::kNoEnt: return "no such file or directory";
    case Status::kIo: return "I/O error";
    case Status::kAccess: return "permission denied";
    case Status::kExist: return "the file exists";
    case Status::kNotDir: return "not a directory";
    case Status::kIsDir: return "is a directory";
    case Status::kInval: return "invalid argument";
    case Status::kFileTooBig: return "file too large";
    case Status::kNoSpace: return "no space left";
    case Status::kNameTooLong: return "name too long";
    case Status::kStale: return "stale file handle";
    case Status::kBadHandle: return "malformed file handle";
    case Status::kNotSync: return "the file has changed";
    case Status::kNotSupported: return "not supported";
    case Status::kTooSmall: return "buffer too small";
  }
  return "see RFC 1813, 2.6";
}

using FileHandle = xdr::Opaque<64>;
using Verifier = Bytes<8>;

enum class FileType : u32 { kRegular = 1, kDirectory = 2 };

struct Timestamp {
  u32 seconds = 0;
  u32 nanoseconds = 0;

  bool operator==(const Timestamp&) const = default;
  static void xdr(auto& self, auto& code) { code(self.seconds, self.nanoseconds); }
};

/// `fattr3`.
struct Attributes {
  FileType type = FileType::kRegular;
  u32 mode = 0;
  u32 links = 1;
  u32 uid = 0;
  u32 gid = 0;
  u64 size = 0;
  u64 used = 0;
  u64 device = 0;
  u64 file_system = 0;
  u64 file_id = 0;
  Timestamp accessed;
  Timestamp modified;
  Timestamp changed;

  static void xdr(auto& self, auto& code) {
    code(self.type, self.mode, self.links, self.uid, self.gid, self.size, self.used, self.device,
         self.file_system, self.file_id, self.accessed, self.modified, self.changed);
  }
};

/// `wcc_attr`.
struct PriorAttributes {
  u64 size = 0;
  Timestamp modified;
  Timestamp changed;

  static void xdr(auto& self, auto& code) { code(self.size, self.modified, self.changed); }
};

/// `wcc_data`: an object before and after a change, by which a client keeps its cache valid.
struct Change {
  std::optional<PriorAttributes> before;
  std::optional<Attributes> after;

  static void xdr(auto& self, auto& code) { code(self.before, self.after); }
};

struct NewTime {
  enum class How : u32 { kKeep, kServerTime, kClientTime };

  How how = How::kKeep;
  Timestamp time;

  static void xdr(auto& self, auto& code) {
    code(self.how);
    if (self.how == How::kClientTime) code(self.time);
    if (self.how > How::kClientTime) code.fail();
  }
};

/// `sattr3`.
struct NewAttributes {
  std::optional<u32> mode;
  std::optional<u32> uid;
  std::optional<u32> gid;
  std::optional<u64> size;
  NewTime accessed;
  NewTime modified;

  static void xdr(auto& self, auto& code) {
    code(self.mode, self.uid, self.gid, self.size, self.accessed, self.modified);
  }
};

/// `diropargs3`.
struct Name {
  FileHandle directory;
  std::string name;

  static void xdr(auto& self, auto& code) { code(self.directory, self.name); }
};

}  // namespace qedsim::wire::nfs

// The procedures of NFS version 3 (RFC 1813, 3). The data of READ and of WRITE may travel in
// chunks (RFC 8267, 4).
#pragma once

#include "hal/wire/ulp/nfs3_types.h"
#include "hal/wire/ulp/onc_rpc.h"

namespace qedsim::wire::nfs {

inline constexpr u32 kProgram = 100003;
inline constexpr u32 kVersion = 3;
inline constexpr u16 kRdmaPort = 20049;

enum class Operation : u8 {
  kNfsNull,
  kNfsGetattr,
  kNfsSetattr,
  kNfsLookup,
  kNfsAccess,
  kNfsReadlink,
  kNfsRead,
  kNfsWrite,
  kNfsCreate,
  kNfsMkdir,
  kNfsSymlink,
  kNfsMknod,
  kNfsRemove,
  kNfsRmdir,
  kNfsRename,
  kNfsLink,
  kNfsReaddir,
  kNfsReaddirplus,
  kNfsFsstat,
  kNfsFsinfo,
  kNfsPathconf,
  kNfsCommit,
};

/// The form of most results: a status, attributes that are always present, and further fields that
/// are present only on success.
template <class Always, class Success = xdr::Void>
struct Result : Success {
  Status status = Status::kOk;
  Always attributes;

  static void xdr(auto& self, auto& code) {
    code(self.status, self.attributes);
    if (self.status == Status::kOk) Success::xdr(self, code);
  }
};
template <class Success>
using Answer = Result<std::optional<Attributes>, Success>;

/// The result of a procedure on a name, in which the directory's attributes come last.
template <class Always, class Success>
struct NameResult : Result<Always, Success> {
  static void xdr(auto& self, auto& code) {
    code(self.status);
    if (self.status == Status::kOk) Success::xdr(self, code);
    code(self.attributes);
  }
};

/// `GETATTR3resok`.
struct Described {
  Attributes object;

  static void xdr(auto& self, auto& code) { code(self.object); }
};

struct SetattrArguments {
  FileHandle file;
  NewAttributes attributes;
  std::optional<Timestamp> if_changed_at;

  static void xdr(auto& self, auto& code) { code(self.file, self.attributes, self.if_changed_at); }
};

/// `LOOKUP3resok`, without the directory's attributes.
struct Found {
  FileHandle file;
  std::optional<Attributes> object;

  static void xdr(auto& self, auto& code) { code(self.file, self.object); }
};

/// The access bits of an ACCESS result.
struct Rights {
  static constexpr u32 kRead = 1, kLookup = 2, kModify = 4, kExtend = 8, kDelete = 16,
                       kExecute = 32;

  u32 rights = 0;

  static void xdr(auto& self, auto& code) { code(self.rights); }
};

struct AccessArguments {
  FileHandle file;
  u32 rights = 0;

  static void xdr(auto& self, auto& code) { code(self.file, self.rights); }
};

/// The arguments of READ and of COMMIT.
struct Range {
  FileHandle file;
  u64 offset = 0;
  u32 count = 0;

  static void xdr(auto& self, auto& code) { code(self.file, self.offset, self.count); }
};

/// The fields of a successful READ.
struct Data {
  u32 count = 0;
  bool end_of_file = false;
  xdr::Bulk data;

  static void xdr(auto& self, auto& code) { code(self.count, self.end_of_file, self.data); }
};

enum class Stability : u32 { kUnstable, kDataSync, kFileSync };

struct WriteArguments {
  Range range;
  Stability stability = Stability::kUnstable;
  xdr::Bulk data;

  static void xdr(auto& self, auto& code) { code(self.range, self.stability, self.data); }
};

struct Written {
  u32 count = 0;
  Stability stability = Stability::kUnstable;
  Verifier verifier{};

  static void xdr(auto& self, auto& code) { code(self.count, self.stability, self.verifier); }
};

struct Committed {
  Verifier verifier{};

  static void xdr(auto& self, auto& code) { code(self.verifier); }
};

struct CreateArguments {
  enum class How : u32 { kUnchecked, kGuarded, kExclusive };

  Name where;
  How how = How::kUnchecked;
  NewAttributes attributes;
  Verifier verifier{};

  static void xdr(auto& self, auto& code) {
    code(self.where, self.how);
    self.how == How::kExclusive ? code(self.verifier) : code(self.attributes);
    if (self.how > How::kExclusive) code.fail();
  }
};

struct Created {
  std::optional<FileHandle> file;
  std::optional<Attributes> object;

  static void xdr(auto& self, auto& code) { code(self.file, self.object); }
};

struct ReaddirArguments {
  FileHandle directory;
  u64 cookie = 0;
  Verifier verifier{};
  u32 count = 0;  ///< The most bytes in the result.

  static void xdr(auto& self, auto& code) {
    code(self.directory, self.cookie, self.verifier, self.count);
  }
};

struct ReaddirplusArguments : ReaddirArguments {
  u32 name_count = 0;  ///< The most bytes in the entries, without attributes and handles.

  static void xdr(auto& self, auto& code) {
    code(self.directory, self.cookie, self.verifier, self.name_count, self.count);
  }
};

struct Entry {
  u64 file_id = 0;
  std::string name;
  u64 cookie = 0;

  static void xdr(auto& self, auto& code) { code(self.file_id, self.name, self.cookie); }
};

struct FullEntry : Entry {
  std::optional<Attributes> attributes;
  std::optional<FileHandle> file;

  static void xdr(auto& self, auto& code) {
    Entry::xdr(self, code);
    code(self.attributes, self.file);
  }
};

template <class EntryType>
struct Listing {
  Verifier verifier{};
  xdr::List<EntryType> entries;
  bool end_of_directory = false;

  static void xdr(auto& self, auto& code) {
    code(self.verifier, self.entries, self.end_of_directory);
  }
};

/// The fields of a successful FSSTAT.
struct Usage {
  u64 total_bytes = 0, free_bytes = 0, available_bytes = 0;
  u64 total_files = 0, free_files = 0, available_files = 0;
  u32 invariant_seconds = 0;

  static void xdr(auto& self, auto& code) {
    code(self.total_bytes, self.free_bytes, self.available_bytes, self.total_files, self.free_files,
         self.available_files, self.invariant_seconds);
  }
};

/// The fields of a successful FSINFO.
struct Abilities {
  static constexpr u32 kHomogeneous = 8, kCanSetTime = 16;

  u32 max_read = 0, preferred_read = 0, read_multiple = 0;
  u32 max_write = 0, preferred_write = 0, write_multiple = 0;
  u32 preferred_readdir = 0;
  u64 max_file_size = 0;
  Timestamp time_step;
  u32 properties = 0;

  static void xdr(auto& self, auto& code) {
    code(self.max_read, self.preferred_read, self.read_multiple, self.max_write,
         self.preferred_write, self.write_multiple, self.preferred_readdir, self.max_file_size,
         self.time_step, self.properties);
  }
};

/// The fields of a successful PATHCONF.
struct PathRules {
  u32 max_links = 0;
  u32 max_name = 0;
  bool no_truncation = true;
  bool chown_restricted = true;
  bool case_insensitive = false;
  bool case_preserving = true;

  static void xdr(auto& self, auto& code) {
    code(self.max_links, self.max_name, self.no_truncation, self.chown_restricted,
         self.case_insensitive, self.case_preserving);
  }
};

using GetattrResult = Result<xdr::Void, Described>;
using ChangeResult = Result<Change>;
using LookupResult = NameResult<std::optional<Attributes>, Found>;
using CreateResult = NameResult<Change, Created>;
using AccessResult = Answer<Rights>;
using ReadResult = Answer<Data>;
using WriteResult = Result<Change, Written>;
using ReaddirResult = Answer<Listing<Entry>>;
using ReaddirplusResult = Answer<Listing<FullEntry>>;
using FsstatResult = Answer<Usage>;
using FsinfoResult = Answer<Abilities>;
using PathconfResult = Answer<PathRules>;
using CommitResult = Result<Change, Committed>;

constexpr rpc::ProcedureId id_of(Operation operation) {
  return {kProgram, kVersion, static_cast<u32>(operation)};
}

template <class Arguments, class Results>
constexpr rpc::Procedure<Arguments, Results> query(Operation operation) {
  return {id_of(operation), rpc::Idempotent::kYes};
}

template <class Arguments, class Results>
constexpr rpc::Procedure<Arguments, Results> update(Operation operation) {
  return {id_of(operation), rpc::Idempotent::kNo};
}

inline constexpr auto kNull = query<xdr::Void, xdr::Void>(Operation::kNfsNull);
inline constexpr auto kGetattr = query<FileHandle, GetattrResult>(Operation::kNfsGetattr);
inline constexpr auto kSetattr = update<SetattrArguments, ChangeResult>(Operation::kNfsSetattr);
inline constexpr auto kLookup = query<Name, LookupResult>(Operation::kNfsLookup);
inline constexpr auto kAccess = query<AccessArguments, AccessResult>(Operation::kNfsAccess);
inline constexpr auto kRead = query<Range, ReadResult>(Operation::kNfsRead);
inline constexpr auto kWrite = update<WriteArguments, WriteResult>(Operation::kNfsWrite);
inline constexpr auto kCreate = update<CreateArguments, CreateResult>(Operation::kNfsCreate);
inline constexpr auto kRemove = update<Name, ChangeResult>(Operation::kNfsRemove);
inline constexpr auto kReaddir = query<ReaddirArguments, ReaddirResult>(Operation::kNfsReaddir);
inline constexpr auto kReaddirplus =
    query<ReaddirplusArguments, ReaddirplusResult>(Operation::kNfsReaddirplus);
inline constexpr auto kFsstat = query<FileHandle, FsstatResult>(Operation::kNfsFsstat);
inline constexpr auto kFsinfo = query<FileHandle, FsinfoResult>(Operation::kNfsFsinfo);
inline constexpr auto kPathconf = query<FileHandle, PathconfResult>(Operation::kNfsPathconf);
inline constexpr auto kCommit = query<Range, CommitResult>(Operation::kNfsCommit);

}  // namespace qedsim::wire::nfs

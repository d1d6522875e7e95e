// An NFS version 3 client without a cache. Calls block, and throw an rpc::Error.
#pragma once

#include <functional>

#include "hal/wire/ulp/nfs3.h"
#include "sim/drivers/rpc/caller.h"

namespace qedsim::nfs {

using namespace wire::nfs;

/// The server has answered with a status other than NFS3_OK.
class Error : public rpc::Error {
 public:
  Error(Operation operation, Status code);

  [[nodiscard]] Status code() const { return code_; }

 private:
  Status code_;
};

/// One piece of a Transfer, which is normally one READ or WRITE call.
struct Piece {
  u64 index;
  u64 offset;
  u32 length;
  Time started;
  Time finished;
  ByteView data;  ///< Set only for a READ.
};

/// A read or write of the first `bytes` of a file, in pieces. An empty file is one piece.
struct Transfer {
  u64 bytes = 0;
  u32 piece_bytes = 1_MiB;
  u32 depth = 16;  ///< The most calls that may be outstanding.
  /// Called for each finished piece, in order. If it returns false, no more pieces are started.
  std::function<bool(const Piece&)> on_piece;
  /// The server's limit for one call, from FSINFO. A longer piece needs several calls.
  u32 call_bytes = ~0U;
};

class Client {
 public:
  static constexpr u32 kListingBytes = 32_KiB;

  explicit Client(rpc::Caller& caller) : caller_(caller) {}

  void null();
  Attributes getattr(const FileHandle& file);
  void setattr(const SetattrArguments& arguments);
  FileHandle lookup(const Name& name);
  /// Returns the subset of `rights` that the server grants.
  u32 access(const FileHandle& file, u32 rights);
  FileHandle create(const CreateArguments& arguments);
  void remove(const Name& name);
  // Both functions list the whole directory, `count` bytes at a time.
  std::vector<Entry> readdir(const FileHandle& directory, u32 count = kListingBytes);
  std::vector<FullEntry> readdirplus(const FileHandle& directory, u32 count = kListingBytes);
  Usage fsstat(const FileHandle& file);
  Abilities fsinfo(const FileHandle& file);
  PathRules pathconf(const FileHandle& file);
  Verifier commit(const FileHandle& file);

  /// A piece is shorter than requested only at the end of the file.
  void read(const FileHandle& file, const Transfer& transfer);
  /// Sends the data from `fill(index, bytes)` in UNSTABLE WRITEs, and then sends a COMMIT.
  void write(const FileHandle& file, const Transfer& transfer,
             const std::function<void(u64, ByteSpan)>& fill);

 private:
  template <class Arguments, class Results>
  auto list(const rpc::Procedure<Arguments, Results>& procedure, Arguments arguments);
  rpc::Pending<ReadResult> start_read(const Range& range);
  rpc::Pending<WriteResult> start_write(const FileHandle& file, u64 offset, ByteView data);

  rpc::Caller& caller_;
};

}  // namespace qedsim::nfs

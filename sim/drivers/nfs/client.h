// An NFS version 3 client without a cache. Calls block, and throw an rpc::Error.
#pragma once

#include <functional>

#include "hal/wire/ulp/nfs3.h"
#include "sim/drivers/rpc/caller.h"

namespace qedsim::nfs {

using namespace wire::nfs;

/// The server has answered with another status than NFS3_OK.
class Error : public rpc::Error {
 public:
  Error(Operation operation, Status code);

  [[nodiscard]] Status code() const { return code_; }

 private:
  Status code_;
};

/// What one READ or WRITE of a Transfer has moved.
struct Piece {
  u64 index;
  u64 offset;
  u32 length;
  Time started;
  Time finished;
  ByteView data;  ///< Of a READ.
};

/// The first `bytes` of a file, in pieces. An empty file is one piece.
struct Transfer {
  u64 bytes = 0;
  u32 piece_bytes = 1_MiB;
  u32 depth = 16;  ///< Calls started and not yet finished.
  /// Told of each piece, in order. If it returns false, no more are started.
  std::function<bool(const Piece&)> on_piece;
  /// The most that the server takes, as FSINFO tells. A longer piece needs several calls.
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
  /// Which of `rights` the server grants.
  u32 access(const FileHandle& file, u32 rights);
  FileHandle create(const CreateArguments& arguments);
  void remove(const Name& name);
  // Each lists the whole directory, `count` bytes at a time.
  std::vector<Entry> readdir(const FileHandle& directory, u32 count = kListingBytes);
  std::vector<FullEntry> readdirplus(const FileHandle& directory, u32 count = kListingBytes);
  Usage fsstat(const FileHandle& file);
  Abilities fsinfo(const FileHandle& file);
  PathRules pathconf(const FileHandle& file);
  Verifier commit(const FileHandle& file);

  /// A piece is shorter than was asked only where the file ends.
  void read(const FileHandle& file, const Transfer& transfer);
  /// Writes unstably what `fill(index, bytes)` gives, and commits it.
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

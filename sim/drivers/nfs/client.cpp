#include "sim/drivers/nfs/client.h"

#include <fmt/core.h>

#include <deque>
#include <set>

#include "hal/base/enum_names.h"

namespace qedsim::nfs {
namespace {

/// The size of a READ result without its data: the status, the attributes with their flag, the
/// count, the end-of-file flag and the data's length.
constexpr u32 kReadResultBytes = 4 + 88 + 4 + 4 + 4;

template <class Arguments, class Results>
rpc::Received<Results> checked(const rpc::Procedure<Arguments, Results>& procedure,
                               rpc::Received<Results> received) {
  if (received->status == Status::kOk) return received;
  throw Error(static_cast<Operation>(procedure.id.number), received->status);
}

template <class Arguments, class Results>
Results ask(rpc::Caller& caller, const rpc::Procedure<Arguments, Results>& procedure,
            const std::type_identity_t<Arguments>& arguments, rpc::ReplyBound bound = {}) {
  return *checked(procedure, caller.call(procedure, arguments, bound));
}

/// Keeps `depth` pieces outstanding. `start(piece)` returns a pending call, and
/// `finish(piece, pending)` returns false to stop further pieces from starting.
void pipeline(rpc::Caller& caller, const Transfer& transfer, const auto& start,
              const auto& finish) {
  using Pending = decltype(start(Piece{}));
  if (transfer.piece_bytes == 0 || transfer.depth == 0) {
    throw std::invalid_argument("a transfer's piece_bytes and depth must not be 0");
  }
  u64 pieces = std::max<u64>(1, divide_up<u64>(transfer.bytes, transfer.piece_bytes));
  std::deque<std::pair<Piece, Pending>> window;
  for (u64 next = 0; next < pieces || !window.empty();) {
    if (next < pieces && window.size() < transfer.depth) {
      const u64 offset = next * transfer.piece_bytes;
      const auto length = std::min<u64>(transfer.piece_bytes, transfer.bytes - offset);
      const Piece piece{next++, offset, static_cast<u32>(length), caller.now()};
      window.emplace_back(piece, start(piece));
    } else {
      if (!finish(window.front().first, window.front().second)) pieces = next;
      window.pop_front();
    }
  }
}

}  // namespace

Error::Error(Operation operation, Status code)
    : rpc::Error("nfs_error", fmt::format("{} gave status {} ({})", name_of(operation),
                                          static_cast<u32>(code), meaning_of(code))),
      code_(code) {}

void Client::null() { caller_.call(kNull, {}); }
Attributes Client::getattr(const FileHandle& file) { return ask(caller_, kGetattr, file).object; }
void Client::setattr(const SetattrArguments& arguments) { ask(caller_, kSetattr, arguments); }
FileHandle Client::lookup(const Name& name) { return ask(caller_, kLookup, name).file; }
void Client::remove(const Name& name) { ask(caller_, kRemove, name); }
Usage Client::fsstat(const FileHandle& file) { return ask(caller_, kFsstat, file); }
Abilities Client::fsinfo(const FileHandle& file) { return ask(caller_, kFsinfo, file); }
PathRules Client::pathconf(const FileHandle& file) { return ask(caller_, kPathconf, file); }
Verifier Client::commit(const FileHandle& file) { return ask(caller_, kCommit, {file}).verifier; }

u32 Client::access(const FileHandle& file, u32 rights) {
  return ask(caller_, kAccess, {file, rights}).rights;
}

FileHandle Client::create(const CreateArguments& arguments) {
  const std::optional<FileHandle> file = ask(caller_, kCreate, arguments).file;
  return file ? *file : lookup(arguments.where);
}

template <class Arguments, class Results>
auto Client::list(const rpc::Procedure<Arguments, Results>& procedure, Arguments arguments) {
  std::vector<typename decltype(Results::entries)::value_type> entries;
  while (true) {
    // The count does not cover the status.
    const Results result = ask(caller_, procedure, arguments, {arguments.count + xdr::kUnit});
    entries.insert(entries.end(), result.entries.begin(), result.entries.end());
    if (result.end_of_directory) return entries;
    if (result.entries.empty()) throw rpc::Error("bad_reply", "a listing makes no progress");
    arguments.cookie = entries.back().cookie;
    arguments.verifier = result.verifier;
  }
}

std::vector<Entry> Client::readdir(const FileHandle& directory, u32 count) {
  return list(kReaddir, {.directory = directory, .count = count});
}

std::vector<FullEntry> Client::readdirplus(const FileHandle& directory, u32 count) {
  return list(kReaddirplus, {{.directory = directory, .count = count}, count});
}

rpc::Pending<ReadResult> Client::start_read(const Range& range) {
  return caller_.start(kRead, range, {kReadResultBytes, range.count});
}

rpc::Pending<WriteResult> Client::start_write(const FileHandle& file, u64 offset, ByteView data) {
  return caller_.start(
      kWrite, {{file, offset, static_cast<u32>(data.size())}, Stability::kUnstable, {data}});
}

void Client::read(const FileHandle& file, const Transfer& transfer) {
  const auto start = [&](const Piece& piece, u32 from = 0) {
    return start_read(
        {file, piece.offset + from, std::min(piece.length - from, transfer.call_bytes)});
  };
  std::vector<u8> data;
  pipeline(caller_, transfer, start, [&](Piece piece, rpc::Pending<ReadResult> pending) {
    data.clear();
    while (true) {
      const auto result = checked(kRead, caller_.finish(pending));
      const ByteView part = result->data.bytes;
      data.insert(data.end(), part.begin(), part.end());
      piece.finished = result.finished();
      if (data.size() == piece.length || (data.size() < piece.length && result->end_of_file)) break;
      if (part.empty() || data.size() > piece.length) {
        throw rpc::Error("bad_reply", "a READ returned nothing, or too much");
      }
      // A server may return less than was asked.
      pending = start(piece, static_cast<u32>(data.size()));
    }
    piece.length = static_cast<u32>(data.size());
    piece.data = data;
    return !transfer.on_piece || transfer.on_piece(piece);
  });
}

void Client::write(const FileHandle& file, const Transfer& transfer,
                   const std::function<void(u64, ByteSpan)>& fill) {
  std::vector<u8> data;
  const auto start = [&](const Piece& piece, u32 from = 0) {
    data.resize(piece.length);
    fill(piece.index, data);
    const u32 length = std::min(piece.length - from, transfer.call_bytes);
    return start_write(file, piece.offset + from, ByteView(data).subspan(from, length));
  };
  std::set<Verifier> verifiers;
  pipeline(caller_, transfer, start, [&](Piece piece, rpc::Pending<WriteResult> pending) {
    for (u32 done = 0;; pending = start(piece, done)) {
      const auto result = checked(kWrite, caller_.finish(pending));
      verifiers.insert(result->verifier);
      piece.finished = result.finished();
      if (result->count == piece.length - done) break;
      if (result->count == 0 || result->count > piece.length - done) {
        throw rpc::Error("bad_reply", "a WRITE took nothing, or too much");
      }
      done += result->count;
    }
    return !transfer.on_piece || transfer.on_piece(piece);
  });
  verifiers.insert(commit(file));
  if (verifiers.size() != 1) throw rpc::Error("server_restarted", "written data may be lost");
}

}  // namespace qedsim::nfs

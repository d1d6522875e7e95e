// Dispatches calls to a server's procedures, with a duplicate request cache, for any transport.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "hal/wire/net/address.h"
#include "hal/wire/ulp/onc_rpc.h"

namespace qedsim::rpc {

using namespace wire::rpc;

class Dispatcher {
 public:
  /// The user that a call without AUTH_SYS runs as.
  static constexpr u32 kNobody = 65534;

  struct Answer {
    /// Null if no reply must be sent, because the message is not a call, or is a duplicate of a
    /// call that is still executing.
    std::shared_ptr<const xdr::Stream> reply;
    bool is_replay = false;
  };

  /// The cache holds the last `cache_entries` replies of procedures that are not idempotent.
  explicit Dispatcher(std::size_t cache_entries = 4096) : cache_entries_(cache_entries) {}

  /// Adds a procedure. `handler(arguments, credential)` returns the result, and may block. A Bulk
  /// in the arguments is valid until the handler returns. A Bulk in the result is copied at once.
  template <class Arguments, class Result, class Handler>
  void add(const Procedure<Arguments, Result>& procedure, Handler handler) {
    procedures_[procedure.id] = {
        procedure.idempotent,
        [handler = std::move(handler)](xdr::Reader& in, const SysCredential& user,
                                       xdr::Writer& out) mutable {
          const auto arguments = in.read<Arguments>();
          if (arguments) out(Result(handler(*arguments, user)));
          return arguments.has_value();
        }};
  }

  Answer dispatch(const wire::Gid& client, ByteView call, xdr::Alignment alignment = {});

 private:
  struct Entry {
    Idempotent idempotent;
    /// Returns false if the arguments do not decode.
    std::function<bool(xdr::Reader&, const SysCredential&, xdr::Writer&)> execute;
  };

  /// The key of the duplicate request cache. It omits the port, which changes with each connection.
  /// The checksum distinguishes two clients on one host whose XIDs collide.
  struct CallKey {
    wire::Gid client;
    u32 xid;
    ProcedureId procedure;
    u32 checksum;

    auto operator<=>(const CallKey&) const = default;
  };

  [[nodiscard]] ReplyHeader refusal_of(const CallHeader& call) const;
  void remember(const CallKey& key, std::shared_ptr<const xdr::Stream> reply);

  std::map<ProcedureId, Entry> procedures_;
  std::size_t cache_entries_;
  /// A reply is null while its call is executing.
  std::map<CallKey, std::shared_ptr<const xdr::Stream>> cache_;
  std::deque<CallKey> oldest_first_;
};

}  // namespace qedsim::rpc

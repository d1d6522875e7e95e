// The programs that a server offers, and its duplicate request cache. It knows no transport.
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
    /// Null if there is to be none: the message is no call, or its original is still executing.
    std::shared_ptr<const xdr::Stream> reply;
    bool is_replay = false;
  };

  /// It remembers the last `cache_entries` replies of procedures that are not idempotent.
  explicit Dispatcher(std::size_t cache_entries = 4096) : cache_entries_(cache_entries) {}

  /// `handler(arguments, credential)` returns the result, and may block. A Bulk in the arguments is
  /// valid until it returns; one in the result is copied at once.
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
    /// False if the arguments are garbage.
    std::function<bool(xdr::Reader&, const SysCredential&, xdr::Writer&)> execute;
  };

  /// The port is left out, since it changes with each connection. The checksum tells apart two
  /// clients of one host whose XIDs meet.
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
  std::map<CallKey, std::shared_ptr<const xdr::Stream>> cache_;  ///< Null while it executes.
  std::deque<CallKey> oldest_first_;
};

}  // namespace qedsim::rpc

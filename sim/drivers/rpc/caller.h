// Typed remote procedure calls, over any transport.
#pragma once

#include <stdexcept>

#include "hal/base/units.h"
#include "sim/drivers/rpc/chunks.h"

namespace qedsim::rpc {

/// Thrown when a call fails to produce a result.
class Error : public std::runtime_error {
 public:
  Error(std::string_view status, const std::string& detail)
      : std::runtime_error(std::string(status) + ": " + detail), status_(status) {}

  /// The cause in one word, such as `unreachable`, `err_chunk` or `prog_unavail`.
  [[nodiscard]] const std::string& status() const { return status_; }

 private:
  std::string status_;
};

struct Call {
  u32 xid;
  ProcedureId procedure;
  xdr::Stream message;
  ReplyBound bound;
};

struct Reply {
  std::vector<u8> message;
  std::vector<std::vector<u8>> placed;  ///< The data received in each Write chunk.
  xdr::Alignment alignment;
  Time finished{};
};

/// A call that has been started. Pass it to `Caller::finish` exactly once.
template <class Result>
struct Pending {
  u32 xid;
};

/// A call's result, together with the reply buffers that its Bulk fields point into.
template <class Result>
class Received {
 public:
  Received(Result result, Reply reply) : result_(std::move(result)), reply_(std::move(reply)) {}
  Received(Received&&) noexcept = default;
  Received& operator=(Received&&) noexcept = default;

  const Result& operator*() const { return result_; }
  const Result* operator->() const { return &result_; }
  [[nodiscard]] Time finished() const { return reply_.finished; }

 private:
  Result result_;
  Reply reply_;
};

class Caller {
 public:
  Caller(u32 first_xid, const SysCredential& user);
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  virtual ~Caller() = default;

  /// Starts a call. It copies the arguments, and does not block.
  template <class Arguments, class Result>
  Pending<Result> start(const Procedure<Arguments, Result>& procedure,
                        const std::type_identity_t<Arguments>& arguments, ReplyBound bound = {}) {
    const CallHeader header{
        .xid = next_xid_++, .procedure = procedure.id, .credential = credential_};
    submit({header.xid, procedure.id, xdr::encode(header, arguments), bound});
    return {header.xid};
  }

  /// Blocks for the reply. Throws an Error if the call fails.
  template <class Result>
  Received<Result> finish(Pending<Result> pending) {
    Reply reply = await(pending.xid);
    const std::vector<ByteView> placed(reply.placed.begin(), reply.placed.end());
    xdr::Reader reader(reply.message, placed, reply.alignment);
    require_success(reader);
    auto result = reader.read<Result>();
    if (!result) throw Error("bad_reply", "the results do not decode");
    return {std::move(*result), std::move(reply)};
  }

  template <class Arguments, class Result>
  Received<Result> call(const Procedure<Arguments, Result>& procedure,
                        const std::type_identity_t<Arguments>& arguments, ReplyBound bound = {}) {
    return finish(start(procedure, arguments, bound));
  }

  [[nodiscard]] virtual Time now() const = 0;

 private:
  virtual void submit(Call call) = 0;
  /// Blocks for the reply. Throws an Error if the transport has abandoned the call.
  virtual Reply await(u32 xid) = 0;

  static void require_success(xdr::Reader& reader);

  u32 next_xid_;
  Auth credential_;
};

}  // namespace qedsim::rpc

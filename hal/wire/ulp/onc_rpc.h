// The headers of ONC RPC calls and replies (RFC 5531).
#pragma once

#include "hal/wire/ulp/xdr.h"

namespace qedsim::wire::rpc {

inline constexpr u32 kRpcVersion = 2;
inline constexpr u32 kMaxAuthBytes = 400;
/// The header size of an accepted reply with an empty verifier.
inline constexpr u32 kReplyHeaderBytes = 6 * xdr::kUnit;

enum class Direction : u8 { kCall, kReply };
enum class AuthFlavor : u32 { kNone, kSys };
enum class AcceptStatus : u8 {
  kSuccess,
  kProgUnavail,
  kProgMismatch,
  kProcUnavail,
  kGarbageArgs,
  kSystemErr
};
enum class RejectStatus : u8 { kRpcMismatch, kAuthError };
enum class AuthStatus : u32 { kBadCredential = 1 };

/// What calls and replies both begin with.
struct Preamble {
  u32 xid = 0;
  Direction direction = Direction::kCall;

  static void xdr(auto& self, auto& code) { code(self.xid, self.direction); }
};

struct Auth {
  AuthFlavor flavor = AuthFlavor::kNone;
  xdr::Opaque<kMaxAuthBytes> body;

  static void xdr(auto& self, auto& code) { code(self.flavor, self.body); }
};

/// The body of an AUTH_SYS credential (appendix A).
struct SysCredential {
  u32 stamp = 0;
  std::string machine;
  u32 uid = 0;
  u32 gid = 0;
  std::vector<u32> groups;

  static void xdr(auto& self, auto& code) {
    code(self.stamp, self.machine, self.uid, self.gid, self.groups);
  }
};

struct ProcedureId {
  u32 program = 0;
  u32 version = 0;
  u32 number = 0;

  auto operator<=>(const ProcedureId&) const = default;
  static void xdr(auto& self, auto& code) { code(self.program, self.version, self.number); }
};

struct VersionRange {
  u32 low = 0;
  u32 high = 0;

  static void xdr(auto& self, auto& code) { code(self.low, self.high); }
};

struct CallHeader {
  u32 xid = 0;
  u32 rpc_version = kRpcVersion;
  ProcedureId procedure;
  Auth credential;
  Auth verifier;

  static void xdr(auto& self, auto& code) {
    Direction direction = Direction::kCall;
    code(self.xid, direction, self.rpc_version);
    if (direction != Direction::kCall) code.fail();
    if (self.rpc_version == kRpcVersion) code(self.procedure, self.credential, self.verifier);
  }
};

struct ReplyHeader {
  u32 xid = 0;
  bool denied = false;
  Auth verifier;
  AcceptStatus accepted = AcceptStatus::kSuccess;
  RejectStatus rejected = RejectStatus::kRpcMismatch;
  VersionRange supported;  ///< Valid for `kRpcMismatch` and `kProgMismatch`.
  AuthStatus auth = AuthStatus::kBadCredential;

  [[nodiscard]] bool ok() const { return !denied && accepted == AcceptStatus::kSuccess; }

  static void xdr(auto& self, auto& code) {
    Direction direction = Direction::kReply;
    code(self.xid, direction, self.denied);
    if (direction != Direction::kReply) code.fail();
    if (self.denied) {
      code(self.rejected);
      self.rejected == RejectStatus::kRpcMismatch ? code(self.supported) : code(self.auth);
    } else {
      code(self.verifier, self.accepted);
      if (self.accepted == AcceptStatus::kProgMismatch) code(self.supported);
    }
  }
};

/// Whether a call can safely be executed twice. If not, a server caches its reply.
enum class Idempotent : bool { kNo, kYes };

/// One remote procedure, as its client and its server both know it.
template <class ArgumentType, class ResultType>
struct Procedure {
  using Arguments = ArgumentType;
  using Result = ResultType;

  ProcedureId id;
  Idempotent idempotent = Idempotent::kNo;
};

}  // namespace qedsim::wire::rpc

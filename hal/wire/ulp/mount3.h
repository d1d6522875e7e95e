// The MOUNT protocol, version 3 (RFC 1813, appendix I), by which an NFS client gets its first
// handle.
#pragma once

#include "hal/wire/ulp/nfs3_types.h"
#include "hal/wire/ulp/onc_rpc.h"

namespace qedsim::wire::mount {

inline constexpr u32 kProgram = 100005;
inline constexpr u32 kVersion = 3;
inline constexpr u16 kTcpPort = 20048;

struct MountResult {
  nfs::Status status = nfs::Status::kOk;  ///< `mountstat3` is a subset of NFS's.
  nfs::FileHandle root;
  std::vector<rpc::AuthFlavor> flavors;

  static void xdr(auto& self, auto& code) {
    code(self.status);
    if (self.status == nfs::Status::kOk) code(self.root, self.flavors);
  }
};

inline constexpr rpc::Procedure<xdr::Void, xdr::Void> kNull{{kProgram, kVersion, 0},
                                                            rpc::Idempotent::kYes};
inline constexpr rpc::Procedure<std::string, MountResult> kMount{{kProgram, kVersion, 1},
                                                                 rpc::Idempotent::kYes};
inline constexpr rpc::Procedure<std::string, xdr::Void> kUnmount{{kProgram, kVersion, 3},
                                                                 rpc::Idempotent::kYes};

}  // namespace qedsim::wire::mount

// Who may do what, by the mode bits of Unix.
#pragma once

#include "hal/wire/ulp/nfs3.h"

namespace qedsim::nfs {

using namespace wire::nfs;
using User = wire::rpc::SysCredential;

inline constexpr u32 kMaxNameBytes = 255;

/// As ACCESS reports them.
u32 rights_of(const Attributes& object, const User& user);

/// Whether it is a directory in which the user has all of `rights`.
Status check_directory(const Attributes& directory, const User& user, u32 rights);
/// Likewise, and whether `name` may be looked up in it.
Status check_name(const Attributes& directory, const std::string& name, const User& user,
                  u32 rights);
/// Whether it is a file on which the user has any of `rights`. Its owner always has, since it may
/// have opened the file before the mode changed (RFC 1813, 4.4).
Status check_file(const Attributes& file, const User& user, u32 rights);

bool may_apply(const Attributes& object, const NewAttributes& wanted, const User& user);

}  // namespace qedsim::nfs

// Permission checks, based on the Unix mode bits.
#pragma once

#include "hal/wire/ulp/nfs3.h"

namespace qedsim::nfs {

using namespace wire::nfs;
using User = wire::rpc::SysCredential;

inline constexpr u32 kMaxNameBytes = 255;

/// Returns the user's rights on the object, as ACCESS reports them.
u32 rights_of(const Attributes& object, const User& user);

/// Checks that `directory` is a directory on which the user has all of `rights`.
Status check_directory(const Attributes& directory, const User& user, u32 rights);
/// Does the same checks as `check_directory`, and also checks that `name` is valid and that the
/// user may look it up.
Status check_name(const Attributes& directory, const std::string& name, const User& user,
                  u32 rights);
/// Checks that `file` is not a directory, and that the user has at least one of `rights`. The owner
/// always passes, because it may have opened the file before the mode changed (RFC 1813, 4.4).
Status check_file(const Attributes& file, const User& user, u32 rights);

bool may_apply(const Attributes& object, const NewAttributes& wanted, const User& user);

}  // namespace qedsim::nfs

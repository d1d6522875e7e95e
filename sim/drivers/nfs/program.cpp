#include "sim/drivers/nfs/program.h"

namespace qedsim::nfs {
namespace {

/// Adds a procedure that always fails with NFS3ERR_NOTSUPP. The failure's body is `Optionals`
/// optional attributes, all of them absent.
template <std::size_t Optionals>
void add_unsupported(rpc::Dispatcher& dispatcher, Operation operation) {
  using Refusal = Result<Bytes<Optionals * xdr::kUnit>>;
  dispatcher.add(query<xdr::Void, Refusal>(operation), [](xdr::Void, const User&) {
    return Refusal{{}, Status::kNotSupported, {}};
  });
}

}  // namespace

void export_files(FileSystem& files, rpc::Dispatcher& dispatcher) {
  const auto add = [&](const auto& procedure, auto method) {
    dispatcher.add(procedure, std::bind_front(method, &files));
  };
  dispatcher.add(kNull, [](xdr::Void nothing, const User&) { return nothing; });
  add(kGetattr, &FileSystem::getattr);
  add(kSetattr, &FileSystem::setattr);
  add(kLookup, &FileSystem::lookup);
  add(kAccess, &FileSystem::access);
  add(kRead, &FileSystem::read);
  add(kWrite, &FileSystem::write);
  add(kCreate, &FileSystem::create);
  add(kRemove, &FileSystem::remove);
  add(kReaddir, &FileSystem::readdir);
  add(kReaddirplus, &FileSystem::readdirplus);
  add(kFsstat, &FileSystem::fsstat);
  add(kFsinfo, &FileSystem::fsinfo);
  add(kPathconf, &FileSystem::pathconf);
  add(kCommit, &FileSystem::commit);

  using enum Operation;
  add_unsupported<1>(dispatcher, kNfsReadlink);
  for (const Operation operation : {kNfsMkdir, kNfsSymlink, kNfsMknod, kNfsRmdir}) {
    add_unsupported<2>(dispatcher, operation);
  }
  add_unsupported<3>(dispatcher, kNfsLink);
  add_unsupported<4>(dispatcher, kNfsRename);
}

}  // namespace qedsim::nfs

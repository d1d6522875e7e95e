#include "sim/drivers/nfs/file_system.h"

#include <fmt/core.h>

#include <stdexcept>

namespace qedsim::nfs {
namespace {

constexpr u32 kBlockBytes = 4096;
/// The write verifier changes only if a server loses uncommitted data, which this server never
/// does.
constexpr Verifier kWriteVerifier{'q', 'e', 'd', 's', 'i', 'm', 0, 1};

FileHandle handle_of(u64 file_id) {
  const std::vector<u8> bytes = xdr::encode(file_id).bytes;
  return {bytes.begin(), bytes.end()};
}

u64 encoded_size(const auto& value) { return xdr::encode(value).bytes.size(); }

}  // namespace

FileSystem::FileSystem(std::function<Time()> clock, const Limits& limits)
    : clock_(std::move(clock)), limits_(limits) {
  nodes_[kRootId] = {
      .attributes = {.type = FileType::kDirectory, .mode = 0777, .links = 2, .file_id = kRootId},
      .parent = kRootId};
}

FileHandle FileSystem::root() { return handle_of(kRootId); }

FileHandle FileSystem::add_directory(const Name& where) {
  return handle_of(add_locally(where, FileType::kDirectory).attributes.file_id);
}

FileHandle FileSystem::add_file(const Name& where, u64 size) {
  if (size > limits_.capacity - used_bytes_) {
    throw std::invalid_argument(fmt::format("there is no room for '{}'", where.name));
  }
  Node& file = add_locally(where, FileType::kRegular);
  file.data = data_for(where.name, size);
  resize(file, size);
  return handle_of(file.attributes.file_id);
}

void FileSystem::expect(const std::string& name, FileData::Pattern pattern) {
  patterns_[name] = std::move(pattern);
}

ByteView FileSystem::contents(const FileHandle& file, u64 offset, u64 length) {
  const auto found = nodes_.find(xdr::Reader(file).read<u64>().value_or(0));
  if (found == nodes_.end()) throw std::invalid_argument("no file has that handle");
  return bytes_of(found->second, offset, length);
}

template <class Result>
Result FileSystem::inspect(const FileHandle& file, const auto& body) {
  Result result;
  if (Node* node = find(file, result.status)) {
    result.status = body(*node, result);
    result.attributes = node->attributes;
  }
  return result;
}

template <class Result>
Result FileSystem::alter(const FileHandle& file, const auto& body) {
  Result result;
  if (Node* node = find(file, result.status)) {
    const Attributes before = node->attributes;
    result.status = body(*node, result);
    result.attributes = {PriorAttributes{before.size, before.modified, before.changed},
                         node->attributes};
  }
  return result;
}

GetattrResult FileSystem::getattr(const FileHandle& file, const User& /*user*/) {
  GetattrResult result;
  if (const Node* node = find(file, result.status)) result.object = node->attributes;
  return result;
}

ChangeResult FileSystem::setattr(const SetattrArguments& arguments, const User& user) {
  return alter<ChangeResult>(arguments.file, [&](Node& node, auto&) {
    const Timestamp changed = node.attributes.changed;
    if (arguments.if_changed_at.value_or(changed) != changed) return Status::kNotSync;
    return apply(node, arguments.attributes, user);
  });
}

LookupResult FileSystem::lookup(const Name& name, const User& user) {
  return inspect<LookupResult>(name.directory, [&](const Node& directory, Found& found) {
    const Status status = check_name(directory.attributes, name.name, user, 0);
    if (status != Status::kOk) return status;
    const Node* child = child_of(directory, name.name);
    if (child == nullptr) return Status::kNoEnt;
    found = {handle_of(child->attributes.file_id), child->attributes};
    return Status::kOk;
  });
}

AccessResult FileSystem::access(const AccessArguments& arguments, const User& user) {
  return inspect<AccessResult>(arguments.file, [&](const Node& node, Rights& granted) {
    granted.rights = arguments.rights & rights_of(node.attributes, user);
    return Status::kOk;
  });
}

ReadResult FileSystem::read(const Range& range, const User& user) {
  return inspect<ReadResult>(range.file, [&](const Node& file, Data& data) {
    data.data = {bytes_of(file, range.offset, std::min(range.count, limits_.max_transfer))};
    data.count = static_cast<u32>(data.data.bytes.size());
    data.end_of_file = range.offset + data.count >= file.attributes.size;
    return check_file(file.attributes, user, Rights::kRead | Rights::kExecute);
  });
}

WriteResult FileSystem::write(const WriteArguments& arguments, const User& user) {
  const Range& range = arguments.range;
  return alter<WriteResult>(range.file, [&](Node& file, Written& written) {
    Status status = check_file(file.attributes, user, Rights::kModify);
    if (status != Status::kOk) return status;
    if (range.count != arguments.data.bytes.size()) return Status::kInval;
    written = {std::min(range.count, limits_.max_transfer), Stability::kFileSync, kWriteVerifier};
    if (written.count == 0) return Status::kOk;
    if (range.offset > limits_.capacity) return Status::kFileTooBig;
    status = resize(file, std::max(file.attributes.size, range.offset + written.count));
    if (status != Status::kOk) return status;
    file.data.write(range.offset, arguments.data.bytes.first(written.count));
    return Status::kOk;
  });
}

CreateResult FileSystem::create(const CreateArguments& arguments, const User& user) {
  return alter<CreateResult>(arguments.where.directory, [&](Node& directory, Created& created) {
    Node* file = nullptr;
    const Status status = open_or_create(directory, arguments, user, file);
    if (file != nullptr) created = {handle_of(file->attributes.file_id), file->attributes};
    return status;
  });
}

ChangeResult FileSystem::remove(const Name& name, const User& user) {
  return alter<ChangeResult>(name.directory, [&](Node& directory, auto&) {
    const Status status = check_name(directory.attributes, name.name, user, Rights::kDelete);
    if (status != Status::kOk) return status;
    const Node* file = child_of(directory, name.name);
    if (file == nullptr) return Status::kNoEnt;
    if (file->is_directory()) return Status::kIsDir;
    const u64 file_id = file->attributes.file_id;
    used_bytes_ -= file->attributes.size;
    directory.by_name.erase(name.name);
    directory.by_cookie.erase(file_id);
    nodes_.erase(file_id);
    touch(directory);
    return Status::kOk;
  });
}

template <class EntryType>
Status FileSystem::list(const Node& directory, const ReaddirArguments& arguments, u32 name_count,
                        const User& user, Listing<EntryType>& listing) const {
  const Status status = check_directory(directory.attributes, user, Rights::kRead);
  if (status != Status::kOk) return status;
  u64 bytes = encoded_size(std::optional(directory.attributes)) + encoded_size(listing);
  u64 name_bytes = 0;
  const auto add = [&](u64 cookie, const std::string& name, const Node& node) {
    if (cookie <= arguments.cookie) return true;
    const FullEntry entry{{node.attributes.file_id, name, cookie},
                          node.attributes,
                          handle_of(node.attributes.file_id)};
    bytes += xdr::kUnit + encoded_size(static_cast<const EntryType&>(entry));
    name_bytes += encoded_size(static_cast<const Entry&>(entry));
    if (bytes > std::min(arguments.count, limits_.max_transfer) || name_bytes > name_count) {
      return false;
    }
    listing.entries.push_back(entry);
    return true;
  };
  // Cookies 1 and 2 belong to "." and "..".
  listing.end_of_directory =
      add(1, ".", directory) && add(2, "..", nodes_.at(directory.parent)) &&
      std::all_of(
          directory.by_cookie.upper_bound(arguments.cookie), directory.by_cookie.end(),
          [&](const auto& child) { return add(child.first, child.second->name, *child.second); });
  return listing.entries.empty() && !listing.end_of_directory ? Status::kTooSmall : Status::kOk;
}

ReaddirResult FileSystem::readdir(const ReaddirArguments& arguments, const User& user) {
  return inspect<ReaddirResult>(arguments.directory, [&](const Node& node, auto& listing) {
    return list(node, arguments, arguments.count, user, listing);
  });
}

ReaddirplusResult FileSystem::readdirplus(const ReaddirplusArguments& arguments, const User& user) {
  return inspect<ReaddirplusResult>(arguments.directory, [&](const Node& node, auto& listing) {
    return list(node, arguments, arguments.name_count, user, listing);
  });
}

FsstatResult FileSystem::fsstat(const FileHandle& file, const User& /*user*/) {
  return inspect<FsstatResult>(file, [&](const Node&, Usage& usage) {
    const u64 bytes = limits_.capacity - used_bytes_;
    const u64 files = limits_.max_files - std::min<u64>(limits_.max_files, nodes_.size());
    usage = {limits_.capacity, bytes, bytes, limits_.max_files, files, files};
    return Status::kOk;
  });
}

FsinfoResult FileSystem::fsinfo(const FileHandle& file, const User& /*user*/) {
  return inspect<FsinfoResult>(file, [&](const Node&, Abilities& abilities) {
    abilities = {.max_read = limits_.max_transfer,
                 .preferred_read = limits_.max_transfer,
                 .read_multiple = kBlockBytes,
                 .max_write = limits_.max_transfer,
                 .preferred_write = limits_.max_transfer,
                 .write_multiple = kBlockBytes,
                 .preferred_readdir = limits_.max_transfer,
                 .max_file_size = limits_.capacity,
                 .time_step = {0, 1},
                 .properties = Abilities::kHomogeneous | Abilities::kCanSetTime};
    return Status::kOk;
  });
}

PathconfResult FileSystem::pathconf(const FileHandle& file, const User& /*user*/) {
  return inspect<PathconfResult>(file, [&](const Node&, PathRules& rules) {
    rules = {.max_links = 1, .max_name = kMaxNameBytes};
    return Status::kOk;
  });
}

CommitResult FileSystem::commit(const Range& range, const User& /*user*/) {
  return alter<CommitResult>(range.file, [&](const Node& file, Committed& committed) {
    committed.verifier = kWriteVerifier;
    return file.is_directory() ? Status::kIsDir : Status::kOk;
  });
}

FileSystem::Node* FileSystem::find(const FileHandle& file, Status& status) {
  const bool is_ours = file.size() == sizeof(u64);
  const auto found = is_ours ? nodes_.find(*xdr::Reader(file).read<u64>()) : nodes_.end();
  if (found != nodes_.end()) return &found->second;
  status = is_ours ? Status::kStale : Status::kBadHandle;
  return nullptr;
}

FileSystem::Node* FileSystem::child_of(const Node& directory, const std::string& name) {
  if (name == ".") return &nodes_.at(directory.attributes.file_id);
  if (name == "..") return &nodes_.at(directory.parent);
  const auto found = directory.by_name.find(name);
  return found != directory.by_name.end() ? &nodes_.at(found->second) : nullptr;
}

FileSystem::Node& FileSystem::add_node(Node& directory, const std::string& name, FileType type,
                                       const User& owner) {
  const bool is_directory = type == FileType::kDirectory;
  Node& node = nodes_[++last_file_id_];
  node = {.attributes = {.type = type,
                         .mode = is_directory ? 0777U : 0644U,
                         .links = is_directory ? 2U : 1U,
                         .uid = owner.uid,
                         .gid = owner.gid,
                         .file_id = last_file_id_,
                         .accessed = now()},
          .name = name,
          .parent = directory.attributes.file_id,
          .data = data_for(name, 0)};
  directory.by_name[name] = last_file_id_;
  directory.by_cookie[last_file_id_] = &node;
  directory.attributes.links += is_directory ? 1 : 0;
  touch(node);
  touch(directory);
  return node;
}

FileSystem::Node& FileSystem::add_locally(const Name& where, FileType type) {
  Status status = Status::kOk;
  Node* directory = find(where.directory, status);
  if (directory == nullptr || check_name(directory->attributes, where.name, {}, 0) != Status::kOk ||
      child_of(*directory, where.name) != nullptr) {
    throw std::invalid_argument(fmt::format("'{}' is no new name in a directory", where.name));
  }
  return add_node(*directory, where.name, type, {});
}

Status FileSystem::open_or_create(Node& directory, const CreateArguments& arguments,
                                  const User& user, Node*& file) {
  using How = CreateArguments::How;
  const Status status =
      check_name(directory.attributes, arguments.where.name, user, Rights::kExtend);
  if (status != Status::kOk) return status;
  file = child_of(directory, arguments.where.name);
  if (file == nullptr) {
    if (nodes_.size() >= limits_.max_files) return Status::kNoSpace;
    file = &add_node(directory, arguments.where.name, FileType::kRegular, user);
    if (arguments.how == How::kExclusive) file->created_with = arguments.verifier;
    return apply(*file, arguments.attributes, user);
  }
  if (arguments.how == How::kUnchecked && !file->is_directory()) {
    return apply(*file, {.size = arguments.attributes.size}, user);
  }
  const bool is_repeat =
      arguments.how == How::kExclusive && file->created_with == arguments.verifier;
  return is_repeat ? Status::kOk : Status::kExist;
}

Status FileSystem::apply(Node& node, const NewAttributes& wanted, const User& user) {
  Attributes& object = node.attributes;
  if (!may_apply(object, wanted, user)) return Status::kPerm;
  if (wanted.size) {
    Status status = check_file(object, user, Rights::kModify);
    if (status == Status::kOk) status = resize(node, *wanted.size);
    if (status != Status::kOk) return status;
  }
  const auto set = [&](Timestamp& time, const NewTime& to) {
    if (to.how != NewTime::How::kKeep) time = to.how == NewTime::How::kClientTime ? to.time : now();
  };
  object.mode = wanted.mode.value_or(object.mode) & 07777;
  object.uid = wanted.uid.value_or(object.uid);
  object.gid = wanted.gid.value_or(object.gid);
  set(object.accessed, wanted.accessed);
  set(object.modified, wanted.modified);
  object.changed = now();
  return Status::kOk;
}

Status FileSystem::resize(Node& node, u64 size) {
  const u64 others = used_bytes_ - node.attributes.size;
  if (size > limits_.capacity) return Status::kFileTooBig;
  if (size > limits_.capacity - others) return Status::kNoSpace;
  used_bytes_ = others + size;
  if (size < node.attributes.size) node.data.truncate(size);
  node.attributes.size = size;
  node.attributes.used = round_up<u64>(size, kBlockBytes);
  touch(node);
  return Status::kOk;
}

ByteView FileSystem::bytes_of(const Node& file, u64 offset, u64 length) {
  const u64 size = file.attributes.size;
  last_read_.resize(std::min(length, size - std::min(offset, size)));
  file.data.read(offset, last_read_);
  return last_read_;
}

FileData FileSystem::data_for(const std::string& name, u64 size) const {
  const auto found = patterns_.find(name);
  return found != patterns_.end() ? FileData(found->second, size) : FileData();
}

void FileSystem::touch(Node& node) const {
  node.attributes.modified = node.attributes.changed = now();
}

Timestamp FileSystem::now() const {
  const Time time = clock_();
  return {static_cast<u32>(time / 1s), static_cast<u32>(time % 1s / 1ns)};
}

}  // namespace qedsim::nfs

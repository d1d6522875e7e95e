// Files and directories in memory, with the semantics of NFS version 3 (RFC 1813, 3.3).
#pragma once

#include <functional>
#include <map>

#include "hal/base/units.h"
#include "sim/drivers/nfs/file_data.h"
#include "sim/drivers/nfs/permissions.h"

namespace qedsim::nfs {

struct Limits {
  u64 capacity = 1_GiB;      ///< The total size of all files.
  u32 max_transfer = 1_MiB;  ///< The most bytes in one READ, WRITE or listing.
  u32 max_files = 1U << 20;
};

class FileSystem {
 public:
  /// The file system starts with an empty, world-writable root directory.
  explicit FileSystem(std::function<Time()> clock, const Limits& limits = {});

  /// Returns the root's handle, as the MOUNT protocol would.
  static FileHandle root();

  // These calls are for software on the server's host. They throw std::invalid_argument where NFS
  // would return an error.
  FileHandle add_directory(const Name& where);
  /// The file holds the first `size` bytes of the pattern given to `expect`, or zeros if there is
  /// none.
  FileHandle add_file(const Name& where, u64 size);
  /// Sets the expected contents of any file that is later created with this name. Data that differs
  /// from the pattern is still stored.
  void expect(const std::string& name, FileData::Pattern pattern);
  /// Returns at most `length` bytes of a file. The result of `contents` or `read` is valid until
  /// the next call of either.
  ByteView contents(const FileHandle& file, u64 offset, u64 length);

  GetattrResult getattr(const FileHandle& file, const User& user);
  ChangeResult setattr(const SetattrArguments& arguments, const User& user);
  LookupResult lookup(const Name& name, const User& user);
  AccessResult access(const AccessArguments& arguments, const User& user);
  ReadResult read(const Range& range, const User& user);
  WriteResult write(const WriteArguments& arguments, const User& user);
  CreateResult create(const CreateArguments& arguments, const User& user);
  ChangeResult remove(const Name& name, const User& user);
  ReaddirResult readdir(const ReaddirArguments& arguments, const User& user);
  ReaddirplusResult readdirplus(const ReaddirplusArguments& arguments, const User& user);
  FsstatResult fsstat(const FileHandle& file, const User& user);
  FsinfoResult fsinfo(const FileHandle& file, const User& user);
  PathconfResult pathconf(const FileHandle& file, const User& user);
  CommitResult commit(const Range& range, const User& user);

 private:
  static constexpr u64 kRootId = 2;

  /// A file or directory. Its file id is never reused, and is also the cookie of its directory
  /// entry. So a handle becomes stale when its file is removed, and cookies stay valid across
  /// removals.
  struct Node {
    Attributes attributes;
    std::string name;
    u64 parent = 0;
    FileData data;
    std::map<std::string, u64> by_name;
    std::map<u64, const Node*> by_cookie;
    std::optional<Verifier> created_with;

    [[nodiscard]] bool is_directory() const { return attributes.type == FileType::kDirectory; }
  };

  /// Both functions run `body(node, result)` on the node of `file`. They then fill in the result's
  /// attributes, and the status that `body` returned.
  template <class Result>
  Result inspect(const FileHandle& file, const auto& body);
  template <class Result>
  Result alter(const FileHandle& file, const auto& body);
  template <class EntryType>
  Status list(const Node& directory, const ReaddirArguments& arguments, u32 name_count,
              const User& user, Listing<EntryType>& listing) const;

  Node* find(const FileHandle& file, Status& status);
  Node* child_of(const Node& directory, const std::string& name);
  Node& add_node(Node& directory, const std::string& name, FileType type, const User& owner);
  Node& add_locally(const Name& where, FileType type);
  Status open_or_create(Node& directory, const CreateArguments& arguments, const User& user,
                        Node*& file);
  Status apply(Node& node, const NewAttributes& wanted, const User& user);
  Status resize(Node& node, u64 size);
  ByteView bytes_of(const Node& file, u64 offset, u64 length);
  [[nodiscard]] FileData data_for(const std::string& name, u64 size) const;
  void touch(Node& node) const;
  [[nodiscard]] Timestamp now() const;

  std::function<Time()> clock_;
  Limits limits_;
  std::map<u64, Node> nodes_;
  std::map<std::string, FileData::Pattern> patterns_;
  std::vector<u8> last_read_;
  u64 last_file_id_ = kRootId;
  u64 used_bytes_ = 0;
};

}  // namespace qedsim::nfs

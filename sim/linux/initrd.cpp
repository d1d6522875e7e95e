#include "sim/linux/initrd.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "firmware/management/init_values.h"
#include "sim/linux/guest/contract.h"
#include "sim/linux/guest_image.h"

namespace qedsim::uml {
namespace {

/// A cpio archive in the "newc" format.
class Archive {
 public:
  /// Also adds the folders above it. The kernel accepts a folder that exists already.
  void add(const std::filesystem::path& path, u32 mode, std::string_view contents) {
    if (path.parent_path() != "/") add(path.parent_path(), S_IFDIR | 0755, {});
    add_entry(path.relative_path(), mode, contents);
  }

  std::string finish() && {
    add_entry("TRAILER!!!", 0, {});
    return std::move(bytes_);
  }

 private:
  void add_entry(const std::string& name, u32 mode, std::string_view contents) {
    // The inode, the mode, the owner, the group, the links, the time and the size come first. Four
    // device numbers, the name's length and a checksum follow.
    const std::array<std::size_t, 13> numbers{
        0, mode, 0, 0, 1, 0, contents.size(), 0, 0, 0, 0, name.size() + 1, 0};
    append_padded(fmt::format("070701{:08x}{}", fmt::join(numbers, ""), name) + '\0');
    append_padded(contents);
  }

  void append_padded(std::string_view text) {
    bytes_ += text;
    bytes_.resize(round_up(bytes_.size(), 4));
  }

  std::string bytes_;
};

std::string_view as_text(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

std::string initrd_of(const Settings& settings) {
  namespace fs = std::filesystem;
  Archive archive;
  archive.add("/init", S_IFREG | 0755, as_text(guest_image()));
  for (const std::string_view tool : kGuestTools) {
    archive.add(fs::path(kGuestToolFolder) / tool, S_IFLNK | 0777, "/init");
  }
  archive.add(fs::path(kGuestFirmwareFolder) / management::kInitValuesName, S_IFREG | 0644,
              as_text(management::init_values_file()));
  std::string text;
  for (const auto& [name, value] : settings) text += name + "=" + value + '\0';
  archive.add(kSettingsPath, S_IFREG | 0644, text);
  return std::move(archive).finish();
}

}  // namespace qedsim::uml

#include "sim/linux/guest/system.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <system_error>

#include "sim/linux/guest/contract.h"

namespace qedsim::uml::guest {

void fail(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

Descriptor open_file(const std::string& path, int flags) {
  return Descriptor(checked(open(path.c_str(), flags | O_CLOEXEC), path));
}

std::string read_text(const std::string& path) {
  const Descriptor file = open_file(path, O_RDONLY);
  std::string text;
  std::array<char, 4096> block{};
  while (const ssize_t size = checked(read(*file, block.data(), block.size()), path)) {
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  return text;
}

void write_text(const std::string& path, std::string_view text) {
  checked(write(*open_file(path, O_WRONLY), text.data(), text.size()), path);
}

void make_folder(const std::string& path) {
  if (mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) fail(path);
}

Words list_folder(const std::string& path) {
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) fail(path);
  Words names;
  while (const dirent* entry = readdir(folder)) {
    const std::string name = entry->d_name;
    if (name != "." && name != "..") names.push_back(name);
  }
  closedir(folder);
  std::ranges::sort(names);
  return names;
}

Words settings(std::string_view name) {
  static const std::string kText = read_text(kSettingsPath);
  const std::string start = std::string(name) + "=";
  Words values;
  for (std::size_t at = 0; at < kText.size(); at = kText.find('\0', at) + 1) {
    const std::string_view entry = &kText[at];
    if (entry.starts_with(start)) values.emplace_back(entry.substr(start.size()));
  }
  return values;
}

std::string setting(std::string_view name) {
  const Words values = settings(name);
  return values.empty() ? "" : values.front();
}

sockaddr_storage socket_address(const std::string& ip, std::uint16_t port) {
  sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(port)};
  if (inet_pton(AF_INET, ip.c_str(), &four.sin_addr) == 1) {
    return value_at<sockaddr_storage>(bytes_of(four), 0);
  }
  sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  if (inet_pton(AF_INET6, ip.c_str(), &six.sin6_addr) == 1) {
    return value_at<sockaddr_storage>(bytes_of(six), 0);
  }
  throw std::runtime_error("'" + ip + "' is not an IP address");
}

}  // namespace qedsim::uml::guest

// System calls for the guest's tools. Each failure throws an exception that names the cause.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "sim/programs/descriptor.h"

namespace qedsim::uml::guest {

using programs::Descriptor;
using Words = std::vector<std::string>;

/// Throws with the cause that `errno` gives.
[[noreturn]] void fail(const std::string& what);

/// Returns the result of a system call, unless it is negative.
template <class Result>
Result checked(Result result, const std::string& what) {
  if (result < 0) fail(what);
  return result;
}

Descriptor open_file(const std::string& path, int flags);
std::string read_text(const std::string& path);
void write_text(const std::string& path, std::string_view text);
/// Makes the folder, unless it exists.
void make_folder(const std::string& path);
/// The names in a folder, sorted.
Words list_folder(const std::string& path);

/// The values of all the settings of that name.
Words settings(std::string_view name);
/// The value of the one setting of that name, or an empty string.
std::string setting(std::string_view name);

/// An IPv4 or IPv6 address, with a port.
sockaddr_storage socket_address(const std::string& ip, std::uint16_t port);

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Bytes that lie beyond the end read as zeros.
template <class T>
T value_at(std::string_view bytes, std::size_t offset) {
  T value{};
  if (offset < bytes.size()) bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

}  // namespace qedsim::uml::guest

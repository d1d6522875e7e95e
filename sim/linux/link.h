// The unix sockets between qedsim and a guest's kernel. The kernel is User-Mode Linux (UML): a
// process of the real machine.
#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>

#include "hal/base/layout.h"
#include "sim/programs/descriptor.h"

namespace qedsim::uml {

using programs::Descriptor;

/// Ends a guest, and gives its workload a status.
class GuestFailure : public std::runtime_error {
 public:
  GuestFailure(std::string status, const std::string& cause)
      : std::runtime_error(cause), status_(std::move(status)) {}

  [[nodiscard]] const std::string& status() const { return status_; }

 private:
  std::string status_;
};

/// The kernel has sent something that its protocols do not allow.
[[noreturn]] void refuse_message(const std::string& what);

/// Thrown when the kernel has closed a socket, as it does by ending.
struct LinkClosed : std::exception {};

/// Blocks in real time until the descriptor is readable. It throws if the guest ends or hangs.
using AwaitReadable = std::function<void(int)>;

/// A stream to the kernel.
class Link {
 public:
  /// Makes a socket of that name, to which the kernel will connect.
  Link(const std::filesystem::path& folder, const std::string& name);
  explicit Link(Descriptor connected) : socket_(std::move(connected)), is_connected_(true) {}

  /// It becomes readable when the kernel has connected, and then when it has sent something.
  [[nodiscard]] int descriptor() const { return *socket_; }
  [[nodiscard]] bool is_connected() const { return is_connected_; }
  void accept();

  /// Fills `bytes`, and returns the descriptor that came with them, if any.
  Descriptor receive(ByteSpan bytes) const;
  void send(ByteView bytes, int attached_descriptor = -1) const;

 private:
  Descriptor socket_;
  bool is_connected_ = false;
};

}  // namespace qedsim::uml

// Blocking TCP sockets for a host's software. Any number of threads may use one socket, and closing
// it ends their calls. What the network does is a Status; a misuse throws a verbs::Error.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "hal/base/units.h"
#include "hal/wire/net/address.h"

namespace qedsim::sockets {

class Stack;
struct Endpoint;
struct ListenQueue;

struct Address {
  wire::Gid ip;
  u16 port;

  auto operator<=>(const Address&) const = default;
};

enum class Status : u8 {
  kOk,
  kEndOfStream,  ///< The peer has shut down, and all that it sent has been read.
  kTimeout,      ///< The call's deadline has come. The socket is still good.
  kHalted,       ///< The run is over.
  kClosed,       ///< By this end, or never connected. For a write, `shutdown` is enough.
  kUnreachable,  ///< Nobody answers ARP or neighbour discovery.
  kRefused,
  kReset,
  kRetryExceeded,  ///< TCP has given up on a silent peer.
};

struct Transfer {
  Status status;
  std::size_t bytes;  ///< Those that were moved, whatever the status.
};

struct Options {
  /// Offer SMC-R in the SYN; for a listener, answer that offer.
  bool smc_r = false;
  /// In place of the host's `tcp.send_buffer` and `tcp.receive_window`.
  std::optional<u32> send_buffer;
  std::optional<u32> receive_window;
};

class Socket {
 public:
  /// Starts the stack, and so may block.
  explicit Socket(Stack& stack, const Options& options = {});
  Socket(Socket&&) noexcept = default;
  Socket& operator=(Socket&& other) noexcept;
  ~Socket() { close(); }

  /// Once only. Unless it gives kOk, the socket is closed.
  Status connect(const Address& peer, Time deadline = kForever);

  // With a deadline that has passed, these four do what they can without waiting for the peer.
  /// Waits for at least one byte.
  Transfer read(ByteSpan out, Time deadline = kForever);
  /// Waits until `out` is full.
  Transfer read_all(ByteSpan out, Time deadline = kForever);
  /// Waits until `out` can be filled, but leaves the bytes to be read. It must fit the window.
  Transfer peek(ByteSpan out, Time deadline = kForever);
  /// Waits until all is in the send buffer.
  Transfer write(ByteView bytes, Time deadline = kForever);
  /// Waits until the peer has acknowledged all that was written.
  Status flush(Time deadline = kForever);

  // These three do not block.
  /// Sends a FIN after what was written. Reading can go on.
  void shutdown();
  /// What was written is still delivered. Data that is unread, or comes later, draws a reset.
  void close();
  /// Closes with a reset.
  void abort();

  [[nodiscard]] std::size_t readable() const;
  /// What a read would give once nothing is readable; kOk if it would wait.
  [[nodiscard]] Status status() const;
  /// For a thread that sleeps elsewhere. `notice` is called, as from an interrupt, whenever a call
  /// may have ceased to block. It must not block. Closing removes it.
  void on_change(std::function<void()> notice);

  // Known once it is connected.
  [[nodiscard]] Address local() const;
  [[nodiscard]] Address peer() const;
  /// Both SYNs had the option.
  [[nodiscard]] bool agreed_on_smc_r() const;

 private:
  friend class Listener;
  explicit Socket(std::shared_ptr<Endpoint> endpoint) : endpoint_(std::move(endpoint)) {}
  Transfer read_between(std::size_t least, ByteSpan out, Time deadline);

  std::shared_ptr<Endpoint> endpoint_;
};

class Listener {
 public:
  /// Starts the stack, and so may block. Port 0 takes any that is free. A SYN that finds `backlog`
  /// connections not yet accepted is dropped, so that its sender tries again.
  Listener(Stack& stack, u16 port, const Options& options = {}, u32 backlog = 1024);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { close(); }

  /// Empty at the deadline, once it is closed, and at the end of the run.
  std::optional<Socket> accept(Time deadline = kForever);
  /// Resets the connections that were not accepted.
  void close();
  [[nodiscard]] u16 port() const;

 private:
  std::shared_ptr<ListenQueue> queue_;
};

}  // namespace qedsim::sockets

// Blocking stream sockets over SMC-R, which fall back to TCP if the peer declines or lacks SMC-R.
// One thread may read a socket while another writes it, and closing it ends their calls.
#pragma once

#include "sim/drivers/smc/node.h"
#include "sim/drivers/smc/status.h"

namespace qedsim::smc {

struct Session;

class Socket {
 public:
  /// Starts the host's TCP, and so may block, or throw a verbs::Error.
  explicit Socket(Node& node, const Options& options = {});
  Socket(Socket&&) noexcept = default;
  Socket& operator=(Socket&&) = delete;
  ~Socket() { close(); }

  /// A socket can connect only once. In a first contact, the call returns only after the attempt to
  /// add a second link.
  Status connect(const sockets::Address& peer);

  /// Waits for at least one byte. A read stops at the end of urgent data.
  Transfer read(ByteSpan out);
  /// Waits until `out` is full.
  Transfer read_all(ByteSpan out);
  /// Waits until all the bytes are in the send buffer.
  Transfer write(ByteView bytes) { return write(bytes, false); }
  /// Writes urgent data. The peer is notified even if it has no room for the bytes, and later
  /// writes wait until it has read them. After a fallback to TCP they are ordinary data.
  Transfer write_urgent(ByteView bytes) { return write(bytes, true); }

  // The remaining calls do not block.
  /// True from the peer's first notification of urgent data until its last byte has been read.
  [[nodiscard]] bool has_urgent_data() const;
  /// The peer gets end-of-stream after the data already written. The socket can still be read.
  void shutdown();
  /// Data already written is still delivered. Unread data, or data that arrives later, causes a
  /// reset.
  void close() { end(false); }
  /// Closes with a reset.
  void abort() { end(true); }

  /// Returns a name such as `peer_no_smc` if the socket fell back to TCP, or else an empty string.
  [[nodiscard]] const std::string& fallback_reason() const;
  /// Returns how many times the connection has been moved off a lost link.
  [[nodiscard]] u32 failovers() const;

 private:
  friend class Listener;
  explicit Socket(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  Transfer write(ByteView bytes, bool is_urgent);
  void end(bool aborts);

  std::shared_ptr<Session> session_;
};

/// Runs each handshake on its own thread. `accept` returns only sockets whose handshake succeeded.
class Listener {
 public:
  /// Starts the host's TCP, and so may block. Throws a verbs::Error if the port is in use.
  Listener(Node& node, u16 port, const Options& options = {});
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { close(); }

  /// Blocks for a connection. Returns nothing once the listener is closed, and at the end of the
  /// run.
  std::optional<Socket> accept();
  /// Resets the connections that were not accepted.
  void close();

 private:
  struct Queue;

  static void run_handshake(const std::shared_ptr<Queue>& queue,
                            const std::shared_ptr<Session>& session);

  std::shared_ptr<Queue> queue_;
};

}  // namespace qedsim::smc

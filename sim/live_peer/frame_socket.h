#pragma once

#include <poll.h>

#include <string>
#include <vector>

#include "hal/wire/net/ethernet.h"

namespace qedsim::sim {

/// A unix stream socket of the real machine that carries Ethernet frames as QEMU's `-netdev stream`
/// does: each after its length in four bytes, big-endian. Once it is connected, no call blocks.
class FrameSocket {
 public:
  /// Throws an InputError that names the cause.
  explicit FrameSocket(const std::string& path);
  FrameSocket(const FrameSocket&) = delete;
  FrameSocket& operator=(const FrameSocket&) = delete;
  ~FrameSocket();

  /// Why nothing more will come; empty until then.
  [[nodiscard]] const std::string& ending() const { return ending_; }

  /// False if the frame is lost, because the peer has left too much unread.
  bool send(ByteView frame);
  /// Writes what the peer had no room for before.
  void flush();
  /// The frames that have become whole since the last call.
  std::vector<wire::Frame> receive();

  /// What to wait for before `flush`, and with `for_input` before `receive`.
  [[nodiscard]] pollfd interest(bool for_input) const;

 private:
  std::vector<wire::Frame> take_whole_frames();

  int descriptor_;
  std::vector<u8> unsent_;
  std::vector<u8> unparsed_;
  std::string ending_;
};

}  // namespace qedsim::sim

// Unreliable datagram (UD) QPs. The device only carries their frames, over LL2 (its queues of raw
// Ethernet frames). The driver builds and checks the headers, copies the payload, and generates the
// completions.
#pragma once

#include <deque>

#include "sim/drivers/verbs/work.h"

namespace qedsim::verbs {

/// The network path to a remote port, for UD sends.
class AddressHandle {
 public:
  AddressHandle(ProtectionDomain& domain, const PortAddress& peer, u8 traffic_class = 0);

  [[nodiscard]] const wire::Path& path() const { return path_; }
  [[nodiscard]] u16 domain() const { return domain_; }

 private:
  wire::Path path_;
  u16 domain_;
};

struct DatagramOptions {
  u32 send_depth = 16;
  u32 receive_depth = 16;
  u32 first_psn = 0;
  u32 queue_key = 0x11111111;
  /// True for QP1, whose Q_Key is fixed. A device has at most one QP1.
  bool is_gsi = false;
};

class DatagramQp final : public AnyQp {
 public:
  /// Each receive buffer begins with this many bytes for the GRH. An IPv4 header goes in the second
  /// half of them.
  static constexpr u32 kGrhBytes = 40;

  enum class State : u8 { kReadyToSend, kSendError, kError };

  DatagramQp(ProtectionDomain& domain, CompletionQueue& send_cq, CompletionQueue& receive_cq,
             const DatagramOptions& options = {});
  ~DatagramQp() override;

  [[nodiscard]] Endpoint endpoint() const override {
    return {device_.address(), number_, options_.first_psn};
  }
  /// Sets the default destination of sends to `peer`, with this QP's own Q_Key.
  void connect(const Endpoint& peer, const ConnectOptions& options) override;

  /// A failed send moves the QP to `kSendError`, in which further sends are flushed.
  void post_send(const SendWork& work) override;
  void post_receive(u64 id, std::span<const hsi::Sge> sges) override;

  [[nodiscard]] State state() const { return state_; }
  /// Moves the QP from `kSendError` back to `kReadyToSend`.
  void ready_to_send();
  /// Moves the QP to `kError`, which flushes both queues.
  void disconnect();

 private:
  friend class Device;

  struct Send {
    Completion completion;
    bool signalled;
    bool is_in_flight;
  };
  struct Receive {
    u64 id;
    hsi::SgeList sges;
  };

  /// Builds and sends the packet, and returns the name of its completion status.
  std::string_view transmit(const SendWork& work, const Destination& destination);
  void retire_sends();
  void take(const wire::LinkLayer& link, const wire::NetworkLayer& network,
            const wire::RocePacket& packet);
  std::string_view scatter(const hsi::SgeList& sges, ByteView bytes);

  ProtectionDomain& domain_;
  Device& device_;
  CompletionQueue& send_cq_;
  CompletionQueue& receive_cq_;
  DatagramOptions options_;
  FramePort& port_;
  u32 number_ = hsi::kGsiQp;
  u32 psn_;
  State state_ = State::kReadyToSend;
  std::optional<AddressHandle> peer_address_;
  std::optional<Destination> peer_;
  std::deque<Send> sends_;
  std::deque<Receive> receives_;
  /// Send callbacks hold a weak pointer to this, because a frame may be in flight after the QP is
  /// destroyed.
  std::shared_ptr<DatagramQp*> self_ = std::make_shared<DatagramQp*>(this);
};

}  // namespace qedsim::verbs

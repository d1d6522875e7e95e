#pragma once

#include "sim/drivers/smc/connection.h"
#include "sim/drivers/smc/status.h"
#include "sim/drivers/verbs/memory_region.h"
#include "sim/drivers/verbs/queue_pair.h"

namespace qedsim::smc {

/// One SMC-R link: an RC QP in its own protection domain, and a thread that polls its CQ. Calls
/// throw a verbs::Error if the device refuses an operation.
class Link : public std::enable_shared_from_this<Link> {
 public:
  struct Arrival {
    wire::smc::LinkMessage bytes;
    u32 length;
    Time time;

    [[nodiscard]] ByteView view() const { return ByteView(bytes).first(length); }
  };

  Link(verbs::Device& device, const Options& options, u32 first_psn);

  /// Starts the polling thread. It calls `notice`, which must not block, after each batch of
  /// completions.
  void start(std::function<void()> notice);
  /// Moves the QP to the error state, and collects its remaining completions.
  void stop();

  [[nodiscard]] LinkEnd end() const;
  void connect(const LinkEnd& peer);

  RemoteKey expose(const std::shared_ptr<Buffers>& buffers);
  void withdraw(RmbId rmb) { exposed_.erase(rmb); }

  void send(const wire::smc::Llc& message);
  [[nodiscard]] bool has_room_to_transmit() const { return outstanding_ < kDataDepth; }
  /// Posts the RDMA WRITEs and the CDC message with one doorbell. `target` is the peer's RMB
  /// element.
  void transmit(const std::shared_ptr<Connection>& connection,
                const Stream::Transmission& transmission, const RemoteKey& target);

  [[nodiscard]] bool has_failed() const { return has_failed_; }
  [[nodiscard]] bool is_drained() const { return posted_.empty() && completed.empty(); }

  std::deque<Arrival> arrivals;
  /// Holds one entry, the connection, for each completed transmission.
  std::deque<std::shared_ptr<Connection>> completed;

 private:
  static constexpr u32 kReceiveDepth = 128;
  static constexpr u32 kSendDepth = 128;
  /// The rest of the send queue is kept for LLC messages.
  static constexpr u32 kDataDepth = 96;

  /// One SEND, with the unsignalled WRITEs before it.
  struct Posted {
    u32 requests;
    std::shared_ptr<Connection> connection;  ///< Null for an LLC message.
  };

  struct Exposed {
    Exposed(verbs::ProtectionDomain& domain, std::shared_ptr<Buffers> exposed)
        : buffers(std::move(exposed)), region(domain, *buffers->rmb, {.remote_write = true}) {}

    std::shared_ptr<Buffers> buffers;
    verbs::MemoryRegion region;
  };

  void take(const verbs::Completion& completion);
  void post_receive(u64 slot);
  void post_message(const wire::smc::LinkMessage& bytes, Posted posted);

  verbs::Device& device_;
  Options options_;
  bool is_polling_ = false;
  bool is_stopping_ = false;
  bool has_failed_ = false;
  platform::WaitQueue stopped_;
  u32 outstanding_ = 0;

  // Members are destroyed in reverse order: first the QP, then the keys, then their memory.
  std::deque<Posted> posted_;
  std::unique_ptr<platform::DmaMemory> receive_memory_;
  verbs::UserContext user_{device_};
  verbs::ProtectionDomain domain_{user_};
  std::map<RmbId, Exposed> exposed_;
  verbs::CompletionQueue cq_{user_, kSendDepth + kReceiveDepth};
  verbs::QueuePair qp_;
};

}  // namespace qedsim::smc

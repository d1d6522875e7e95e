// One RPC-over-RDMA connection, on the client or the server. One thread does all its work.
// Operations never block for the peer, and their completion callbacks run inside `wait`.
#pragma once

#include <deque>

#include "sim/drivers/rpc/buffer_pool.h"
#include "sim/drivers/rpc/node.h"
#include "sim/drivers/rpc/settings.h"
#include "sim/drivers/verbs/memory_region.h"

namespace qedsim::rpc {

class Channel {
 public:
  /// A completion callback. It is never called once the connection has failed.
  using Callback = std::function<void()>;

  struct Arrival {
    std::vector<u8> bytes;
    std::optional<u32> invalidated;
  };

  /// Memory that is registered for the peer to read or write.
  struct Exposure {
    Buffer memory;
    std::vector<verbs::FastRegion*> regions;
  };

  Channel(Node& node, verbs::ProtectionDomain& domain, const Settings& settings);

  void connect(const cm::SocketAddress& server);
  void accept(cm::Event request);
  /// Blocks until the peer has acknowledged the disconnect, or until the deadline.
  void disconnect(Time deadline);

  /// Blocks until there is a completion, a CM event or a call of `wake`, or until the deadline.
  void wait(Time deadline = kForever);
  void wake() { cq_.cancel_wait(); }
  /// Returns the oldest received message, and reposts its receive buffer.
  std::optional<Arrival> take();

  void send(const RdmaHeader& header, ByteView payload, std::optional<u32> invalidate = {},
            Callback then = {});
  /// Posts RDMA WRITEs from `bytes`. A later `send` arrives after them.
  void write(ByteView bytes, std::span<const Move> moves);
  /// Reassembles a message, with RDMA READs if necessary, and passes it to `then`. The bytes are
  /// valid only during that callback.
  void fetch(const Assembly& assembly, std::function<void(ByteView)> then);

  /// Registers each segment of the offer, and writes its handle and its address into the header.
  Exposure expose(Offer& offer, const xdr::Stream& message);
  /// Invalidates the exposure's keys, except one that the peer has already invalidated. When `then`
  /// runs, the peer can no longer change the memory.
  void invalidate_keys(const Exposure& exposure, std::optional<u32> invalidated, Callback then);

  [[nodiscard]] bool is_established() const { return terms_.has_value(); }
  /// Returns why the connection has ended, or an empty string if it has not.
  [[nodiscard]] std::string_view failure() const { return failure_; }
  [[nodiscard]] bool is_idle() const { return posted_.empty(); }
  [[nodiscard]] const Terms& terms() const { return *terms_; }
  [[nodiscard]] const cm::SocketAddress& peer() const { return id_->peer(); }

 private:
  static constexpr u32 kSendDepth = 128;

  struct Request {
    std::function<void()> post;
    Callback then;
    Buffer memory;
  };

  void agree(ByteView private_data);
  [[nodiscard]] Bytes<8> private_data() const;
  void on_event(const cm::Event& event);
  void on_completion(const verbs::Completion& completion);
  void fail(std::string_view cause);

  void post_receive(u64 slot);
  void enqueue(Request request);
  void post_backlog();
  void move(verbs::Opcode opcode, const Buffer& memory, const Move& move, Callback then);
  verbs::FastRegion& lend_region();

  Node& node_;
  verbs::ProtectionDomain& domain_;
  const Settings& settings_;
  u32 receives_;
  std::optional<Terms> terms_;
  std::string_view failure_;

  // Members are destroyed in reverse order: first the QP, then the keys, then their memory.
  std::unique_ptr<platform::DmaMemory> receive_memory_;
  /// These buffers are contiguous on the bus, for use with the reserved lkey.
  BufferPool local_;
  BufferPool exposed_;
  std::deque<verbs::FastRegion> regions_;
  std::vector<verbs::FastRegion*> spare_regions_;
  std::deque<Request> posted_;
  std::deque<Request> backlog_;  ///< Requests that wait for room in the send queue.
  std::deque<verbs::Completion> inbox_;
  verbs::CompletionQueue cq_;
  verbs::QueuePair qp_;
  cm::EventChannel events_;
  std::unique_ptr<cm::Id> id_;
};

}  // namespace qedsim::rpc

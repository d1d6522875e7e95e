#pragma once

#include <set>

#include "firmware/ecore/ll2_connection.h"
#include "hal/hsi/iwarp.h"

namespace qedsim::ecore {

/// ecore's side of iWARP connections: the listeners, the SYNs that LL2 brings them, MPA's
/// handshake, and the events that users get. Only `start`, `stop` and `connect` block.
///
/// Users know a listener or an endpoint by a number that is never used twice, so a stale handle is
/// simply refused. iwarp_endpoints.cpp has their calls, and iwarp_events.cpp the device's events.
class IwarpEndpoints {
 public:
  /// The LL2 handle that it keeps.
  static constexpr u8 kSynQueue = hsi::kLl2Queues - 1;

  /// The MTU and `slow_path` must outlive it.
  IwarpEndpoints(const platform::Host& host, SlowPathQueue& slow_path,
                 const ecore_rdma_start_in_params& params, const u16& ethernet_mtu);
  static bool is_sound(const ecore_rdma_start_in_params& start);

  Status start();
  Status stop() { return syn_queue_.terminate(slow_path_); }
  [[nodiscard]] platform::Memory& memory() const { return host_.memory; }
  [[nodiscard]] std::vector<u32> listeners() const;

  Status connect(const ecore_iwarp_connect_in& in, u32& endpoint);
  Status listen(const ecore_iwarp_listen_in& in, u32& listener);
  Status stop_listening(u32 listener);
  Status accept(u32 number, const ecore_iwarp_accept_in& in);
  Status reject(u32 number, const ecore_iwarp_reject_in& in);
  Status send_rtr(u32 number);
  Status abort(u32 number);

  /// The QP's connection may not yet be joined to it on the device, and so outlive it.
  void abort_handshake_of(const ecore_rdma_qp& qp);
  /// Gives the last event of the QP's connection now, if that has yet to come.
  void disown(const ecore_rdma_qp& qp);
  void on_event(hsi::StreamEvent event, u32 number, hsi::StreamCause cause);

 private:
  /// Connections that no user has accepted or rejected yet, over all listeners.
  static constexpr u32 kSpareEndpoints = 256;
  static constexpr u16 kSynBuffers = 256;

  using Tuple = std::tuple<wire::Gid, wire::Gid, u16, u16>;

  struct Listener {
    ecore_iwarp_listen_in settings;
    u32 waiting = 0;
  };

  struct Endpoint {
    enum class State : u8 {
      kAwaitingFrame,
      kAwaitingUser,  ///< For `accept` or `reject`, or on the active side for `send_rtr`.
      kStarting,
      kFailing,
      kEstablished,
    };

    u32 number;
    bool is_active;
    wire::TcpPath path;
    iwarp_event_handler handler;  ///< Null if nobody is to hear of it any more.
    void* context;
    State state = State::kAwaitingFrame;
    u32 listener = 0;  ///< While it counts against that one's backlog.
    ecore_rdma_qp* qp = nullptr;
    /// A failure is only told of once the user knows of the connection.
    bool is_known = false;
    std::optional<Status> failure;

    wire::MpaOffer offer;
    std::vector<u8> private_data;  ///< For the request.
    std::unique_ptr<platform::DmaMemory> frame_buffer;
    wire::MpaFrame peer_frame;
    wire::MpaTerms terms{};
  };

  Endpoint* find(u32 number);
  Endpoint& add(const wire::TcpPath& path, bool is_active, iwarp_event_handler handler,
                void* context);
  std::vector<u8> tcp_offload_data(const Endpoint& endpoint, u16 mss, ByteView syn) const;
  void offload_mpa(Endpoint& endpoint, hsi::RamrodId id, hsi::MpaOffloadData::Then then,
                   const std::optional<wire::MpaFrame>& frame);
  void give_up(Endpoint& endpoint, Status status);
  void abort_on_device(u32 number, u32 attempts);
  /// Ends an endpoint that the device may still have.
  void orphan(u32 number);
  void leave_backlog(Endpoint& endpoint);
  static bool is_free(const ecore_rdma_qp& qp);
  static Tuple tuple_of(const wire::TcpPath& path);

  void on_syn(u64 buffer, u16 length);
  void post_syn_buffer(u64 buffer);
  std::optional<u32> listener_for(const wire::TcpPath& outward) const;
  void on_request(Endpoint& endpoint);
  void on_reply(Endpoint& endpoint);
  void on_exception(Endpoint& endpoint, hsi::StreamCause cause);
  void finish(u32 number, hsi::StreamCause cause);
  static void tell(const Endpoint& endpoint, ecore_iwarp_event_type type, Status status);

  platform::Host host_;
  SlowPathQueue& slow_path_;
  ecore_iwarp_params params_;
  wire::MacAddress mac_;
  const u16& ethernet_mtu_;
  std::unique_ptr<platform::DmaMemory> syn_buffers_;
  Ll2Connection syn_queue_;

  u32 last_number_ = 0;
  std::map<u32, Listener> listeners_;
  std::map<u32, Endpoint> endpoints_;
  /// Of endpoints that have ended here before the device has said so, and which it may yet write.
  std::map<u32, std::unique_ptr<platform::DmaMemory>> orphaned_frame_buffers_;
  std::set<Tuple> tuples_;
  u32 waiting_ = 0;
};

/// A number as the opaque pointer of the API, and back. A pointer that is no number gives 0.
inline void* handle_of(u64 number) { return std::bit_cast<void*>(std::uintptr_t{number}); }
inline u32 number_in(const void* handle) {
  const auto number = std::bit_cast<std::uintptr_t>(handle);
  return number <= ~u32{0} ? static_cast<u32>(number) : 0;
}

}  // namespace qedsim::ecore

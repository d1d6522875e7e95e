#pragma once

#include <set>

#include "firmware/ecore/ll2_connection.h"
#include "hal/hsi/iwarp.h"

namespace qedsim::ecore {

/// ecore's side of iWARP connections: the listeners, the SYNs that arrive for them over LL2, the
/// private data of the MPA handshake, and the events for users. An endpoint is ecore's state for
/// one connection. Only `start`, `stop` and `connect` block.
///
/// The handle of a listener or an endpoint is a number that is never reused, so a stale handle is
/// simply refused. iwarp_endpoints.cpp implements the API's calls, and iwarp_events.cpp handles the
/// device's events.
class IwarpEndpoints {
 public:
  /// The LL2 handle that is reserved for receiving SYNs.
  static constexpr u8 kSynQueue = hsi::kLl2Queues - 1;

  /// `ethernet_mtu` and `slow_path` must outlive this object.
  IwarpEndpoints(const platform::Host& host, SlowPathQueue& slow_path,
                 const ecore_rdma_start_in_params& params, const u16& ethernet_mtu);
  static bool are_valid_params(const ecore_rdma_start_in_params& start);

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

  /// Aborts the QP's connection if its handshake is still in progress. The device may not have
  /// attached that connection to the QP yet, so it would otherwise outlive the QP.
  void abort_handshake_of(const ecore_rdma_qp& qp);
  /// Delivers the last event of the QP's connection now, unless it has been delivered already.
  void finish_connection_of(const ecore_rdma_qp& qp);
  /// Takes an event whose data is the handle of a connection.
  void on_event(hsi::IwarpEvent event, hsi::IwarpCode code, u32 number);

 private:
  /// The most connections, over all listeners, that may be waiting for accept or reject.
  static constexpr u32 kMaxPendingEndpoints = 256;
  static constexpr u16 kSynBuffers = 256;

  /// A connection's own cid is this plus its number, which is above the cid of every QP and queue.
  /// So no cid is used twice, and a late ramrod cannot reach another connection.
  static constexpr u32 kTcpCidBase = 0x20000;

  // The parts of an endpoint's buffer. The incoming part has room for the IRD and ORD that the
  // firmware adds to a reply without them.
  static constexpr u16 kIncomingBytes = wire::kMaxMpaPrivateData + kSizeOf<wire::MpaDepths>;
  static constexpr u32 kOutgoingOffset = kIncomingBytes + 4;
  static constexpr u32 kOutputOffset = kOutgoingOffset + wire::kMaxMpaPrivateData;
  static constexpr u32 kBufferBytes = kOutputOffset + kSizeOf<hsi::ConnectionOutput>;

  using Tuple = std::tuple<wire::Gid, wire::Gid, u16, u16>;

  struct Listener {
    ecore_iwarp_listen_in settings;
    u32 waiting = 0;
  };

  struct Endpoint {
    enum class State : u8 {
      kAwaitingFrame,
      kAwaitingUser,  ///< Waits for `accept` or `reject`; on the active side, for `send_rtr`.
      kStarting,
      kFailing,
      kEstablished,
    };

    u32 number;
    bool is_active;
    wire::TcpPath path;
    iwarp_event_handler handler;  ///< Null if no more events are to be delivered.
    void* context;
    State state = State::kAwaitingFrame;
    /// The cid that names the connection, once all ramrods posted so far have succeeded.
    u32 cid = kTcpCidBase + number;
    u32 listener = 0;  ///< The listener whose backlog this endpoint counts against, or 0.
    ecore_rdma_qp* qp = nullptr;
    /// Whether the user has a handle for the connection. A failure is reported only if so.
    bool is_known_to_user = false;
    std::optional<Status> failure;

    wire::MpaOffer offer;
    std::vector<u8> private_data;  ///< Sent in the MPA request.
    std::unique_ptr<platform::DmaMemory> buffer;
    wire::MpaFrame peer_frame;  ///< As much of it as the incoming buffer shows.
    wire::MpaTerms terms{};
  };

  Endpoint* find(u32 number);
  Endpoint& add(const wire::TcpPath& path, bool is_active, iwarp_event_handler handler,
                void* context);
  [[nodiscard]] u32 receive_window() const;
  static hsi::ConnectionReports reports_of(const Endpoint& endpoint);
  [[nodiscard]] hsi::TcpOffloadData tcp_offload_data(const Endpoint& endpoint, u16 mss) const;
  /// Has the firmware send `frame`, of which the host supplies the IRD, ORD and private data.
  void offload_mpa(Endpoint& endpoint, const wire::MpaFrame& frame);
  void abort_connection(Endpoint& endpoint, Status status);
  void abort_on_device(u32 number, u32 cid, u32 attempts = 2);
  /// Ends an endpoint that may still exist on the device, and keeps its buffer allocated.
  void orphan(u32 number);
  void leave_backlog(Endpoint& endpoint);
  static bool can_connect(const ecore_rdma_qp& qp);
  static Tuple tuple_of(const wire::TcpPath& path);

  void on_syn(u64 buffer, u16 length);
  void post_syn_buffer(u64 buffer);
  std::optional<u32> listener_for(const wire::TcpPath& outward) const;
  static void on_request(Endpoint& endpoint);
  static void on_established(Endpoint& endpoint);
  static void on_exception(Endpoint& endpoint, hsi::IwarpCode code);
  static hsi::ConnectionOutput output_of(const Endpoint& endpoint);
  static void read_peer_frame(Endpoint& endpoint);
  void finish(u32 number, hsi::IwarpCode code = hsi::IwarpCode::kMpaLocalError);
  static void notify_user(const Endpoint& endpoint, ecore_iwarp_event_type type, Status status);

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
  /// The buffers of endpoints that ended on the host before the device reported their end.
  /// The device may still write to them.
  std::map<u32, std::unique_ptr<platform::DmaMemory>> orphaned_buffers_;
  std::set<Tuple> tuples_;
  u32 waiting_ = 0;
};

/// `handle_of` turns a number into the API's opaque pointer, and `number_in` turns it back. A
/// pointer whose value does not fit in 32 bits gives 0.
inline void* handle_of(u64 number) { return std::bit_cast<void*>(std::uintptr_t{number}); }
inline u32 number_in(const void* handle) {
  const auto number = std::bit_cast<std::uintptr_t>(handle);
  return number <= ~u32{0} ? static_cast<u32>(number) : 0;
}

}  // namespace qedsim::ecore

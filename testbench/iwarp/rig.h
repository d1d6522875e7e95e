// Two iWARP hosts, whose users call ecore's connection functions themselves.
#pragma once

#include <fmt/format.h>

#include "firmware/ecore/gid.h"
#include "testbench/iwarp/peers.h"
#include "testbench/roce/lab.h"

namespace qedsim::sim {

using wire::RdmapOpcode;

inline constexpr u16 kListenPort = 7471;

/// In the order of the vendor's numbers.
inline constexpr auto kEventNames = std::to_array<std::string_view>(
    {"mpa_request", "passive_complete", "active_complete", "disconnect", "close", "irq_full",
     "rq_empty", "llp_timeout", "remote_protection_error", "cq_overflow", "qp_catastrophic",
     "active_mpa_reply", "local_access_error", "remote_operation_error", "terminate_received"});

/// What one end brings to the handshake.
struct Wishes {
  u8 ord = 8;
  u8 ird = 8;
  std::string private_data;
};

/// A party with one QP, which notes ecore's events.
class Station : public Party {
 public:
  explicit Station(Host& machine, const verbs::QpOptions& options = {})
      : Party(machine), answers_arp_(machine.cm()) {
    add_qp(options);
  }
  Station(const Station&) = delete;
  Station& operator=(const Station&) = delete;
  ~Station() {
    stop_listening();
    qps.clear();  // Their last events need the log.
  }

  void* hwfn() { return host.device().hwfn(); }

  ecore::Status listen(u32 backlog = 16, u16 vlan = 0) {
    ecore_iwarp_listen_in in{.event_cb = note,
                             .cb_context = this,
                             .max_backlog = backlog,
                             .port = kListenPort,
                             .vlan = vlan};
    ecore_iwarp_listen_out out{listener_};
    const ecore::Status status = ecore_iwarp_create_listen(hwfn(), &in, &out);
    listener_ = out.handle;
    return status;
  }
  ecore::Status stop_listening() {
    return ecore_iwarp_destroy_listen(hwfn(), std::exchange(listener_, nullptr));
  }

  ecore::Status connect(const Host& peer, const Wishes& wishes = {}, u16 mss = 0) {
    ecore_iwarp_connect_in in{.event_cb = note,
                              .cb_context = this,
                              .qp = qp().prepare_for_mpa({}),
                              .cm_info = {.remote_port = kListenPort,
                                          .private_data = wishes.private_data.data(),
                                          .private_data_len = length_of(wishes.private_data),
                                          .ord = wishes.ord,
                                          .ird = wishes.ird},
                              .mss = mss};
    in.cm_info.remote_ip[0] = ecore::from_wire(peer.spec().address.gid, true).dwords[0];
    in.cm_info.local_ip[0] = ecore::from_wire(host.spec().address.gid, true).dwords[0];
    std::ranges::copy(peer.spec().address.mac, std::begin(in.remote_mac_addr));
    ecore_iwarp_connect_out out{endpoint};
    const ecore::Status status = ecore_iwarp_connect(hwfn(), &in, &out);
    endpoint = out.ep_context;
    return status;
  }
  ecore::Status accept(const Wishes& wishes = {}) {
    ecore_iwarp_accept_in in{endpoint,
                             this,
                             qp().prepare_for_mpa({}),
                             wishes.private_data.data(),
                             length_of(wishes.private_data),
                             wishes.ord,
                             wishes.ird};
    return ecore_iwarp_accept(hwfn(), &in);
  }
  ecore::Status reject(const std::string& reason = "") {
    ecore_iwarp_reject_in in{endpoint, this, reason.data(), length_of(reason)};
    return ecore_iwarp_reject(hwfn(), &in);
  }
  ecore::Status send_rtr() {
    ecore_iwarp_send_rtr_in in{endpoint};
    return ecore_iwarp_send_rtr(hwfn(), &in);
  }
  ecore::Status abort() {
    ecore_iwarp_tcp_abort_in in{endpoint};
    return ecore_iwarp_tcp_abort(hwfn(), &in);
  }

  /// The events since this was last asked, after `wait`. A failure is `EVENT:STATUS`.
  std::string heard(Time wait = 200us) {
    host.device().cpu().spend(wait);
    return fmt::format("{}", fmt::join(std::exchange(log_, {}), " "));
  }
  ecore_roce_qp_state state() { return qp().query().state; }
  ecore_rdma_stats_out_params statistics() {
    ecore_rdma_stats_out_params out{};
    EXPECT_EQ(ecore_rdma_query_stats(hwfn(), 0, &out), ECORE_SUCCESS);
    return out;
  }

  /// These two are of the last event.
  void* endpoint = nullptr;
  Wishes told;

 private:
  static u16 length_of(const std::string& text) { return static_cast<u16>(text.size()); }

  static int note(void* context, ecore_iwarp_cm_event_params* event) {
    static const std::map<int, std::string> kStatuses{{ECORE_SUCCESS, ""},
                                                      {ECORE_TIMEOUT, ":timeout"},
                                                      {ECORE_ABORTED, ":aborted"},
                                                      {ECORE_CONN_RESET, ":reset"},
                                                      {ECORE_CONN_REFUSED, ":refused"}};
    auto& self = *static_cast<Station*>(context);
    const ecore_iwarp_cm_info& info = *event->cm_info;
    const std::string_view data(static_cast<const char*>(info.private_data), info.private_data_len);
    self.log_.push_back(std::string(kEventNames.at(event->event)) + kStatuses.at(event->status));
    self.endpoint = event->ep_context;
    self.told = {info.ord, info.ird, std::string(data)};
    return 0;
  }

  cm::EventChannel answers_arp_;
  void* listener_ = nullptr;
  std::vector<std::string> log_;
};

class Iwarp : public Lab {
 public:
  Iwarp() { params->nic.protocol = Protocol::kIwarp; }

  /// `b` is listening.
  void between(const std::function<void(Station& a, Station& b)>& body) {
    on_hosts([&] { afresh(body); });
  }
  void afresh(const std::function<void(Station& a, Station& b)>& body) {
    Station a(*hosts[0]);
    Station b(*hosts[1]);
    ASSERT_EQ(b.listen(), ECORE_SUCCESS);
    body(a, b);
  }

  /// With revision 2.
  static void join(Station& a, Station& b, const Wishes& client = {}, const Wishes& server = {}) {
    EXPECT_EQ(a.connect(b.host, client), ECORE_SUCCESS);
    EXPECT_EQ(b.heard(), "mpa_request");
    EXPECT_EQ(b.accept(server), ECORE_SUCCESS);
    EXPECT_EQ(a.heard(), "active_mpa_reply");
    EXPECT_EQ(a.send_rtr(), ECORE_SUCCESS);
    EXPECT_EQ(a.heard(), "active_complete");
    EXPECT_EQ(b.heard(), "passive_complete");
  }

  /// A TCP connection from the first host's own stack to the second's listener.
  RawPeer dial() {
    sockets::Socket socket(hosts[0]->sockets());
    EXPECT_EQ(socket.connect({address_of(1).gid, kListenPort}), sockets::Status::kOk);
    return {std::move(socket), cpu};
  }
  /// The same, once `b` has accepted it.
  RawPeer accepted_by(Station& b, const Wishes& wishes = {}, const wire::MpaFrame& request = {}) {
    RawPeer peer = dial();
    peer.write(wire::build_mpa_frame(request));
    EXPECT_EQ(b.heard(), "mpa_request");
    EXPECT_EQ(b.accept(wishes), ECORE_SUCCESS);
    EXPECT_TRUE(peer.next_frame().value().is_reply);
    EXPECT_EQ(b.heard(), request.depths && request.depths->peer_to_peer ? "" : "passive_complete");
    return peer;
  }

  /// `LAYER/TYPE/CODE`, from the bytes of the next Terminate (RFC 5040, 4.8).
  static std::string terminate_to(RawPeer& peer) {
    while (const auto fpdu = peer.next_fpdu()) {
      const wire::DdpSegment segment = wire::parse_ddp(fpdu->ulpdu.bytes()).value();
      if (segment.opcode() != RdmapOpcode::kTerminate) continue;
      return fmt::format("{}/{}/{}", segment.payload[0] >> 4, segment.payload[0] & 15,
                         segment.payload[1]);
    }
    return "none";
  }

  void cut_cables() {
    for (TestCable& cable : cables) cable.tamper = [](wire::Frame&) { return 0; };
  }
  void mend_cables() {
    for (TestCable& cable : cables) cable.tamper = nullptr;
  }
};

}  // namespace qedsim::sim

// What the calls and callbacks that ecore shares with RoCE do on iWARP.
#include "testbench/iwarp/rig.h"

namespace qedsim::sim {
namespace {

using Change = ecore_rdma_modify_qp_in_params;

constexpr u32 kAllButState = 0xfffe;

TEST_F(Iwarp, ModifyQpRefusesEachFieldThatCouldHaveNoEffect) {
  const std::map<std::string, Change> changes{
      {"pkey", {.pkey = 0x8001}},
      {"atomics", {.incoming_atomic_en = true}},
      {"credits", {.e2e_flow_control_en = true}},
      {"dest_qp", {.dest_qp = 1}},
      {"mtu", {.mtu = 1024}},
      {"hop limit", {.hop_limit_ttl = 9}},
      {"flow label", {.flow_label = 1}},
      {"sgid", {.sgid = {{1}}}},
      {"dgid", {.dgid = {{1}}}},
      {"UDP port", {.udp_src_port = 1}},
      {"VLAN", {.vlan_id = 1}},
      {"rq_psn", {.rq_psn = 1}},
      {"sq_psn", {.sq_psn = 1}},
      {"IRD", {.max_rd_atomic_resp = 1}},
      {"ORD", {.max_rd_atomic_req = 1}},
      {"timeout", {.ack_timeout = 1}},
      {"retries", {.retry_cnt = 1}},
      {"RNR retries", {.rnr_retry_cnt = 1}},
      {"RNR timer", {.min_rnr_nak_timer = 1}},
      {"sqd_async", {.sqd_async = true}},
      {"remote MAC", {.remote_mac_addr = {2}}},
      {"local MAC", {.local_mac_addr = {4}, .use_local_mac = true}},
      {"mode", {.roce_mode = ROCE_V2_IPV4}}};
  between([&](Station& a, Station&) {
    for (auto [name, change] : changes) {
      change.modify_flags = kAllButState | 1;
      EXPECT_THROW(a.qp().modify(change), verbs::Error) << name;
      EXPECT_TRUE(a.qp().query().incoming_rdma_write_en) << name;
      // Without its flag a field is not read, as with the MTU that qedr always fills in.
      change.modify_flags = 0;
      EXPECT_NO_THROW(a.qp().modify(change)) << name;
    }
    a.qp().modify({.modify_flags = kAllButState | 1, .pkey = 0xffff, .hop_limit_ttl = 64});
    EXPECT_FALSE(a.qp().query().incoming_rdma_write_en);
  });
}

TEST_F(Iwarp, ConnectedQpChangesItsRightsButNotWhatTheHandshakeSettled) {
  between([&](Station& a, Station& b) {
    join(a, b);
    EXPECT_THROW(b.qp().modify({.modify_flags = kAllButState, .traffic_class_tos = 32}),
                 verbs::Error);
    EXPECT_THROW(b.qp().modify({.modify_flags = kAllButState, .max_rd_atomic_req = 7}),
                 verbs::Error);
    b.qp().modify(
        {.modify_flags = kAllButState, .incoming_rdma_read_en = true, .max_rd_atomic_req = 8});
    EXPECT_EQ(b.qp().query().max_dest_rd_atomic, 8);
    a.post(1, Opcode::kRead, a.at(0, 8), b.at(0));
    a.post(2, Opcode::kWrite, a.at(0, 8), b.at(0));
    EXPECT_EQ(a.await(2), "1:ok 2:remote_access_error");
  });
}

TEST_F(Iwarp, TerminateCannotBeAskedForAfterTheFin) {
  between([&](Station& a, Station& b) {
    join(a, b);
    a.qp().drain();
    EXPECT_THROW(a.qp().fail_sends(), verbs::Error);
  });
}

TEST_F(Iwarp, Ll2HasNoQueueForDatagrams) {
  between([&](Station& a, Station&) {
    const ecore_ll2_acquire_data settings{ECORE_LL2_TYPE_ROCE, 256, 1, 1};
    u8 handle = 0;
    EXPECT_EQ(ecore_ll2_acquire_connection(a.hwfn(), &settings, &handle), ECORE_NOTIMPL);
  });
}

/// Notes the codes that a host's affiliated callback gets, on their way to the verbs driver.
class AffiliatedTap {
 public:
  explicit AffiliatedTap(Station& station)
      : events_(ecore_rdma_query_device(station.hwfn())->events),
        drivers_(std::exchange(events_, {this, note, nullptr})) {}
  AffiliatedTap(const AffiliatedTap&) = delete;
  AffiliatedTap& operator=(const AffiliatedTap&) = delete;
  ~AffiliatedTap() { events_ = drivers_; }

  std::vector<int> codes;

 private:
  static void note(void* context, u8 code, void* handle) {
    auto& self = *static_cast<AffiliatedTap*>(context);
    self.codes.push_back(code);
    self.drivers_.affiliated_event(self.drivers_.context, code, handle);
  }

  ecore_rdma_events& events_;
  ecore_rdma_events drivers_;
};

// The numbers in these two are those of the vendor's enumeration for iWARP.
TEST_F(Iwarp, OverflowOfACqIsAffiliatedEvent9) {
  between([&](Station& a, Station& b) {
    Station cramped(a.host, {.receive_depth = 128});
    const AffiliatedTap tap(a);
    join(cramped, b);
    for (u64 id = 0; id < 128; ++id) {
      cramped.receive(id, {});
      b.post(id, Opcode::kSend, {});
      b.await(1);
    }
    EXPECT_EQ(cramped.heard(), "cq_overflow close:reset");
    EXPECT_THAT(tap.codes, testing::ElementsAre(9));
    EXPECT_EQ(cramped.cq.failure(), hsi::AsyncEvent::kCqOverflow);
  });
}

TEST_F(Iwarp, LimitAndEmptinessOfAnSrqAreAffiliatedEvents15And16) {
  between([&](Station& a, Station& b) {
    verbs::SharedReceiveQueue& srq = b.srq.emplace(b.domain, 4);
    b.qps.clear();
    b.add_qp({.srq = &srq});
    const hsi::Sge room = b.at(0, 8);
    srq.post_receive(1, {&room, 1});
    srq.arm_limit(1);
    const AffiliatedTap tap(b);
    join(a, b);
    for (const u64 id : {1, 2}) a.post(id, Opcode::kSend, a.at(0, 8));
    EXPECT_EQ(a.await(2), "1:ok 2:remote_invalid_request");
    EXPECT_EQ(b.heard(), "rq_empty close:reset");
    EXPECT_THAT(tap.codes, testing::ElementsAre(15, 16));
    EXPECT_EQ(events(srq.events()), "srq_limit srq_empty");
  });
}

}  // namespace
}  // namespace qedsim::sim

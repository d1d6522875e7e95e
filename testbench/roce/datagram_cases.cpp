// UD, QP1 and LL2.
#include "testbench/roce/lab.h"

namespace qedsim::sim {
namespace {

constexpr u32 kGrh = verbs::DatagramQp::kGrhBytes;

void send_datagram(verbs::DatagramQp& qp, u64 id, hsi::Sge data,
                   const verbs::Destination& destination) {
  qp.post_send(
      {.id = id, .local = {&data, 1}, .immediate = 0x11223344, .destination = destination});
}
void expect_datagram(verbs::DatagramQp& qp, u64 id, hsi::Sge buffer) {
  qp.post_receive(id, {&buffer, 1});
}

LAB_CASE(DatagramComesBehindItsNetworkHeaderAndNamesItsSender) {
  verbs::DatagramQp from(a.domain, a.cq, a.cq);
  verbs::DatagramQp to(b.domain, b.cq, b.cq, {.queue_key = 77});
  const verbs::AddressHandle way(a.domain, to.endpoint().port);
  expect_datagram(to, 7, b.at(0, 400));
  send_datagram(from, 1, a.at(0, 10), {&way, to.endpoint().qp_number, 78});
  send_datagram(from, 2, a.at(0, 10), {&way, to.endpoint().qp_number + 2, 77});
  send_datagram(from, 3, a.at(0, 301), {&way, to.endpoint().qp_number, 77});
  EXPECT_EQ(a.await(3), "1:ok 2:ok 3:ok");
  EXPECT_EQ(b.await(1), "7:ok");
  EXPECT_EQ(b.bytes(kGrh, 301), a.bytes(0, 301));
  EXPECT_EQ(b.bytes(32, 8), (std::vector<u8>{10, 0, 0, 1, 10, 0, 0, 2}));
  EXPECT_EQ(std::tuple(b.last.length, *b.last.immediate, b.last.sender->qp_number,
                       b.last.sender->port.mac),
            std::tuple(kGrh + 301, 0x11223344U, from.endpoint().qp_number, Lab::address_of(0).mac));
}

LAB_CASE(Qp1AnswersOverTheWireAndInLoopback) {
  verbs::DatagramQp here(a.domain, a.cq, a.cq, {.is_gsi = true});
  verbs::DatagramQp there(b.domain, b.cq, b.cq, {.is_gsi = true});
  EXPECT_THROW(verbs::DatagramQp(a.domain, a.cq, a.cq, {.is_gsi = true}), verbs::Error);
  for (const u8 host : {0, 1}) {
    const verbs::AddressHandle way(a.domain, Lab::address_of(host));
    expect_datagram(host == 0 ? here : there, 7, (host == 0 ? a : b).at(1000, kGrh + 256));
    send_datagram(here, 1, a.at(0, 256), {&way, hsi::kGsiQp, hsi::kGsiQueueKey});
    EXPECT_EQ(lab.packets_of(0).size(), host);
    EXPECT_EQ((host == 0 ? a : b).bytes(1000 + kGrh, 256), a.bytes(0, 256));
  }
}

LAB_CASE(FailedDatagramStopsSendsUntilTheQpIsReadyAgain) {
  verbs::DatagramQp qp(a.domain, a.cq, a.cq);
  const verbs::AddressHandle way(a.domain, Lab::address_of(0));
  const verbs::Destination self{&way, qp.endpoint().qp_number, 1U << 31};
  send_datagram(qp, 1, a.at(0, 4097), self);
  send_datagram(qp, 2, a.at(0, 8), self);
  EXPECT_EQ(a.await(2), "1:local_length_error 2:flushed");
  EXPECT_EQ(qp.state(), verbs::DatagramQp::State::kSendError);
  qp.ready_to_send();
  expect_datagram(qp, 7, a.at(0, kGrh + 7));
  expect_datagram(qp, 8, a.at(0, 100));
  send_datagram(qp, 3, a.at(0, 8), self);
  EXPECT_EQ(a.await(2), "3:ok 7:local_length_error");
  qp.disconnect();
  EXPECT_EQ(a.await(1), "8:flushed");
}

LAB_CASE(DatagramLongerThanItsReceiveFailsThatReceiveAlone) {
  for (const bool is_gsi : {false, true}) {
    verbs::DatagramQp from(a.domain, a.cq, a.cq, {.is_gsi = is_gsi});
    verbs::DatagramQp to(b.domain, b.cq, b.cq, {.is_gsi = is_gsi});
    const verbs::AddressHandle way(a.domain, to.endpoint().port);
    const std::vector<u8> before = b.bytes(0, 1000);
    expect_datagram(to, 7, b.at(0, kGrh + 99));
    expect_datagram(to, 8, b.at(1000, kGrh + 100));
    for (u64 id = 1; id <= 2; ++id)
      send_datagram(from, id, a.at(0, 100), {&way, to.endpoint().qp_number, 1U << 31});
    EXPECT_EQ(a.await(2), "1:ok 2:ok");
    EXPECT_EQ(b.await(2), "7:local_length_error 8:ok");
    EXPECT_EQ(b.bytes(0, 1000), before);
    EXPECT_EQ(b.bytes(1000 + kGrh, 100), a.bytes(0, 100));
    EXPECT_EQ(to.state(), verbs::DatagramQp::State::kReadyToSend);
  }
}

LAB_CASE(Ll2CarriesFramesInFragmentsWithTagAndChecksum) {
  std::vector<std::vector<u8>> heard;
  verbs::FramePort& listener = b.user.device().ethernet_port();
  const u64 listening =
      listener.listen([&](ByteView frame) { heard.emplace_back(frame.begin(), frame.end()); });

  void* hwfn = a.user.device().hwfn();
  int sent = 0;
  const ecore_ll2_acquire_data settings{
      ECORE_LL2_TYPE_ETHERNET, 64, 1, 1, {&sent, nullptr, [](void* count, void*) {
                                            ++*static_cast<int*>(count);
                                          }}};
  u8 handle = 0;
  ASSERT_EQ(ECORE(ecore_ll2_acquire_connection, hwfn, &settings, &handle), ECORE_SUCCESS);
  ASSERT_EQ(ECORE(ecore_ll2_establish_connection, hwfn, handle), ECORE_SUCCESS);
  EXPECT_EQ(ECORE(ecore_ll2_post_rx_buffer, hwfn, handle, a.memory->bus_address(2048), nullptr),
            ECORE_SUCCESS);
  EXPECT_EQ(ecore_ll2_post_rx_buffer(hwfn, handle, a.memory->bus_address(2048), nullptr),
            ECORE_BUSY);

  const ByteSpan rest = encode_into(
      a.region.bytes(),
      wire::EthernetHeader{{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, {2}, wire::EtherType::kIpv4});
  encode_into(rest, wire::Ipv4Header{.total_length = 120, .protocol = wire::kProtocolTcp});
  const ecore_ll2_tx_pkt_info packet{
      .fragments = {{a.memory->bus_address(0), 34}, {a.memory->bus_address(1000), 100}},
      .num_of_bds = 2,
      .vlan = 100,
      .enable_ip_cksum = true};
  EXPECT_EQ(ECORE(ecore_ll2_prepare_tx_packet, hwfn, handle, &packet), ECORE_SUCCESS);
  EXPECT_EQ(ecore_ll2_prepare_tx_packet(hwfn, handle, &packet), ECORE_BUSY);
  lab.settle();
  EXPECT_EQ(sent, 1);
  ASSERT_EQ(heard.size(), 1);
  const wire::LinkLayer link = wire::parse_link_layer(heard[0]).value();
  EXPECT_EQ(link.vlan.value().id, 100);
  EXPECT_TRUE(wire::parse_network_layer(link).value().checksum_ok);
  EXPECT_EQ(std::vector(heard[0].begin() + 38, heard[0].end()), a.bytes(1000, 100));

  EXPECT_EQ(ECORE(ecore_ll2_terminate_connection, hwfn, handle), ECORE_SUCCESS);
  EXPECT_EQ(ecore_ll2_prepare_tx_packet(hwfn, handle, &packet), ECORE_INVAL);
  ECORE(ecore_ll2_release_connection, hwfn, handle);
  listener.stop_listening(listening);
}

}  // namespace
}  // namespace qedsim::sim

// Ramrods that Linux 6.12's qed posted as the initiator of `linux-nvme`, recorded with
// `--log a.root_complex=debug`. The expected values are the scenario's, and what qedr and the NVMe
// host driver ask for.
#include <gtest/gtest.h>

#include "hal/hsi/ramrod_data.h"
#include "hal/hsi/roce_ramrods.h"
#include "testbench/unit/support.h"

namespace qedsim::hsi {
namespace {

struct RecordedRamrod {
  Ramrod ramrod;
  std::vector<u8> data;

  template <class Data>
  [[nodiscard]] Data as() const {
    return decode<Data>(data).value();
  }
};

/// Zeros follow the data, as they do in the driver's memory.
RecordedRamrod recorded(const char* element, const char* data) {
  RecordedRamrod made{decode<Ramrod>(hex(element)).value(), hex(data)};
  made.data.resize(256);
  return made;
}

void expect_path_from_a_to_b(const QpAttributes& attributes) {
  const wire::Path& path = attributes.path;
  EXPECT_EQ(path.mode, wire::RoceMode::kV2Ipv4);
  EXPECT_EQ(path.source_mac, (wire::MacAddress{2, 0, 0, 0, 0, 1}));
  EXPECT_EQ(path.destination_mac, (wire::MacAddress{2, 0, 0, 0, 0, 2}));
  EXPECT_EQ(path.source, wire::gid_of({10, 0, 0, 1}));
  EXPECT_EQ(path.destination, wire::gid_of({10, 0, 0, 2}));
  EXPECT_EQ(std::tuple(path.hop_limit, path.vlan, attributes.partition_key),
            std::tuple(64, 0, 0xffff));
}

TEST(RecordedRoce, PfStart) {
  const auto start =
      recorded("f0420000 01080000 24009001 00000000",
               "0070f100 00000000 0050fc00 00000000 00000000 00000000 00000000 00000000 "
               "00000000 00000000 ac000000 00030f00 02000000 0b000300 00010000 00000000 "
               "00010203 04050607 ");
  EXPECT_EQ(std::pair(start.ramrod.id(), start.ramrod.cid), std::pair(RamrodId::kPfStart, 17136U));
  const auto data = start.as<PfStartData>();
  EXPECT_EQ(
      std::tuple(data.event_ring_pbl, data.event_ring_pages, data.status_block, data.status_index),
      std::tuple(0xf17000, 0xac, 0, 0));
  EXPECT_FALSE(data.x_device_events);
}

TEST(RecordedRoce, FunctionInitHasTwoCnqsAfterTheEthernetQueues) {
  const auto init =
      recorded("00000000 01020100 bc0c9001 00000000",
               "00020000 00008e03 00000100 00000000 00000000 00000000 00000000 00000000 "
               "00000000 00000000 03000320 00000000 00a08701 00000000 00000000 00000000 "
               "04000320 00000000 00908a01 00000000 01000000 00000000 ");
  EXPECT_EQ(init.ramrod.id(), RamrodId::kFunctionInit);
  EXPECT_EQ(init.as<FunctionInitData>().cnqs, 2);
  ByteView entries = ByteView(init.data).subspan(FunctionInitData::kCnqEntries);
  for (const u16 cnq : {0, 1}) {
    CnqEntry entry{};
    ASSERT_TRUE(take(entries, entry));
    EXPECT_EQ(std::tuple(entry.status_block, entry.status_index, entry.pages, entry.queue_zone),
              std::tuple(3 + cnq, 3, 32, cnq));
  }
}

TEST(RecordedRoce, CreateCqLeavesOneEntrySpare) {
  const auto create =
      recorded("00000000 05020200 54199001 00000000",
               "00808d61 00000000 00a08d01 00000000 ff020000 06000000 00000001 00000000 ");
  EXPECT_EQ(create.ramrod.id(), RamrodId::kCreateCq);
  const auto cq = create.as<CreateCqData>();
  EXPECT_EQ(std::pair(cq.pages, cq.max_cqes), (std::pair<u16, u32>(6, 6 * 4096 / 32 - 1)));
}

TEST(RecordedRoce, RegisterMrOfAFreeFastRegion) {
  const auto create = recorded("00000000 03021300 6cef9001 00000000",
                               "80102000 00000000 01000000 00000000 01000000 00000000 ");
  EXPECT_EQ(create.ramrod.id(), RamrodId::kRegisterMr);
  const RegionData region = create.as<RegisterMrData>().region().value();
  EXPECT_EQ(std::tuple(region.kind, region.key, region.pd, region.length),
            std::tuple(KeyKind::kFastRegion, 0x100, 1, 0));
  EXPECT_TRUE(region.access.local_read);
  EXPECT_FALSE(region.access.remote_write);
}

TEST(RecordedRoce, CreateResponder) {
  const auto create =
      recorded("00000000 0d023300 6c829201 00000000",
               "dd000000 00002000 4001ffff 4f890a00 0000ff00 00000004 dd629d00 01000100 "
               "00000000 00700e02 00000000 00e01202 00000000 00020000 01000002 00000200 "
               "00000000 00000000 00000000 00000000 0100000a 00000000 00000000 00000000 "
               "0200000a 0008b961 00000000 0008b961 00000000 09020000 00000000 05020000 "
               "00000000 00000000 ");
  const CreateQpData half = halves_created_by(create.ramrod, create.data).at(0).data;
  expect_path_from_a_to_b(half.attributes);
  EXPECT_EQ(std::tuple(half.mtu, half.remote_qp, half.pd, half.attributes.max_reads),
            std::tuple(1024, 0xff0000, 1, 32));
  EXPECT_TRUE(half.privileged && half.attributes.use_credits && half.attributes.allow_read &&
              half.attributes.allow_write);
  EXPECT_FALSE(half.uses_srq || half.attributes.refuse_flush);
  EXPECT_EQ(half.handle, half.async_handle);
}

TEST(RecordedRoce, CreateRequester) {
  const auto create =
      recorded("01000000 0d023400 048f9201 00000000",
               "05770000 4001ffff 4f890a00 0000ff00 00020000 aaad0100 00040100 07000902 "
               "00e00d02 00000000 00f01202 00000000 00020000 01000002 00000200 00000000 "
               "00000000 00000000 00000000 0100000a 00000000 00000000 00000000 0200000a "
               "00000000 0008b961 00000000 0008b961 00000000 00000000 00000000 05020000 ");
  const CreateQpData half = halves_created_by(create.ramrod, create.data).at(0).data;
  expect_path_from_a_to_b(half.attributes);
  // The CM's timeout of 17 is 4.096 us x 2^17, which qedr takes as 2^9 ms.
  EXPECT_EQ(std::tuple(half.mtu, half.remote_qp, half.attributes.retry_count,
                       half.attributes.rnr_retry_count, half.attributes.ack_timeout_ms),
            std::tuple(1024, 0xff0000, 7, 7, 512));
  EXPECT_TRUE(half.privileged);
  EXPECT_FALSE(half.signal_all);
  EXPECT_EQ(half.handle, half.async_handle);
}

TEST(RecordedRoce, ModifyResponderAtRtsChangesOnlyWhatItFlags) {
  const auto modify =
      recorded("00000000 0e023500 9c9b9201 00000000",
               "0e000020 0040ffff 4f890a00 00040000 00000000 00000000 00000000 00000000 "
               "00000000 0100000a 00000000 00000000 00000000 0200000a ");
  EXPECT_EQ(modify.ramrod.id(), RamrodId::kModifyQp);
  const auto change = modify.as<ModifyResponderData>();
  EXPECT_FALSE(change.to_error);
  EXPECT_EQ(change.max_reads, 32);
  const QpAttributes after = change.applied_to({.max_reads = 5, .use_credits = true}, 0);
  EXPECT_TRUE(after.max_reads == 5 && after.use_credits);
}

TEST(RecordedRoce, ModifyRequesterToError) {
  const auto modify =
      recorded("03000000 0e02ba00 94269901 00000000",
               "01007700 0040ffff 627c0600 00020000 00040000 00000000 00000000 00000000 "
               "00000000 00000000 00000000 0100000a 00000000 00000000 00000000 0200000a ");
  const auto change = modify.as<ModifyRequesterData>();
  EXPECT_TRUE(change.to_error && !change.x_fails_alone);
  EXPECT_EQ(std::tuple(change.retry_count, change.ack_timeout_ms, change.mtu),
            std::tuple(7, 512, 1024));
}

TEST(RecordedRoce, DeregisterMr) {
  const auto destroy = recorded("00000000 0402bf00 8c659901 00000000", "21000000 00000000 ");
  EXPECT_EQ(object_number_in(destroy.ramrod.id(), destroy.ramrod.cid, destroy.data), 0x21);
}

}  // namespace
}  // namespace qedsim::hsi

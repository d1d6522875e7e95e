// The vectors are what rdma-core's unmodified qedr provider writes, on a QP with icid 2.
#include "hal/hsi/cqe.h"
#include "hal/hsi/dpm.h"
#include "hal/hsi/interrupt.h"
#include "hal/hsi/ramrod_data.h"
#include "hal/hsi/slow_path.h"
#include "testbench/unit/support.h"

namespace qedsim::hsi {
namespace {

constexpr RemoteElement kRemote{0x0102030405060708, 0x207};

SendRequest send_with_immediate() {
  return {.head = {.immediate = 0xa1b2c3d4,
                   .length = 64,
                   .control = {.type = RequestType::kSendWithImmediate, .signalled = true}},
          .sges = SgeList::of({0x1122334455667788, 64, 0x105})};
}

SendRequest inline_write() {
  return {.head = {.length = 11,
                   .control = {.type = RequestType::kWrite, .signalled = true, .is_inline = true}},
          .remote = kRemote,
          .inline_data = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}};
}

TEST(Wqe, SendWithImmediate) {
  const auto bytes =
      hex("d4c3b2a1 40000000 00000000 01010300  00000000 00000000 00000000 00000000"
          "40000000 88776655 44332211 05010000");
  EXPECT_EQ(as_vector(encode_send(send_with_immediate()).bytes()), bytes);
  const auto decoded = decode_send(bytes);
  ASSERT_TRUE(decoded);
  EXPECT_EQ(decoded->head.immediate, 0xa1b2c3d4);
  EXPECT_THAT(decoded->sges.view(), testing::ElementsAre(Sge{0x1122334455667788, 64, 0x105}));
}

TEST(Wqe, InlineDataIsReversedInGroupsOfEight) {
  const auto bytes =
      hex("00000000 0b000000 00000000 03110300  08070605 04030201 07020000 00000000"
          "08070605 04030201 00000000 000b0a09");
  EXPECT_EQ(as_vector(encode_send(inline_write()).bytes()), bytes);
  EXPECT_EQ(decode_send(bytes).value().inline_data, inline_write().inline_data);
}

TEST(Wqe, EmptyInlineRequestIsNotInline) {
  SendRequest request = inline_write();
  request.head.length = 0;
  EXPECT_EQ(as_vector(encode_send(request).bytes().first(16)),
            hex("00000000 00000000 00000000 03010200"));
}

TEST(Wqe, CompareAndSwapHasNoLength) {
  const auto bytes =
      hex("00000000 00000000 00000000 06010400  08070605 04030201 07020000 00000000"
          "11000000 00000000 22000000 00000000  08000000 88776655 44332211 05010000");
  const SendRequest request{
      .head = {.control = {.type = RequestType::kCompareSwap, .signalled = true}},
      .remote = kRemote,
      .atomic = {0x11, 0x22},
      .sges = SgeList::of({0x1122334455667788, 8, 0x105})};
  EXPECT_EQ(as_vector(encode_send(request).bytes()), bytes);
  EXPECT_EQ(decode_send(bytes).value().head.length, 8);
}

TEST(Wqe, ReceiveCountsItsSgesInTheFirst) {
  const auto bytes =
      hex("00100000 00000000 40000000 05010008  00200000 00000000 80000000 05010000");
  const SgeList sges{{Sge{0x1000, 64, 0x105}, Sge{0x2000, 128, 0x105}}, 2};
  EXPECT_EQ(as_vector(encode_receive(sges).bytes()), bytes);
  EXPECT_EQ(decode_receive(bytes).value().entries, sges.entries);
  EXPECT_EQ(as_vector(encode_receive({}).bytes()), hex("00000000 00000000 00000000 00000004"));
}

TEST(Wqe, OneThatContradictsItselfIsRefused) {
  SendRequest request = send_with_immediate();
  request.head.length = 65;
  EXPECT_FALSE(decode_send(encode_send(request).bytes()));
  auto bytes = as_vector(encode_send(inline_write()).bytes());
  bytes[4] = 17;  // More inline bytes than its one data element holds.
  EXPECT_FALSE(decode_send(bytes));
}

TEST(Wqe, MemoryRequestsHaveTheirFieldsAtTheDocumentedOffsets) {
  EXPECT_EQ(as_vector(encode(
                LocalInvalidateWqe{0x105, {.type = RequestType::kLocalInvalidate, .elements = 1}})),
            hex("00000000 00000000 05010000 08000100"));
  EXPECT_EQ(as_vector(encode(
                FastRegisterWqe{.address = 0x1000,
                                .key = 0x105,
                                .control = {.type = RequestType::kFastRegister, .elements = 2},
                                .page_shift_above_12 = 9,
                                .zero_based = true,
                                .access = {.remote_write = true, .local_write = true},
                                .length_high = 0xab,
                                .length_low = 0x2000,
                                .pbl_address = 0x3000})),
            hex("00100000 00000000 05010000 09000200  291200ab 00200000 00300000 00000000"));
  EXPECT_EQ(as_vector(encode(BindWqe{.key = 0x205,
                                     .control = {.type = RequestType::kBind, .elements = 2},
                                     .type_2a = true,
                                     .access = {.remote_read = true},
                                     .length_low = 0x40,
                                     .parent_key = 0x105})),
            hex("00000000 00000000 05020000 0a000200  02010000 40000000 05010000 00000000"));
}

TEST(Wqe, SharedReceiveQueueElements) {
  EXPECT_EQ(as_vector(encode(SrqHeader{0x1122, 3})), hex("22110000 00000000 03000000 00000000"));
  EXPECT_EQ(as_vector(encode(SrqElement{0x1000, 64, 0x105})),
            hex("00100000 00000000 40000000 05010000"));
  EXPECT_EQ(as_vector(encode(SrqProducers{5, 1})), hex("05000000 01000000"));
}

TEST(Doorbell, ProducersAndArms) {
  EXPECT_EQ(as_vector(encode(ProducerDoorbell{requester_of(2), 1})), hex("03000100"));
  EXPECT_EQ(as_vector(encode(ProducerDoorbell{2, 1})), hex("02000100"));
  EXPECT_EQ(as_vector(encode(CqDoorbell{.icid = 5, .arm_any = true})), hex("05001001 00000000"));
  EXPECT_EQ(as_vector(encode(CqDoorbell{.icid = 5, .arm_any = true, .cqes_consumed = 2})),
            hex("05001001 02000000"));
  EXPECT_EQ(encode(CqDoorbell{.arm_solicited = true})[2], 0x08);
}

TEST(Doorbell, DpmBursts) {
  EXPECT_EQ(legacy_dpm_burst({3, 1}, encode_send(send_with_immediate())),
            hex("03000100 07000000 00000040 a1b2c3d4  00030101 00000000 00000000 00000000"
                "00000000 00000000 55667788 00000040  00000105 11223344"));
  EXPECT_EQ(enhanced_dpm_burst({3, 1}, inline_write()),
            hex("03000100 450a1b50 01020304 05060708  00000207 0000000b 01020304 05060708"
                "090a0b00 00000000"));
}

TEST(Cqe, FieldsLieAtTheDocumentedOffsets) {
  EXPECT_EQ(as_vector(encode(RequesterCqe{4, 0xabcd, {.toggle = true}, RequesterStatus::kFlushed})),
            hex("04000000 00000000 cdab0000 00000000  00000000 00000000 00000000 0000010b"));
  EXPECT_EQ(as_vector(encode(ResponderCqe{
                .qp_handle = 0xabcd,
                .immediate = 0xa1b2c3d4,
                .length = 64,
                .rq_consumer = 7,
                .flags = {.type = CqeType::kResponderRq, .has_immediate = true, .is_write = true},
                .status = ResponderStatus::kFlushed})),
            hex("00000000 00000000 cdab0000 00000000  d4c3b2a1 40000000 00000000 07003207"));
}

TEST(Interrupt, StatusBlockAndAcknowledgement) {
  StatusBlock block{.number = 0x101, .updates = 0xabcdef};
  block.set_index(3, 0x1234);
  EXPECT_EQ(as_vector(encode(block)),
            hex("00000000 00003412 00000000 00000000  00000000 00000000 01010000 efcdab00"));
  EXPECT_EQ(as_vector(encode(InterruptAck{0xabcdef, true, VectorControl::kKeep})), hex("efcdab05"));
}

TEST(SlowPath, RamrodsAndEvents) {
  EXPECT_EQ(as_vector(encode(Ramrod{2, 13, Protocol::kRoce, 0x1234, 0x5000})),
            hex("02000000 0d023412 00500000 00000000"));
  EXPECT_EQ(as_vector(encode(Event{Protocol::kRoce, 4, 0, 0x1234,
                                   FirmwareResult::kDeregisterMrBadState, true, 0x77})),
            hex("02040000 34120201 77000000 00000000"));
  EXPECT_EQ(as_vector(encode(CnqEntry{0x11, 3, 32, 0x5000, 0x22})),
            hex("11000320 00000000 00500000 00000000  22000000 00000000"));
  EXPECT_EQ(as_vector(encode(CreateCqData{0x77, 0x5000, 127, 1, 2, false, 3, 4, true, 0x30})),
            hex("77000000 00000000 00500000 00000000  7f000000 01000200 00030401 30000000"));
}

}  // namespace
}  // namespace qedsim::hsi

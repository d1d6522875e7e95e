// Fast registration, invalidation, windows, the reserved lkey and DIF, on both transports.
#include "testbench/roce/lab.h"

namespace qedsim::sim {
namespace {

constexpr verbs::QpOptions kKernelQp{.privileged = true};
using WindowType = verbs::MemoryWindow::Type;

LAB_CASE(FastRegionWorksFromItsWqeUntilItIsInvalidated) {
  Lab::connect(a, b, {}, kKernelQp);
  verbs::FastRegion fast(a.domain);
  for (const u64 offset : {4099, 20}) {
    a.qp().post(1,
                fast.registration(*a.memory,
                                  {.zero_based = offset == 20, .offset = offset, .length = 9000}),
                false);
    a.post(2, Opcode::kWrite, fast.slice(1, 8999), b.at(0));
    a.qp().post(3, fast.invalidation());
    EXPECT_EQ(a.await(2), "2:ok 3:ok");
    EXPECT_EQ(b.bytes(0, 8999), a.bytes(offset + 1, 8999));
  }
  a.post(4, Opcode::kWrite, fast.slice(0, 8), b.at(0));
  EXPECT_EQ(a.await(1), "4:local_protection_error");
}

LAB_CASE(KeyOperationsThatAreNotAllowedFail) {
  verbs::FastRegion fast(a.domain);
  Lab::connect(a, b);
  a.qp().post(1, fast.registration(*a.memory));
  EXPECT_EQ(a.await(1), "1:memory_management_error") << "the QP is not privileged";

  Lab::reconnect(a, b, {}, kKernelQp);
  const hsi::KeyOperation registration = fast.registration(*a.memory);
  for (const u64 id : {1, 2}) a.qp().post(id, registration);
  EXPECT_EQ(a.await(2), "1:ok 2:memory_management_error") << "the key is in use";

  Lab::reconnect(a, b, {}, kKernelQp);
  a.qp().post(1, a.region.invalidation());
  EXPECT_EQ(a.await(1), "1:memory_management_error") << "it is a plain region";
}

LAB_CASE(SendAndReadTakeAKeyAway) {
  Lab::connect(a, b, {}, kKernelQp);
  verbs::FastRegion sink(a.domain);
  a.qp().post(1, sink.registration(*a.memory));
  a.post(2, Opcode::kRead, sink.slice(0, 3000), b.at(0), {.invalidate_local = true});
  EXPECT_EQ(a.await(2), "1:ok 2:ok");
  EXPECT_EQ(a.bytes(0, 3000), b.bytes(0, 3000));
  a.qp().post(3, sink.registration(*a.memory));
  EXPECT_EQ(a.await(1), "3:ok") << "the key is free again";

  verbs::FastRegion lent(b.domain);
  b.qp().post(6, lent.registration(*b.memory, {.remote_write = true}));
  b.receive(7, b.at(0, 8));
  b.await(1);
  a.post(4, Opcode::kWrite, a.at(0, 8), lent.slice(0, 0));
  a.post(5, Opcode::kSend, a.at(0, 8), {}, {.invalidate = lent.key()});
  a.post(6, Opcode::kWrite, a.at(0, 8), lent.slice(0, 0));
  EXPECT_EQ(a.await(3), "4:ok 5:ok 6:remote_access_error");
  EXPECT_EQ(b.await(1), "7:ok");
  EXPECT_EQ(b.last.invalidated, lent.key());

  Lab::reconnect(a, b);
  b.receive(7, b.at(0, 8));
  a.post(1, Opcode::kSend, a.at(0, 8), {}, {.invalidate = b.region.key()});
  EXPECT_EQ(b.await(1), "7:memory_management_error");
  EXPECT_EQ(a.await(1), "1:remote_access_error");
}

LAB_CASE(InvalidationCompletesOnlyWhenTheMemoryIsLeftAlone) {
  Lab::connect(a, b, {}, kKernelQp);
  const u64 faults = lab.count(1, "root_complex.dma_faults");
  verbs::FastRegion lent(b.domain);
  auto memory = lab.hosts[1]->memory().allocate(256_KiB, 12, "short-lived");
  b.qp().post(1, lent.registration(*memory, {.remote_read = true}));
  b.await(1);
  a.post(2, Opcode::kRead, a.at(0, 256_KiB), lent.slice(0, 0));
  lab.cpu.spend(8us);
  b.qp().post(3, lent.invalidation());
  b.await(1);
  memory.reset();
  // On iWARP the send queue waits for the end of the response, with which it shares the stream.
  EXPECT_EQ(a.await(1), lab.is_iwarp() ? "2:ok" : "2:remote_access_error");
  EXPECT_EQ(lab.count(1, "root_complex.dma_faults"), faults);
}

LAB_CASE(WindowOfType1IsForAnyQpUntilItIsBoundAgain) {
  Lab::connect(b, a);
  verbs::MemoryWindow window(b.domain, WindowType::k1);
  b.qp().post(1, window.binding(b.region, {.remote_read = true, .offset = 5000, .length = 100}));
  EXPECT_EQ(b.await(1), "1:ok");
  const hsi::Sge first = window.slice(0, 0);
  const auto status_of = [&](Opcode opcode, u32 length, hsi::Sge remote) {
    Lab::reconnect(a, b);
    a.post(2, opcode, a.at(0, length), remote);
    return a.await(1);
  };
  EXPECT_EQ(status_of(Opcode::kRead, 100, first), "2:ok");
  EXPECT_EQ(a.bytes(0, 100), b.bytes(5000, 100));
  EXPECT_EQ(status_of(Opcode::kRead, 101, first), "2:remote_access_error");
  EXPECT_EQ(status_of(Opcode::kWrite, 8, first), "2:remote_access_error");

  Lab::reconnect(a, b);
  b.qp().post(3, window.binding(b.region, {.length = 0}));
  EXPECT_EQ(b.await(1), "3:ok");
  EXPECT_EQ(status_of(Opcode::kRead, 100, first), "2:remote_access_error");
}

LAB_CASE(WindowOfType2aIsForOneQpAndDiesWithItsRegion) {
  Lab::connect(a, b);
  Lab::connect(a, b);
  std::optional<verbs::MemoryRegion> parent(std::in_place, b.domain, *b.memory,
                                            verbs::RegionOptions{.bindable = true});
  verbs::MemoryWindow window(b.domain, WindowType::k2a);
  b.qp().post(
      1, window.binding(*parent,
                        {.remote_write = true, .zero_based = true, .offset = 4090, .length = 100}));
  EXPECT_EQ(b.await(1), "1:ok");
  a.post(2, Opcode::kWrite, a.at(0, 90), window.slice(10, 0));
  EXPECT_EQ(a.await(1), "2:ok");
  EXPECT_EQ(b.bytes(4100, 90), a.bytes(0, 90));

  const hsi::Sge source = a.at(0, 8);
  a.qps[1].post_send(
      {.id = 3, .opcode = Opcode::kWrite, .local = {&source, 1}, .remote = window.slice(0, 0)});
  EXPECT_EQ(a.await(1), "3:remote_access_error");
  parent.reset();
  a.post(4, Opcode::kWrite, source, window.slice(0, 0));
  EXPECT_EQ(a.await(1), "4:remote_access_error");
}

LAB_CASE(WindowOfType2aDoesNotPassToTheNextQpOfItsNumber) {
  Lab::connect(a, b);
  verbs::MemoryWindow window(b.domain, WindowType::k2a);
  b.qp().post(1, window.binding(b.region, {.remote_write = true, .length = 100}));
  b.await(1);
  Lab::reconnect(a, b);
  a.post(2, Opcode::kWrite, a.at(0, 8), window.slice(0, 0));
  EXPECT_EQ(a.await(1), "2:remote_access_error");
}

LAB_CASE(BindNeedsItsRegionsConsent) {
  const verbs::MemoryRegion closed(a.domain, *a.memory);
  const verbs::MemoryRegion read_only(a.domain, *a.memory,
                                      {.local_write = false, .bindable = true});
  verbs::MemoryWindow window(a.domain, WindowType::k2a);
  for (const hsi::KeyOperation& bind :
       {window.binding(closed, {.length = 8}),
        window.binding(read_only, {.remote_write = true, .length = 8}),
        window.binding(a.region, {.offset = 1, .length = 256_KiB})}) {
    Lab::reconnect(a, b);
    a.qp().post(1, bind);
    EXPECT_EQ(a.await(1), "1:memory_management_error");
  }
}

LAB_CASE(ReservedLkeyIsForPrivilegedQpsAndNeverForPeers) {
  const hsi::Sge by_bus{a.memory->bus_address(10), 100, hsi::kReservedLkey};
  Lab::connect(a, b, {}, kKernelQp);
  a.post(1, Opcode::kWrite, by_bus, b.at(0));
  a.post(2, Opcode::kWrite, by_bus, {b.memory->bus_address(0), 0, hsi::kReservedLkey});
  EXPECT_EQ(a.await(2), "1:ok 2:remote_access_error");
  EXPECT_EQ(b.bytes(0, 100), a.bytes(10, 100));
  Lab::reconnect(a, b);
  a.post(3, Opcode::kWrite, by_bus, b.at(0));
  EXPECT_EQ(a.await(1), "3:local_protection_error");
}

/// Bit by bit, with the polynomial of SBC-3.
u16 slow_guard(ByteView block) {
  u32 crc = 0;
  for (const u8 byte : block) {
    crc ^= u32{byte} << 8;
    for (int bit = 0; bit < 8; ++bit)
      crc = (crc & 0x8000) != 0 ? (crc << 1 ^ 0x8bb7) & 0xffff : crc << 1;
  }
  return static_cast<u16>(crc);
}

LAB_CASE(DifIsAddedOnTheWayInAndCheckedOnTheWayOut) {
  constexpr u32 kBytes = 9 * 512 + 100;
  Lab::connect(a, b, {.mtu = 256});
  const verbs::MemoryRegion guarded(
      b.domain, *b.memory,
      {.remote_read = true, .remote_write = true, .dif = true, .offset = 3, .length = kBytes});
  a.post(1, Opcode::kWrite, a.at(0, 700), guarded.slice(0, 0));
  a.post(2, Opcode::kWrite, a.at(700, kBytes - 700), guarded.slice(700, 0));
  a.post(3, Opcode::kRead, a.at(20'000, kBytes - 5), guarded.slice(5, 0));
  EXPECT_EQ(a.await(3), "1:ok 2:ok 3:ok");
  EXPECT_EQ(a.bytes(20'000, kBytes - 5), a.bytes(5, kBytes - 5));
  for (u32 block = 0; block <= 9; ++block) {
    const std::vector<u8> data = a.bytes(block * 512, block < 9 ? 512 : 100);
    const auto tuple = decode_whole<hsi::DifTuple>(
        block < 9 ? guarded.bytes().subspan(block * 520 + 512) : guarded.runt_tuple());
    EXPECT_EQ(b.bytes(3 + block * 520, data.size()), data);
    EXPECT_EQ(std::pair(tuple.guard, tuple.reference_tag), std::pair(slow_guard(data), block));
  }

  guarded.bytes()[8 * 520] ^= 1;
  b.post(4, Opcode::kWrite, guarded.slice(0, 4096), a.at(0));
  b.post(5, Opcode::kWrite, guarded.slice(4096, 8), a.at(0));
  b.post(6, Opcode::kWrite, guarded.slice(0, 8), a.at(0));
  // iWARP must reset the connection at once, so the ACK of the first never comes.
  EXPECT_EQ(b.await(3),
            fmt::format("4:{} 5:signature_error 6:flushed", lab.is_iwarp() ? "flushed" : "ok"));
  EXPECT_EQ(describe(guarded.dif_error()), " block=8 wrong_guard");

  Lab::reconnect(a, b, {.ack_timeout_ms = 0});
  a.post(7, Opcode::kRead, a.at(0, kBytes), guarded.slice(0, 0));
  EXPECT_EQ(a.await(1), lab.is_iwarp() ? "7:flushed" : "7:remote_operation_error")
      << "on iWARP the gap in the stream leaves no way to send a Terminate";
}

LAB_CASE(DifOnHostInsistsOnRegionsWithBlocksOf512) {
  const verbs::MemoryRegion guarded(a.domain, *a.memory, {.dif = true, .length = 512});
  const auto status_of = [&](hsi::Sge sink, u8 flags) {
    Lab::reconnect(a, b);
    a.post(1, Opcode::kRead, sink, b.at(0), {.dif_flags = flags});
    return a.await(1);
  };
  EXPECT_EQ(status_of(guarded.slice(0, 512), 0), "1:ok");
  EXPECT_EQ(a.bytes(0, 512), b.bytes(0, 512));
  EXPECT_EQ(status_of(a.at(0, 512), 0), "1:local_qp_operation_error") << "the region has no DIF";
  EXPECT_EQ(status_of(guarded.slice(0, 512), 1), "1:local_qp_operation_error") << "blocks of 4096";
}

}  // namespace
}  // namespace qedsim::sim

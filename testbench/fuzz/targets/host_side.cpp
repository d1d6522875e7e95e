// What a driver may do to its NIC.
#include "hal/hsi/dpm.h"
#include "testbench/fuzz/targets/bench.h"

namespace qedsim::fuzz {
namespace {

constexpr u32 kMostSteps = 24;

ByteSpan bytes_of(hsi::WqeImage& wqe) { return ByteSpan(wqe.storage).first(wqe.bytes().size()); }

void ring_anywhere(Dice& dice, const Side& side) {
  constexpr std::array kOffsets{0U,
                                hsi::kSqDoorbell,
                                hsi::kRoceRqDoorbell,
                                hsi::kCqDoorbell,
                                hsi::kCqDoorbell16Bit,
                                hsi::kCqArmDoorbell};
  const u32 offset = dice.one_in(8) ? dice.below(hsi::kDpiBytes) : kOffsets[dice.below(6)];
  const u64 icid = dice.below(6);
  const u64 rest = dice.one_in(2) ? dice.number(6) : dice.below(8);
  const auto payload = encode(hsi::Word{rest << 16 | icid});
  side.user.ring(offset,
                 ByteView(payload).first(dice.one_in(8) ? dice.below(9) : 4 << dice.below(2)));
}

void push_burst(Dice& dice, Side& side, const Side& peer) {
  const hsi::WqeImage wqe = side.draw_wqe(dice, peer);
  const hsi::ProducerDoorbell producer = side.append(wqe.bytes());
  const auto request = hsi::decode_send(wqe.bytes());
  const bool is_enhanced = request && request->head.control.is_inline && dice.one_in(2);
  std::vector<u8> burst = is_enhanced ? hsi::enhanced_dpm_burst(producer, *request)
                                      : hsi::legacy_dpm_burst(producer, wqe);
  dice.damage(burst);
  for (u32 offset = 0; offset < burst.size() && !dice.one_in(64); offset += kSizeOf<hsi::Word>) {
    side.user.ring(offset, ByteView(burst).subspan(offset, kSizeOf<hsi::Word>));
  }
}

bool succeeds(const Side& side, const Bench::Ramrod& ramrod) {
  ecore::SlowPathQueue& queue = side.host.device().hwfn()->started->slow_path;
  const ecore::Status status = queue.call(ramrod.id, ramrod.cid, ramrod.data).status;
  if (status == ECORE_TIMEOUT) throw std::logic_error("a ramrod is not answered");
  return status == ECORE_SUCCESS;
}

Bench::Ramrod draw_ramrod(Dice& dice, const std::vector<Bench::Ramrod>& valid) {
  Bench::Ramrod ramrod = valid[dice.below(valid.size())];
  if (dice.one_in(2)) ramrod.id = static_cast<hsi::RamrodId>(dice.below(kNamedEnumerators));
  // Nothing is answered after PF_STOP, which closes the event ring.
  if (ramrod.id == hsi::RamrodId::kPfStop) ramrod.id = hsi::RamrodId::kEmpty;
  ramrod.cid = dice.one_in(16) ? static_cast<u32>(dice.number(3)) : ramrod.cid + 2 * dice.below(3);
  if (dice.one_in(8)) std::ranges::fill(ramrod.data, 0);
  dice.damage(ramrod.data);
  return ramrod;
}

}  // namespace

void fuzz_wqes(Dice& dice) {
  Bench::survive(dice, [&](Bench& bench, Connection& victim) {
    auto& [a, b] = victim;
    b.post_receives(dice.below(8));
    const ByteSpan receives = b.host.memory().find(b.srq ? "SRQ" : "RQ").back()->bytes();
    dice.damage(receives.first(4 * hsi::kElementBytes));
    const ByteSpan sends = a.send_ring;
    for (u32 step = 0; step < kMostSteps && !dice.spent(); ++step) {
      hsi::WqeImage wqe = a.draw_wqe(dice, b);
      if (dice.one_in(2)) dice.damage(bytes_of(wqe));
      a.user.ring(hsi::kSqDoorbell, encode(a.append(wqe.bytes())));
      if (dice.one_in(2)) bench.pass_time(dice);
      // A WQE may be fetched again, and be found changed.
      if (dice.one_in(16)) dice.damage(sends.first(sends.size() - a.send_ring.size()));
    }
  });
}

void fuzz_doorbells(Dice& dice) {
  Bench::survive(dice, [&](Bench& bench, Connection& victim) {
    auto& [a, b] = victim;
    b.post_receives(dice.below(8));
    for (u32 step = 0; step < kMostSteps && !dice.spent(); ++step) {
      if (dice.one_in(2)) {
        ring_anywhere(dice, dice.one_in(4) ? b : a);
      } else {
        push_burst(dice, a, b);
      }
      if (dice.one_in(2)) bench.pass_time(dice);
    }
  });
}

/// Ramrods may rightly do anything to any connection. All that must hold is that each is answered
/// in time, also when the things that they made have been put to work.
void fuzz_ramrods(Dice& dice) {
  Bench::run([&](Bench& bench) {
    auto& [a, b] = bench.bystander();
    std::vector<Bench::Ramrod> to_undo;
    for (u32 step = 0; step < kMostSteps && !dice.spent(); ++step) {
      const Bench::Ramrod ramrod = draw_ramrod(dice, bench.valid_ramrods());
      const auto undo = hsi::undo_of(ramrod.id);
      if (succeeds(a, ramrod) && undo)
        to_undo.push_back({*undo, ramrod.cid, hsi::undo_data(ramrod.id, ramrod.data)});
      if (dice.one_in(4)) ring_anywhere(dice, a);
      if (dice.one_in(4)) {
        const u32 qp_number = hsi::kQpNumberPrefix | 2 * dice.below(3);
        bench.inject(a.host, draw_frame(dice, path_to(a, b), qp_number, a.draw_slice(dice)));
      }
    }
    for (; !to_undo.empty(); to_undo.pop_back()) succeeds(a, to_undo.back());
    // The next input starts from the same objects, as far as this one has destroyed them.
    for (const Bench::Ramrod& ramrod : bench.valid_ramrods()) succeeds(a, ramrod);
  });
}

}  // namespace qedsim::fuzz

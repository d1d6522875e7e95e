// What a peer may put on the cable, or a capture may hold.
#include "hal/wire/roce/icrc.h"
#include "hal/wire/roce/telemetry.h"
#include "sim/checkers/wire/judge.h"
#include "sim/output/decode/decode.h"
#include "testbench/fuzz/targets/bench.h"

namespace qedsim::fuzz {

wire::Path path_to(const Side& receiver, const Side& sender) {
  const verbs::PortAddress& from = sender.host.spec().address;
  const verbs::PortAddress& to = receiver.host.spec().address;
  return {to.mode, from.mac, to.mac, 0, from.gid, to.gid};
}

wire::Frame draw_frame(Dice& dice, wire::Path path, u32 qp_number, const hsi::Sge& target) {
  if (dice.one_in(16)) return Buffer::copy_of(dice.take(dice.below(256)));
  if (dice.one_in(16)) path.mode = static_cast<wire::RoceMode>(dice.below(3));
  if (dice.one_in(16)) path.vlan = 1;
  wire::TransportHeaders headers{
      .bth = {.service = static_cast<wire::Service>(dice.one_in(8) ? dice.below(8) : 0),
              .operation = static_cast<wire::Operation>(dice.below(32)),
              .destination_qp = qp_number,
              .ack_request = dice.one_in(2),
              .psn = dice.one_in(2) ? dice.below(8) - 2 : 0},
      .reth = {target.address, target.key, target.length},
      .atomic = {target.address, target.key, 1, 0},
      .aeth = {static_cast<wire::AckKind>(dice.below(4)), static_cast<u8>(dice.below(32))},
      .invalidate = {target.key}};
  if (dice.one_in(2)) {
    headers.bth.mark_selective(static_cast<u8>(dice.below(wire::kRounds)), dice.one_in(4));
    if (dice.one_in(8)) headers.bth.psn += wire::kSelectiveWindow - 4;
    headers.placement = {dice.below(4), static_cast<u16>(dice.below(4)),
                         static_cast<u16>(dice.below(8))};
  }
  const std::array<u32, 4> lengths{0, 256, target.length, target.length % 256};
  auto [frame, payload_offset] = wire::build_roce(path, headers, lengths[dice.below(4)]);
  std::ranges::fill(frame.bytes().subspan(payload_offset), 0);
  if (headers.has_sack()) dice.damage(frame.bytes().subspan(payload_offset));

  const std::size_t extensions =
      wire::base_overhead(path.mode) + kSizeOf<wire::EthernetHeader> - wire::kIcrcBytes;
  dice.damage(frame.bytes().first(payload_offset).subspan(extensions));
  wire::seal_icrc(frame.bytes());
  if (dice.one_in(4)) dice.damage(frame.bytes().first(payload_offset));
  return dice.one_in(16) ? Buffer::copy_of(frame.bytes().first(dice.below(frame.size()))) : frame;
}

static void inject_frames(Dice& dice, nic::Recovery recovery) {
  constexpr u32 kMostFrames = 24;
  const auto abuse = [&](Bench& bench, Connection& victim) {
    auto& [a, b] = victim;
    a.post_receives(dice.below(4));
    // With no peer to answer its requests, only the forged responses do.
    if (dice.one_in(2)) b.qp.disconnect();
    for (u32 step = 0; step < kMostFrames && !dice.spent(); ++step) {
      if (dice.one_in(4)) {
        a.user.ring(hsi::kSqDoorbell, encode(a.append(a.draw_wqe(dice, b).bytes())));
      }
      if (dice.one_in(2)) bench.pass_time(dice);
      const hsi::Sge target = a.draw_slice(dice);
      bench.inject(a.host, draw_frame(dice, path_to(a, b), a.qp.endpoint().qp_number, target));
    }
  };
  Bench::survive(dice, abuse, sim::Protocol::kRoceV2, recovery);
}

void fuzz_frames(Dice& dice) { inject_frames(dice, nic::Recovery::kGoBackN); }
void fuzz_selective(Dice& dice) { inject_frames(dice, nic::Recovery::kSelective); }

void fuzz_decode(Dice& dice) {
  const wire::Frame drawn = dice.one_in(2)
                                ? draw_frame(dice, {.mode = wire::RoceMode::kV2Ipv4}, 1, {0, 8, 0})
                                : Buffer::copy_of(dice.take(~std::size_t{0}));
  // A pooled buffer has room to spare, in which ASan would not see an overrun.
  const std::vector<u8> exact(drawn.bytes().begin(), drawn.bytes().end());
  const sim::DecodedFrame frame = sim::decode_frame(exact);
  const auto is_printed = [&](std::string_view type) {
    return frame.text.find(type) != std::string::npos;
  };
  if (frame.text.empty() || !std::ranges::all_of(frame.types, is_printed)) {
    throw std::logic_error("decode does not say what the frame is: " + frame.text);
  }
  wire::Frame stamped = drawn;
  wire::stamp_telemetry(stamped, {}, 0);
  if (stamped.size() != drawn.size()) throw std::logic_error("a stamp has changed a frame's size");
}

void fuzz_wire_rules(Dice& dice) {
  using wire_rules::Judge;
  using enum Judge::Direction;
  const std::array<wire::Gid, 2> hosts{wire::gid_of({10, 0, 0, 1}), wire::gid_of({10, 0, 0, 2})};
  const bool is_at_port = dice.one_in(2);
  const auto direction_from = [&](u32 host) {
    return is_at_port ? std::array{kSent, kReceived}[host] : kUnknown;
  };
  u64 frames = 0;
  Judge judge(
      [&](const wire_rules::Violation& violation) {
        if (violation.frame.number - 1 >= frames) throw std::logic_error(violation.text());
      },
      is_at_port ? std::optional(wire_rules::Port{10, dice.one_in(2)}) : std::nullopt);
  while (!dice.spent()) {
    const u32 from = dice.below(2);
    if (dice.one_in(16)) {
      judge.announce({hosts[from], dice.below(2)}, {hosts[1 - from], dice.below(2)}, dice.below(2),
                     256, direction_from(from));
    }
    const wire::Path path{
        .mode = wire::RoceMode::kV2Ipv4, .source = hosts[from], .destination = hosts[1 - from]};
    const u32 qp = dice.below(2);
    const wire::Frame drawn = draw_frame(dice, path, qp, {0, 128 * dice.below(8), 0});
    const std::vector<u8> exact(drawn.bytes().begin(), drawn.bytes().end());
    const u32 missing = dice.one_in(8) ? dice.below(exact.size() + 1) : 0;
    ++frames;
    judge.take({{frames, static_cast<i64>(frames)}, exact, missing}, direction_from(from));
  }
  judge.finish(1000);
}

}  // namespace qedsim::fuzz

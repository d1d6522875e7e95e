// SMC-R's three parsers, and the state machines behind those of LLC and CDC.
#include "hal/wire/ulp/smc_clc.h"
#include "hal/wire/ulp/smc_summary.h"
#include "sim/drivers/smc/stream.h"
#include "testbench/fuzz/targets/targets.h"
#include "testbench/smc_pair.h"

namespace qedsim::fuzz {
namespace {

using namespace wire::smc;

/// A damaged copy, which may be cut short, and has no room to spare that would hide an overrun.
std::vector<u8> mangled(std::vector<u8> bytes, Dice& dice) {
  dice.damage(bytes);
  const std::size_t size = dice.one_in(16) ? dice.below(bytes.size()) : bytes.size();
  return {bytes.data(), bytes.data() + size};
}

/// Parses `bytes` in every way, and as `parse` for the result.
template <class Message, class Encoded>
std::optional<Message> checked(ByteView bytes, std::optional<Message> (*parse)(ByteView),
                               Encoded (*build)(const Message&)) {
  const bool is_named = summarize_clc(bytes).has_value() != summarize_send(bytes).has_value();
  std::optional<Message> message = parse(bytes);
  if (!message) return std::nullopt;
  const Encoded encoded = build(*message);
  const std::optional<Message> again = parse(encoded);
  if (encoded.size() != bytes.size() || !again || build(*again) != encoded) {
    throw std::logic_error("a message changes when encoded again");
  }
  if (!is_named) throw std::logic_error("a message parses, and decode does not name it");
  return message;
}

Clc draw_clc(Dice& dice) {
  Clc message{{.type = static_cast<ClcType>(1 + dice.below(4)),
               .version = static_cast<u8>(1 + dice.below(2)),
               .modes = static_cast<Modes>(dice.below(4))}};
  if (message.header.type == ClcType::kClcProposal) {
    message.body = Proposal{.growth_area = std::vector<u8>(dice.below(48)),
                            .subnets = {{.ipv6 = std::vector<Ipv6Prefix>(dice.below(3))}}};
  } else if (message.header.type == ClcType::kClcDecline) {
    message.body = Decline{};
  } else {
    message.body = Terms{};
  }
  message.extension.resize(dice.below(20));
  return message;
}

/// The message may come damaged, on another link, twice or not at all.
void carry_badly(smc::LlcPair& pair, smc::LlcEnd& from, Dice& dice) {
  smc::LlcEnd::Sent& sent = from.outbox.front();
  const LinkMessage whole = build_llc(sent.message);
  std::vector<u8> bytes(whole.begin(), whole.end());
  if (dice.one_in(4)) bytes[0] = static_cast<u8>(dice.below(4) << 4 | dice.below(10));
  if (dice.one_in(4)) bytes[3] ^= static_cast<u8>(0x10 << dice.below(4));
  const std::optional<Llc> message = checked(mangled(bytes, dice), &parse_llc, &build_llc);
  if (dice.one_in(2)) from.outbox.pop_front();

  smc::LlcEnd& to = pair.other(from);
  const auto& links = to.tables.links();
  if (links.empty()) return;
  const auto& [id, link] = *std::next(links.begin(), dice.below(links.size()));
  const bool is_connected = link.peer.mtu != 0;
  if (is_connected && message) {
    to.hear(link.number, *message);
  } else if (is_connected && dice.one_in(8)) {
    to.control.on_protocol_error(id);
    to.control.advance();
  }
}

void fuzz_llc(Dice& dice) {
  const u32 server_nics = 1 + dice.below(4);
  smc::LlcPair pair(server_nics, 1 + dice.below(4));
  std::array<std::vector<smc::RmbId>, 2> held;
  while (!dice.spent()) {
    const u32 side = dice.below(2);
    smc::LlcEnd& end = side == 0 ? pair.server : pair.client;
    const u32 choice = dice.below(16);
    if (choice == 0) {
      const u32 nic = dice.below(end.nics());
      end.set_port(nic, !dice.one_in(3));
    } else if (choice == 1 && end.control.is_ready()) {
      held[side].push_back(end.confirm_new_rmb());
    } else if (choice == 2 && !held[side].empty()) {
      end.release(held[side].back());
      held[side].pop_back();
    } else if (choice == 3) {
      pair.wait(Time(1ms) * (1 << dice.below(16)));
    } else if (choice == 4 && dice.one_in(16)) {
      end.control.terminate();
    } else if (choice < 8 && !end.outbox.empty()) {
      carry_badly(pair, end, dice);
    } else {
      pair.talk(1);
    }
  }
  pair.wait(2 * smc::LlcEnd::kTestAfter);
  if (!pair.server.tables.links().empty() || !pair.client.tables.links().empty()) {
    throw std::logic_error("a link outlives the silence of its peer");
  }
}

void transmit_badly(smc::Stream& from, smc::Stream& to, Dice& dice) {
  const smc::Stream::Transmission sent = from.transmit();
  if (sent.length > std::min(from.size(), to.size()) || sent.from + sent.length > from.written()) {
    throw std::logic_error("a transmission leaves its buffers");
  }
  const LinkMessage whole = build_cdc(sent.cdc);
  std::vector<u8> bytes(whole.begin(), whole.end());
  if (dice.one_in(4)) bytes = mangled(bytes, dice);
  if (const auto cdc = checked(bytes, &parse_cdc, &build_cdc)) to.receive(*cdc);
}

void fuzz_cdc(Dice& dice) {
  std::array streams{smc::Stream(16U << dice.below(4)), smc::Stream(16U << dice.below(4))};
  for (const u32 side : {0, 1}) streams[side].set_peer(side, streams[1 - side].size());
  while (!dice.spent()) {
    const u32 side = dice.below(2);
    smc::Stream& stream = streams[side];
    const u32 choice = dice.below(32);
    if (choice == 0) {
      stream.fail_over();
    } else if (choice == 1) {
      dice.one_in(8) ? stream.close() : stream.mark_urgent();
    } else if (choice < 8 && !stream.is_shut_down()) {
      stream.wrote(dice.below(stream.writable() + 1));
    } else if (choice < 14) {
      stream.consume(dice.below(stream.readable() + 1));
    } else if (choice < 24 && stream.has_transmission()) {
      transmit_badly(stream, streams[1 - side], dice);
    } else if (stream.has_unfinished_transmissions()) {
      stream.complete();
    }
    for (const smc::Stream& one : streams) {
      if (std::max(one.readable(), one.writable()) > one.size()) {
        throw std::logic_error("a cursor has left its buffer");
      }
    }
  }
}

}  // namespace

void fuzz_smc(Dice& dice) {
  const u32 layer = dice.below(3);
  if (layer == 0) checked(mangled(build_clc(draw_clc(dice)), dice), &parse_clc, &build_clc);
  if (layer == 1) fuzz_llc(dice);
  if (layer == 2) fuzz_cdc(dice);
}

}  // namespace qedsim::fuzz

// Ramrods for the whole function: its port, CNQs, LL2 queues and memory keys.
#include "firmware/storm/storm.h"

namespace qedsim::storm {
namespace {

constexpr std::array<u16, 2> kEngines{hsi::responder_of(0), hsi::requester_of(0)};

bool is_sound_cnq(const hsi::CnqEntry& cnq, u32 number) {
  return cnq.pages >= 1 && cnq.pages <= hsi::kMaxCnqPages &&
         cnq.status_block == hsi::kFirstCnqStatusBlock + number;
}

bool is_sound_mtu(u32 mtu) { return mtu >= hsi::kMinEthernetMtu && mtu <= hsi::kMaxEthernetMtu; }

control::OpenPort port_of(const hsi::FunctionInitData& function) {
  return {function.mac, function.ethernet_mtu, function.datagram_queue,
          function.sends_cnps ? std::optional(function.cnp_interval_us) : std::nullopt};
}

}  // namespace

Handler Storm::init_function(hsi::Ramrod ramrod) {
  using Data = hsi::FunctionInitData;
  const auto function = data<Data>(co_await read<Data>(ramrod));
  if (!function || function->cnqs == 0 || function->cnqs > hsi::kMaxCnqs ||
      !is_sound_mtu(function->ethernet_mtu)) {
    co_return kBadData;
  }

  co_await chip_.read(ramrod.data_address + kSizeOf<Data>, function->cnqs * kSizeOf<hsi::CnqEntry>);
  std::vector<control::OpenCnq> cnqs;
  ByteView entries = chip_.outcome.bytes;
  for (u8 number = 0; number < function->cnqs; ++number) {
    hsi::CnqEntry entry{};
    if (!take(entries, entry) || !is_sound_cnq(entry, number)) co_return kBadData;
    cnqs.push_back({number, next_generation(), entry});
  }
  for (const control::OpenCnq& cnq : cnqs) co_await chip_.order(cnq);
  const control::OpenPort port = port_of(*function);
  co_await chip_.order(port);
  function_ = function;
  const hsi::RamrodOutput output{.port_is_up = port_is_up_};
  co_await write_output(ramrod, output);
  co_return kOk;
}

Handler Storm::close_function() {
  const control::ClosePort port;
  co_await chip_.order(port);
  for (const u16 engine : kEngines) co_await order_half(Verb::kClearStatistics, engine);
  const control::Stream streams{control::Stream::Verb::kReset};
  if (function_->is_iwarp) co_await chip_.order(streams);
  const control::CloseCnqs cnqs;
  co_await chip_.order(cnqs);
  streams_.clear();
  function_.reset();
  co_return kOk;
}

Handler Storm::update_limiters(hsi::Ramrod ramrod) {
  const auto settings = data<hsi::LimiterData>(co_await read<hsi::LimiterData>(ramrod));
  if (!settings || !settings->is_sound()) co_return kBadData;
  const control::SetLimiters limiters{*settings};
  co_await chip_.order(limiters);
  co_return kOk;
}

Handler Storm::resize_cnq(hsi::Ramrod ramrod) {
  const auto ring = data<hsi::CnqEntry>(co_await read<hsi::CnqEntry>(ramrod));
  if (!ring || ramrod.cid >= function_->cnqs || !is_sound_cnq(*ring, ramrod.cid))
    co_return kBadData;
  control::OpenCnq cnq{static_cast<u8>(ramrod.cid), next_generation(), *ring, true};
  // `pages` is only the PBL's capacity. The first entry that is 0 ends the list.
  co_await chip_.read(ring->pbl_address, std::size_t{ring->pages} * hsi::kPblEntryBytes);
  ByteView list = chip_.outcome.bytes;
  cnq.data.pages = 0;
  for (hsi::Word page{}; take(list, page) && page.value != 0;) ++cnq.data.pages;
  if (cnq.data.pages == 0) co_return kBadData;
  co_await chip_.order(cnq);
  co_return chip_.outcome.reply.ok ? kOk : kBusy;
}

Handler Storm::fence() {
  for (const u16 engine : kEngines) co_await order_half(Verb::kFence, engine);
  co_return kOk;
}

/// This ramrod carries the MTU in its cid field.
Handler Storm::set_mtu(hsi::Ramrod ramrod) {
  if (!is_sound_mtu(ramrod.cid)) co_return kBadData;
  if (ramrod.cid == function_->ethernet_mtu) co_return kOk;
  function_->ethernet_mtu = static_cast<u16>(ramrod.cid);
  const control::OpenPort port = port_of(*function_);
  co_await chip_.order(port);
  const hsi::Event changed{.protocol = hsi::Protocol::kCommon,
                           .opcode = static_cast<u8>(hsi::DeviceEvent::kMtuChanged),
                           .is_async = true};
  co_await chip_.announce(changed);
  co_return kOk;
}

Handler Storm::query_statistics(hsi::Ramrod ramrod) {
  if (ramrod.cid >= hsi::kStatisticsQueues) co_return kBadData;
  const control::QueryPort port;
  co_await chip_.order(port);
  hsi::RamrodOutput output = chip_.outcome.reply.output;
  const hsi::CreateQpData queue{.statistics_queue = static_cast<u8>(ramrod.cid)};
  for (const u16 engine : kEngines) {
    co_await order_half(Verb::kReadStatistics, engine, queue);
    output.statistics += chip_.outcome.reply.output.statistics;
  }
  if (function_->is_iwarp) {
    const control::Stream streams{control::Stream::Verb::kReadStatistics};
    co_await chip_.order(streams);
    output.statistics += chip_.outcome.reply.output.statistics;
  }
  co_await write_output(ramrod, output);
  co_return kOk;
}

Handler Storm::start_ll2(hsi::Ramrod ramrod) {
  const auto rings = data<hsi::Ll2QueueData>(co_await read<hsi::Ll2QueueData>(ramrod));
  if (!rings || !rings->is_sound() || ramrod.cid >= hsi::kLl2Queues) co_return kBadData;
  ll2_queues_.insert(ramrod.cid);
  const control::Ll2Queue queue{static_cast<u8>(ramrod.cid), rings};
  co_await chip_.order(queue);
  co_return kOk;
}

Handler Storm::stop_ll2(hsi::Ramrod ramrod) {
  ll2_queues_.erase(ramrod.cid);
  const control::Ll2Queue queue{static_cast<u8>(ramrod.cid)};
  co_await chip_.order(queue);
  co_return kOk;
}

Handler Storm::register_region(hsi::Ramrod ramrod) {
  const auto region = data<hsi::RegionData>(co_await read<hsi::RegionData>(ramrod));
  if (!region || !region->is_sound()) co_return kBadData;
  const control::OpenKey key{next_generation(), *region};
  co_await chip_.order(key);
  co_return chip_.outcome.reply.ok ? kOk : kRegisterMrBadState;
}

Handler Storm::deregister_region(hsi::Ramrod ramrod) {
  const auto region = data<hsi::RegionData>(co_await read<hsi::RegionData>(ramrod));
  if (!region) co_return kBadData;
  const control::CloseKey key{region->key};
  co_await chip_.order(key);
  if (!chip_.outcome.reply.ok) co_return kDeregisterMrBadState;
  // The host may free the memory next, so the DMA of packets that passed the key check must be
  // over.
  for (const u16 engine : kEngines) co_await order_half(Verb::kFence, engine);
  co_return kOk;
}

}  // namespace qedsim::storm

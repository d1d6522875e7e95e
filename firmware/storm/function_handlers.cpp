// Ramrods for the whole RDMA function: its CNQs and memory keys.
#include "firmware/storm/storm.h"

namespace qedsim::storm {
namespace {

constexpr std::array<u16, 2> kEngines{hsi::responder_of(0), hsi::requester_of(0)};

bool is_sound_cnq(const hsi::CnqEntry& cnq) {
  return cnq.pages >= 1 && cnq.pages <= hsi::kMaxCnqPages &&
         cnq.status_block != hsi::kSlowPathStatusBlock && cnq.status_block < hsi::kStatusBlocks &&
         cnq.status_index < hsi::kStatusIndexes;
}

}  // namespace

Handler Storm::init_function(hsi::Ramrod ramrod) {
  using Data = hsi::FunctionInitData;
  co_await chip_.read(ramrod.data_address, Data::kRoceData + kSizeOf<hsi::RoceInitData>);
  const std::vector<u8> bytes = chip_.outcome.bytes;
  const auto function = decode<Data>(bytes);
  if (!function || function->cnqs == 0 || function->cnqs > hsi::kMaxCnqs) co_return kBadData;

  std::vector<control::OpenCnq> cnqs;
  ByteView entries = ByteView(bytes).subspan(Data::kCnqEntries);
  for (u8 number = 0; number < function->cnqs; ++number) {
    hsi::CnqEntry entry{};
    if (!take(entries, entry) || !is_sound_cnq(entry)) co_return kBadData;
    cnqs.push_back({number, next_generation(), entry});
  }
  function_ = {ramrod.protocol == hsi::Protocol::kIwarp, function->cnqs,
               function->narrow_cq_doorbells};
  for (const control::OpenCnq& cnq : cnqs) co_await chip_.order(cnq);
  if (function_->is_iwarp) co_return kOk;

  const auto roce = decode_whole<hsi::RoceInitData>(ByteView(bytes).subspan(Data::kRoceData));
  port_.datagram_queue = roce.datagram_queue;
  port_.cnp_interval_us = roce.sends_cnps ? std::optional(roce.cnp_interval_us) : std::nullopt;
  co_await chip_.order(port_);
  co_return kOk;
}

std::vector<platform::Control> Storm::orders_to_close_function() const {
  std::vector<platform::Control> orders;
  for (const u16 engine : kEngines) orders.emplace_back(half_order(Verb::kClearStatistics, engine));
  if (function_->is_iwarp) orders.emplace_back(control::Stream{control::Stream::Verb::kReset});
  orders.emplace_back(control::CloseCnqs{});
  return orders;
}

Handler Storm::close_function() {
  const std::vector<platform::Control> orders = orders_to_close_function();
  for (const platform::Control& order : orders) co_await chip_.order(order);
  connections_.clear();
  streams_by_cid_.clear();
  function_.reset();
  co_return kOk;
}

Handler Storm::update_limiters(hsi::Ramrod ramrod) {
  const auto settings = data<hsi::LimiterData>(co_await read<hsi::LimiterData>(ramrod));
  if (!settings || !settings->is_sound()) co_return kBadData;
  const control::SetLimiters limiters{*settings};
  limiters_are_set_ = true;
  co_await chip_.order(limiters);
  co_return kOk;
}

Handler Storm::resize_cnq(hsi::Ramrod ramrod) {
  const auto ring = data<hsi::CnqEntry>(co_await read<hsi::CnqEntry>(ramrod));
  if (!ring || ramrod.cid >= function_->cnqs || !is_sound_cnq(*ring)) co_return kBadData;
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

Handler Storm::query_statistics(hsi::Ramrod ramrod) {
  const auto request = data<hsi::OutputRequest>(co_await read<hsi::OutputRequest>(ramrod));
  if (!request || ramrod.cid >= hsi::kStatisticsQueues) co_return kBadData;
  const control::QueryPort port;
  co_await chip_.order(port);
  hsi::Statistics sums = chip_.outcome.reply.output.statistics;
  const hsi::CreateQpData queue{.statistics_queue = static_cast<u8>(ramrod.cid)};
  for (const u16 engine : kEngines) {
    co_await order_half(Verb::kReadStatistics, engine, queue);
    sums += chip_.outcome.reply.output.statistics;
  }
  if (function_->is_iwarp) {
    const control::Stream streams{control::Stream::Verb::kReadStatistics};
    co_await chip_.order(streams);
    sums += chip_.outcome.reply.output.statistics;
  }
  co_await chip_.write(request->output_address, sums);
  co_return kOk;
}

Handler Storm::register_region(hsi::Ramrod ramrod) {
  const auto request = data<hsi::RegisterMrData>(co_await read<hsi::RegisterMrData>(ramrod));
  const auto region = request ? request->region() : std::nullopt;
  if (!region) co_return kBadData;
  const control::OpenKey key{next_generation(), *region};
  co_await chip_.order(key);
  co_return chip_.outcome.reply.ok ? kOk : kRegisterMrBadState;
}

Handler Storm::deregister_region(hsi::Ramrod ramrod) {
  const auto region = data<hsi::DeregisterMrData>(co_await read<hsi::DeregisterMrData>(ramrod));
  if (!region || region->tid >= hsi::kMaxTids) co_return kBadData;
  const control::CloseKey key{hsi::make_key(region->tid, 0)};
  co_await chip_.order(key);
  if (!chip_.outcome.reply.ok) co_return kDeregisterMrBadState;
  // The host may free the memory next, so the DMA of packets that passed the key check must be
  // over.
  for (const u16 engine : kEngines) co_await order_half(Verb::kFence, engine);
  co_return kOk;
}

}  // namespace qedsim::storm

#include "model/nic/state/key_table.h"

#include "hal/hsi/dif.h"

namespace qedsim::nic {
namespace {

Mapping mapping_of(const KeyContext& key) {
  const hsi::RegionData& region = key.region;
  if (region.levels == 0) return {};
  const u64 bytes = region.has_dif ? hsi::with_dif(region.length) : region.length;
  const u64 end = (region.origin & low_bits(region.page_shift)) + bytes;
  return {.pbl_address = region.pbl_address,
          .origin = region.origin,
          .generation = key.generation,
          .last_page = static_cast<u32>((std::max<u64>(end, 1) - 1) >> region.page_shift),
          .levels = region.levels,
          .page_shift = region.page_shift,
          .table_shift = region.table_shift,
          .zero_based = region.zero_based};
}

}  // namespace

KeyTable::KeyTable(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params)
    : Block(name, domain), cache_(*params.entries) {}

void KeyTable::step(Cycle /*now*/) {
  if (!page_writes.empty()) set_page(page_writes.pop());
  if (!dma.done.empty()) {
    const TransferDone done = dma.done.pop();
    if (done.kind == DmaKind::kRead) finish_fetch(done);
  }
  if (!fetching_) serve_next_source();
  report_hold(*this);
}

void KeyTable::serve_next_source() {
  for (u32 i = 0, source = source_; i < kSources; ++i, source = after(source)) {
    if (const auto key = key_waiting_at(source)) {
      source_ = source;
      return serve(*key);
    }
  }
}

/// The keys of a page go with it. The cache writes through, so nothing else is lost.
void KeyTable::set_page(const RegisterWrite& write) {
  pages_.set(write);
  cache_.for_each([this](Entry& entry) {
    if (entry.tid && !pages_.address_of(*entry.tid)) entry = {};
  });
}

void KeyTable::finish_fetch(const TransferDone& fetch) {
  Entry& entry = cache_[fetch.tag % cache_.size()];
  entry = {fetch.tag, fetch.ok ? decode_whole<KeyContext>(fetch.data.bytes()) : KeyContext{}};
  if (!is_named(entry.context.state) || !entry.context.region.is_sound()) entry.context = {};
  fetching_ = false;
  just_fetched_ = true;
}

std::optional<u32> KeyTable::key_waiting_at(u32 source) {
  if (source == kControlSource) {
    if (controls.empty()) return std::nullopt;
    const auto* open = std::get_if<platform::control::OpenKey>(&controls.front());
    return open != nullptr ? open->data.key
                           : std::get<platform::control::CloseKey>(controls.front()).key;
  }
  Client& client = clients[source];
  if (!client.checks.empty()) {
    return client.first_look_up ? client.first_look_up->parent_key
                                : client.checks.front().range.key;
  }
  if (client.changes.empty()) return std::nullopt;
  const hsi::KeyOperation& operation = client.changes.front().operation;
  const bool needs_parent =
      operation.control.type == hsi::RequestType::kBind && !client.first_look_up;
  return needs_parent ? operation.parent_key : operation.key;
}

void KeyTable::serve(u32 key) {
  const bool can_answer =
      source_ == kControlSource ? replies.has_credit() : clients[source_].results.has_credit();
  if (!can_answer || !dma.start.has_credit()) return;

  // TID 0 is reserved, and has no context.
  const u32 tid = hsi::tid_of(key);
  const std::optional<u64> address = tid != 0 ? pages_.address_of(tid) : std::nullopt;
  Entry& entry = cache_[tid % cache_.size()];
  if (address && entry.tid != tid) {
    dma.start.push(Transfer::read(*address, hsi::kTidContexts.context_bytes, tid));
    fetching_ = true;
    ++misses_;
    return;
  }
  if (!std::exchange(just_fetched_, false) && address) ++hits_;

  if (!address) absent_key_ = {};
  KeyContext& context = address ? entry.context : absent_key_;
  if (source_ == kControlSource) {
    handle_order(key, context, address.has_value());
  } else if (Client& client = clients[source_]; !client.checks.empty()) {
    check(client, context);
  } else {
    change(client, context);
  }
  source_ = after(source_);
}

void KeyTable::check(Client& client, const KeyContext& context) {
  const KeyCheck& wanted = client.checks.front();
  if (client.first_look_up) {
    const KeyContext window = *std::exchange(client.first_look_up, std::nullopt);
    const bool lives = context.state == KeyContext::State::kValid &&
                       context.generation == window.parent_generation;
    return answer(client, lives ? KeyVerdict::kAllowed : KeyVerdict::kUnknownKey,
                  lives ? context : window,
                  window.region.origin + window.offset_of(wanted.range.address));
  }
  const bool is_reserved = wanted.range.key == hsi::kReservedLkey && wanted.user.privileged &&
                           wanted.access <= KeyAccess::kLocalWrite;
  const KeyVerdict verdict = is_reserved ? KeyVerdict::kAllowed : context.judge(wanted);
  if (verdict == KeyVerdict::kAllowed && context.region.is_window()) {
    client.first_look_up = context;
    return wake_next();
  }
  answer(client, verdict, context, wanted.range.address);
}

void KeyTable::answer(Client& client, KeyVerdict verdict, const KeyContext& region, u64 address) {
  const KeyCheck check = client.checks.pop();
  const u32 tid = hsi::tid_of(check.range.key);
  if (verdict == KeyVerdict::kAllowed) {
    return client.results.push(
        {verdict,
         {mapping_of(region), address, check.range.length, region.region.has_dif ? tid : 0}});
  }
  ++violations_;
  log(LogLevel::kWarning, {region.region.is_window() ? ObjectKind::kMw : ObjectKind::kMr, tid},
      "{} of {} bytes at {:#x} with key {:#x} refused: {}: {}", name_of(check.access),
      check.range.length, check.range.address, check.range.key, name_of(verdict),
      history_.explain(verdict, check, region));
  client.results.push({verdict});
}

void KeyTable::change(Client& client, KeyContext& context) {
  const hsi::RequestType type = client.changes.front().operation.control.type;
  if (type == hsi::RequestType::kBind && !client.first_look_up) {
    client.first_look_up = context;
    return wake_next();
  }
  const auto [operation, user] = client.changes.pop();
  KeyVerdict verdict{};
  if (type == hsi::RequestType::kBind) {
    verdict = context.bind(operation, user, *std::exchange(client.first_look_up, std::nullopt));
  } else if (type == hsi::RequestType::kFastRegister) {
    verdict =
        context.register_fast(operation, user, Generation{kOwnGenerations | ++last_generation_});
  } else {
    verdict = context.invalidate(operation.key, user);
  }

  const bool done = verdict == KeyVerdict::kAllowed;
  if (done) store(operation.key, context);
  ++(done ? changes_ : violations_);
  log(done ? LogLevel::kDebug : LogLevel::kWarning,
      {context.region.is_window() ? ObjectKind::kMw : ObjectKind::kMr, hsi::tid_of(operation.key)},
      "{} with key {:#x}: {}", name_of(type), operation.key, name_of(verdict));
  client.results.push({verdict});
}

void KeyTable::handle_order(u32 key, KeyContext& context, bool has_page) {
  const platform::Control control = controls.pop();
  const auto* open = std::get_if<platform::control::OpenKey>(&control);
  const bool ok = has_page && (context.state == KeyContext::State::kAbsent) == (open != nullptr);
  if (ok) {
    if (open == nullptr) history_.note_deregistration(context.region.key, local_time());
    context = open != nullptr ? KeyContext::registered(open->data, open->generation) : KeyContext{};
    store(key, context);
  }
  replies.push({.ok = ok});
}

void KeyTable::store(u32 key, const KeyContext& context) {
  dma.start.push(Transfer::write({}, *pages_.address_of(hsi::tid_of(key)), encode(context)));
}

void KeyTable::show_state(Fields& field) const {
  show_wait(field, is_held_up() ? WaitsFor::kMemory : WaitsFor::kNothing);
}

}  // namespace qedsim::nic

#include "sim/drivers/smc/key_exchange.h"

namespace qedsim::smc {
namespace {

using wire::smc::ConfirmRkey;
using wire::smc::ConfirmRkeyCont;
using wire::smc::DeleteRkey;
using wire::smc::LlcType;

constexpr Time kLongestPause = 250ms;

/// Builds a response, which is a copy of the request with the result flags set.
template <class Request>
Request answered(Request request, bool negative, bool retry) {
  request.reply = true;
  request.negative = negative;
  request.retry = retry;
  return request;
}

}  // namespace

void KeyExchange::confirm(RmbId rmb) {
  unconfirmed_[rmb] = Verdict::kPending;
  to_confirm_.push_back(rmb);
}

KeyExchange::Verdict KeyExchange::verdict_on(RmbId rmb) const {
  const auto found = unconfirmed_.find(rmb);
  return found != unconfirmed_.end() ? found->second : Verdict::kConfirmed;
}

void KeyExchange::release(RmbId rmb) {
  unconfirmed_.erase(rmb);
  std::erase(to_confirm_, rmb);
  to_delete_.push_back(rmb);
}

void KeyExchange::receive(LinkId link, const ConfirmRkey& message, bool links_are_changing) {
  if (message.reply) {
    if (awaits(link, message.kType, message.key)) on_confirm_reply(message.negative, message.retry);
    return;
  }
  // If the server is changing links, that takes priority and the client must retry (3.5.5.3.1).
  const bool must_retry = links_are_changing && tables_.role == Role::kServer;
  continued_ = must_retry ? nullptr : tables_.learn_peer_rmb(link, {message.key, message.address});
  if (continued_) {
    tables_.learn_peer_key(continued_, link, {message.key, message.address});
    learn_keys(message.keys.first(message.left));
  }
  // Linux also sets both the negative and the retry flag when its key table is full.
  tables_.operations.send(link, answered(message, !continued_, !continued_));
}

void KeyExchange::receive(LinkId link, const ConfirmRkeyCont& message, bool links_are_changing) {
  if (message.reply) {
    if (awaits(link, message.kType, {})) on_confirm_reply(message.negative, message.retry);
    return;
  }
  const bool must_retry = links_are_changing && tables_.role == Role::kServer;
  if (continued_) learn_keys(message.keys.first(message.left));
  tables_.operations.send(link, answered(message, must_retry || !continued_, must_retry));
}

void KeyExchange::receive(LinkId link, const DeleteRkey& message) {
  if (message.reply) {
    if (awaits(link, message.kType, message.keys.first(1).front().key)) conclude(true);
    return;
  }
  DeleteRkey reply = message;
  reply.reply = true;
  reply.unknown = 0;
  u8 bit = 0x80;
  for (const auto [key] : message.keys.first(message.count)) {
    if (!tables_.forget_peer_rmb(link, key)) reply.unknown |= bit;
    bit >>= 1;
  }
  reply.negative = reply.unknown != 0;
  tables_.operations.send(link, reply);
}

void KeyExchange::on_add_link() {
  if (exchange_) exchange_->has_crossed_add_link = true;
}

void KeyExchange::expire() {
  const Time now = tables_.operations.now();
  if (exchange_ && tables_.state_of(exchange_->carrier) == LinkState::kInactive) repeat();
  if (exchange_ && now >= exchange_->deadline) {
    ++tables_.counters.llc_timeouts;
    // Two LLC timeouts are still shorter than the peer's timeout for the CLC message that depends
    // on this exchange.
    std::exchange(has_timed_out(*exchange_), true) ? conclude(false) : repeat();
  }
  if (paused_until_ <= now) paused_until_.reset();
}

void KeyExchange::begin_next() {
  if (exchange_ || is_idle() || paused_until_) return;
  const LinkId carrier = tables_.active_links().front();
  to_confirm_.empty() ? begin_deletion(carrier) : begin_confirmation(carrier);
}

Time KeyExchange::deadline() const {
  return exchange_ ? exchange_->deadline : paused_until_.value_or(kForever);
}

void KeyExchange::begin_confirmation(LinkId carrier) {
  const RmbId id = to_confirm_.front();
  to_confirm_.pop_front();
  GroupTables::Rmb& rmb = tables_.rmb(id);
  rmb.is_announced = true;
  std::vector<wire::smc::LinkKey> others;
  for (const LinkId link : tables_.active_links()) {
    if (link == carrier) continue;
    others.push_back({tables_.link(link).number, rmb.keys.at(link).key, rmb.keys.at(link).address});
  }
  const RemoteKey own = rmb.keys.at(carrier);
  ConfirmRkey request{
      .left = static_cast<u8>(others.size()), .key = own.key, .address = own.address};
  request.keys.fill_from(others);
  exchange_ = {request.kType, carrier, {id}, own.key, others, tables_.operations.now() + kLlcWait};
  tables_.operations.send(carrier, request);
}

void KeyExchange::begin_deletion(LinkId carrier) {
  DeleteRkey request{};
  std::vector<RmbId> rmbs;
  std::vector<wire::smc::BareKey> keys;
  for (; !to_delete_.empty() && rmbs.size() < kDeletedAtOnce; to_delete_.pop_front()) {
    keys.push_back({tables_.rmb(rmbs.emplace_back(to_delete_.front())).keys.at(carrier).key});
  }
  exchange_ = {request.kType,    carrier, rmbs,
               keys.front().key, {},      tables_.operations.now() + kLlcWait};
  request.count = static_cast<u8>(keys.size());
  request.keys.fill_from(keys);
  tables_.operations.send(carrier, request);
}

void KeyExchange::on_confirm_reply(bool negative, bool retry) {
  if (negative && retry) {
    paused_until_ = tables_.operations.now() + pause_;
    pause_ = std::min(2 * pause_, kLongestPause);
    return repeat();
  }
  if (exchange_->has_crossed_add_link) return repeat();
  if (negative || exchange_->unsent_keys.empty()) return conclude(!negative);

  ConfirmRkeyCont request{.left = static_cast<u8>(exchange_->unsent_keys.size())};
  request.keys.fill_from(exchange_->unsent_keys);
  exchange_->awaited = request.kType;
  exchange_->deadline = tables_.operations.now() + kLlcWait;
  tables_.operations.send(exchange_->carrier, request);
}

void KeyExchange::conclude(bool has_succeeded) {
  const Exchange exchange = *std::exchange(exchange_, std::nullopt);
  has_timed_out(exchange) = false;
  pause_ = kFirstPause;
  for (const RmbId rmb : exchange.rmbs) {
    if (exchange.is_deletion() && has_succeeded) {
      ++tables_.counters.rmbs_deleted;
      tables_.free_rmb(rmb);
    } else if (exchange.is_deletion()) {
      undeleted_.push_back(rmb);
    } else if (unconfirmed_.erase(rmb) != 0) {
      if (!has_succeeded) unconfirmed_[rmb] = Verdict::kRefused;
      answered_.push_back(rmb);
    }
  }
}

void KeyExchange::repeat() {
  const Exchange exchange = *std::exchange(exchange_, std::nullopt);
  ++tables_.counters.rkey_retries;
  if (exchange.is_deletion()) {
    to_delete_.insert(to_delete_.begin(), exchange.rmbs.begin(), exchange.rmbs.end());
  } else if (unconfirmed_.contains(exchange.rmbs.front())) {
    to_confirm_.push_front(exchange.rmbs.front());
  }
}

bool& KeyExchange::has_timed_out(const Exchange& exchange) {
  return exchange.is_deletion() ? has_deletion_timed_out_ : has_confirmation_timed_out_;
}

/// Keys are recorded even for a link that only this end knows to be lost, because the peer's Accept
/// or Confirm may still name the RMB by its key on that link.
void KeyExchange::learn_keys(std::span<const wire::smc::LinkKey> keys) {
  for (const auto& [number, key, address] : keys) {
    if (const auto link = tables_.last_numbered(number)) {
      tables_.learn_peer_key(continued_, *link, {key, address});
    }
  }
}

bool KeyExchange::awaits(LinkId link, LlcType type, std::optional<u32> first_key) {
  const bool fits = exchange_ && exchange_->carrier == link && exchange_->awaited == type &&
                    first_key.value_or(exchange_->first_key) == exchange_->first_key;
  if (!fits) ++tables_.counters.stray_messages;
  return fits;
}

}  // namespace qedsim::smc

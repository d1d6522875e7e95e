#include "sim/checkers/wire/request_log.h"

#include "hal/base/crc.h"
#include "model/transport/psn.h"

namespace qedsim::wire_rules {
namespace {

/// Acknowledged requests are kept for this many PSNs, to compare late duplicates with.
constexpr i64 kKeptBehind = 1024;
/// The limit where no acknowledgement is seen.
constexpr std::size_t kMostRequests = 1 << 16;

bool is_read(const RequestLog::Request& request) {
  return request.operation == wire::Operation::kRdmaReadRequest;
}

}  // namespace

RequestLog::RequestLog(u32 first_psn, std::optional<u32> mtu) : first_(first_psn), mtu_(mtu) {
  // Only a connection's setup tells the MTU in advance, so this PSN is the connection's first.
  if (mtu) open_ = wire::Message::kNone;
}

u32 RequestLog::psns_of(wire::Operation operation, u32 length) const {
  if (operation != wire::Operation::kRdmaReadRequest) return 1;
  return transport::packets_for(length, mtu_.value_or(kGreatestMtu));
}

bool RequestLog::is_sized(const Request& request) const {
  return mtu_ || !is_read(request) || request.reth.length <= least_mtu_;
}

RequestLog::Request RequestLog::request_of(const Packet& packet, LongPsn psn) const {
  // A resend has a probe and a reach of its own.
  wire::TransportHeaders headers = packet.headers;
  headers.bth.own_headers &= wire::own_header::kSelective;
  headers.placement.reach = 0;
  u32 crc = 0;
  wire::for_each_extension(headers, [&](const auto& one) { crc = crc32_of(encode(one), crc); });
  return {
      packet.stamp,
      psn + psns_of(headers.bth.operation, headers.reth.length),
      headers.bth.operation,
      headers.reth,
      packet.payload_bytes(),
      crc,
      packet.is_cut ? std::nullopt : std::optional(crc32_of(packet.payload)),
      headers.bth.service == wire::Service::kXrc ? std::optional(headers.xrc.srq) : std::nullopt,
      headers.has_placement() ? std::optional(headers.placement) : std::nullopt};
}

const RequestLog::Entry* RequestLog::at(LongPsn psn) const {
  const auto next = requests_.upper_bound(psn);
  if (next == requests_.begin() || std::prev(next)->second.end <= psn) return nullptr;
  return &*std::prev(next);
}

const RequestLog::Entry* RequestLog::after(LongPsn psn) const {
  const auto next = requests_.upper_bound(psn);
  return next == requests_.end() ? nullptr : &*next;
}

bool RequestLog::is_near(u32 psn, i64 margin) const {
  return place(psn) >= first_ - margin && place(psn) < end_ + margin;
}

bool RequestLog::awaits_mtu() const { return requests_.contains(frontier_); }

std::optional<u64> RequestLog::messages_before(LongPsn psn) const {
  if (psn == frontier_) return messages_;
  const Entry* entry = at(psn);
  if (entry == nullptr || entry->first < counted_from_ || psn > frontier_) return std::nullopt;
  return entry->second.messages_before;
}

/// A requester that has lost some responses to a READ may ask for any part of it again.
bool RequestLog::is_part_of(const Entry& part, const Entry& whole) const {
  if (!is_read(part.second) || !is_read(whole.second)) return false;
  const wire::Reth& inner = part.second.reth;
  const wire::Reth& outer = whole.second.reth;
  const u64 offset = inner.address - outer.address;
  const auto index = static_cast<u64>(part.first - whole.first);
  return inner.key == outer.key && offset <= outer.length &&
         inner.length <= outer.length - offset &&
         (mtu_ ? offset == index * *mtu_ : (offset == 0) == (index == 0));
}

std::optional<RequestLog::Difference> RequestLog::overlap(const Entry& read) const {
  for (const Entry* next = after(read.first); next != nullptr && next->first < read.second.end;
       next = after(next->first)) {
    if (is_part_of(*next, read)) continue;
    return Difference{fmt::format("this READ takes PSN {}, which frame {} took",
                                  on_wire(next->first), next->second.stamp.number)};
  }
  return std::nullopt;
}

std::optional<RequestLog::Difference> RequestLog::difference(const Packet& packet) const {
  const LongPsn psn = place(packet.headers.bth.psn);
  const Entry* entry = at(psn);
  if (entry == nullptr && psn >= end_) return std::nullopt;
  const Entry resent{psn, request_of(packet, psn)};
  if (entry == nullptr) return overlap(resent);
  const Request& now = resent.second;
  const Request& before = entry->second;
  if (is_part_of(resent, *entry) || (psn == entry->first && is_part_of(*entry, resent))) {
    return std::nullopt;
  }
  std::string_view what = "payload";
  if (now.operation != before.operation || now.xrc_srq.has_value() != before.xrc_srq.has_value()) {
    what = "opcode";
  } else if (psn != entry->first || now.headers_crc != before.headers_crc) {
    what = "extension header";
  } else if (now.payload_bytes != before.payload_bytes) {
    what = "length";
  } else if (!now.payload_crc || !before.payload_crc || now.payload_crc == before.payload_crc) {
    return std::nullopt;
  }
  return Difference{
      fmt::format("{} with PSN {} differs in its {} from frame {}, which took that PSN",
                  packet.name(), on_wire(psn), what, before.stamp.number),
      what == "payload"};
}

void RequestLog::add(const Packet& packet, Violations& found) {
  learn_mtu(packet, found);
  const LongPsn psn = place(packet.headers.bth.psn);
  const Entry added{psn, request_of(packet, psn)};
  if (const Entry* entry = at(psn)) {
    Request& request = requests_.at(entry->first);
    ++request.copies;
    if (is_read(request) && added.second.headers_crc != request.headers_crc) {
      request.is_reissued = true;
    }
    // The copy that came first may have been a reissue of only the READ's beginning.
    if (psn != entry->first || !is_part_of(*entry, added) || is_part_of(added, *entry)) return;
  }
  Request& request = requests_.insert_or_assign(psn, added.second).first->second;
  for (const Entry* next = after(psn); next != nullptr && next->first < request.end;
       next = after(psn)) {
    request.is_reissued = true;
    requests_.erase(next->first);
  }
  end_ = std::max(end_, request.end);
  if (psn < frontier_ && request.end > counted_from_) {
    // The messages were counted from a part of this READ, so the count starts again after it.
    counted_from_ = frontier_ = std::max(frontier_, request.end);
  }
  advance(found);
}

bool RequestLog::suits_mtu(const Packet& packet) const {
  const u32 bytes = packet.payload_bytes();
  if (mtu_ && bytes > *mtu_) return false;
  return packet.headers.traits().last || bytes >= mtu_.value_or(least_mtu_);
}

void RequestLog::learn_mtu(const Packet& packet, Violations& found) {
  const u32 bytes = packet.payload_bytes();
  const bool fills_mtu = !packet.headers.traits().last;
  if (fills_mtu ? !is_path_mtu(bytes) : bytes > kGreatestMtu) return;
  if (!suits_mtu(packet)) {
    found.push_back(violation(packet.stamp, Rule::kPathMtu,
                              "{} carries {} bytes, but the path MTU is {}{}", packet.name(), bytes,
                              mtu_ ? "" : "at least ", mtu_.value_or(least_mtu_)));
    return;
  }
  if (mtu_ || (!fills_mtu && bytes <= least_mtu_)) return;
  least_mtu_ = std::bit_ceil(bytes);
  if (fills_mtu || least_mtu_ == kGreatestMtu) {
    mtu_ = least_mtu_;
    resize_reads();
  }
  advance(found);
}

void RequestLog::resize_reads() {
  for (auto& [psn, request] : requests_) {
    request.end = psn + psns_of(request.operation, request.reth.length);
    end_ = std::max(end_, request.end);
    for (const Entry* next = after(psn); next != nullptr && next->first < request.end;
         next = after(psn)) {
      request.is_reissued = true;
      requests_.erase(next->first);
    }
  }
  if (const Entry* entry = at(frontier_); entry != nullptr && entry->first < frontier_) {
    counted_from_ = frontier_ = entry->second.end;
  }
}

void RequestLog::advance(Violations& found) {
  for (auto entry = requests_.find(frontier_);
       entry != requests_.end() && entry->first == frontier_ && is_sized(entry->second); ++entry) {
    entry->second.messages_before = messages_;
    follow(*entry, found);
  }
}

/// Moves the frontier past the request that is at it.
void RequestLog::follow(const Entry& entry, Violations& found) {
  const auto& [psn, request] = entry;
  const wire::OperationTraits traits = request.traits();
  const std::string_view name = name_of(request.operation);
  if (open_ && *open_ != (traits.first ? wire::Message::kNone : traits.message)) {
    found.push_back(violation(
        request.stamp, Rule::kOpcodeSequence, "{} with PSN {} comes {}", name, on_wire(psn),
        is_between_messages() ? "with no message begun"
                              : fmt::format("before the {} has ended", name_of(*open_))));
    write_bytes_left_.reset();
  }
  if (open_srq_ && !traits.first && request.xrc_srq != open_srq_) {
    found.push_back(violation(request.stamp, Rule::kOpcodeSequence,
                              "{} with PSN {} does not name XRC SRQ {}, as its message has", name,
                              on_wire(psn), *open_srq_));
  }
  follow_placement(entry, found);
  open_srq_ = traits.last ? std::nullopt : request.xrc_srq;
  if (traits.message == wire::Message::kWrite && traits.first) {
    write_bytes_left_ = request.reth.length;
  }
  if (write_bytes_left_) {
    const i64 left = *write_bytes_left_;
    if (traits.last ? request.payload_bytes != left : request.payload_bytes >= left) {
      found.push_back(violation(request.stamp, Rule::kWriteLength,
                                "{} with PSN {} carries {} bytes, but the RETH's length leaves {}",
                                name, on_wire(psn), request.payload_bytes, left));
      write_bytes_left_.reset();
    } else {
      write_bytes_left_ = traits.last ? std::nullopt : std::optional(left - request.payload_bytes);
    }
  }
  open_ = traits.last ? wire::Message::kNone : traits.message;
  if (traits.last) ++messages_;
  frontier_ = request.end;
}

void RequestLog::follow_placement(const Entry& entry, Violations& found) {
  const auto& [psn, request] = entry;
  const std::optional<Request> previous =
      std::exchange(previous_, request.placement ? std::optional(request) : std::nullopt);
  if (!request.placement || !previous || previous->end != psn) return;
  const wire::OperationTraits before = previous->traits();
  const auto receive = static_cast<u16>(previous->placement->receive +
                                        (before.last && before.needs_receive() ? 1 : 0));
  const bool continues = !request.traits().first;
  std::string_view what;
  if (request.placement->receive != receive) {
    what = "receive number";
  } else if (continues && request.placement->index != previous->placement->index + 1) {
    what = "index";
  } else if (continues && encode(request.reth) != encode(previous->reth)) {
    what = "RETH";
  } else {
    return;
  }
  found.push_back(violation(request.stamp, Rule::kPlacement,
                            "the {} of {} with PSN {} does not follow from that of frame {}", what,
                            name_of(request.operation), on_wire(psn), previous->stamp.number));
}

/// A WRITE's length tells what the packets in a hole must have been.
void RequestLog::pass_hole(LongPsn next) {
  const i64 missing = next - frontier_;
  const i64 packets_left =
      write_bytes_left_ && mtu_ ? divide_up(*write_bytes_left_, i64{*mtu_}) : 0;
  if (packets_left > missing) {
    *write_bytes_left_ -= missing * *mtu_;
  } else {
    write_bytes_left_.reset();
    open_ = packets_left == missing ? std::optional(wire::Message::kNone) : std::nullopt;
  }
  open_srq_.reset();
  counted_from_ = frontier_ = next;
}

void RequestLog::skip_to(LongPsn psn, Violations& found) {
  while (frontier_ < psn) {
    const Entry* next = after(frontier_);
    const LongPsn resume = next != nullptr ? next->first : psn;
    if (!awaits_mtu()) skipped_ += static_cast<u64>(std::min(resume, psn) - frontier_);
    pass_hole(awaits_mtu() ? resume : std::min(resume, psn));
    advance(found);
  }
}

void RequestLog::forget_before(LongPsn acknowledged, Violations& found) {
  while (requests_.size() > 1 && (requests_.size() > kMostRequests ||
                                  requests_.begin()->second.end < acknowledged - kKeptBehind)) {
    skip_to(requests_.begin()->second.end, found);
    requests_.erase(requests_.begin());
  }
}

}  // namespace qedsim::wire_rules

#include "model/nic/port/parser.h"

#include "hal/wire/net/ecn.h"
#include "hal/wire/roce/icrc.h"

namespace qedsim::nic {

Parser::Parser(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params,
               bool is_iwarp, wire::Extensions extensions)
    : Block(name, domain),
      params_(params),
      is_iwarp_(is_iwarp),
      dialect_(extensions.any() ? wire::Dialect::kExtended : wire::Dialect::kIbta),
      takes_feedback_(extensions.feedback) {}

void Parser::step(Cycle now) {
  if (!controls.empty() && replies.has_credit()) handle_order(controls.pop());
  if (in.empty() && loopback.empty()) return;
  if (now < busy_until_) return wake_at(busy_until_);
  if (!can_steer()) return;

  const bool is_looped = !loopback.empty() && (favours_loopback_ || in.empty());
  favours_loopback_ = !is_looped;
  wire::Frame frame = (is_looped ? loopback : in).pop();
  if (is_looped) wire::seal_icrc(frame.bytes());
  busy_until_ = now + clock().beats(frame.size());
  parse(std::move(frame), is_looped, busy_until_ + *params_.latency);
}

bool Parser::can_steer() {
  if (is_iwarp_) return to_ll2.has_credit() && segments.has_credit();
  return to_ll2.has_credit() && requests.has_credit() && responses.has_credit() &&
         cnps.has_credit() && (!takes_feedback_ || feedback.has_credit());
}

void Parser::handle_order(const platform::Control& control) {
  if (const auto* open = std::get_if<platform::control::OpenPort>(&control)) {
    if (!port_) totals_ = {};
    port_ = *open;
  } else if (std::holds_alternative<platform::control::ClosePort>(control)) {
    port_.reset();
  }
  replies.push({.output = {.statistics = totals_}});
}

void Parser::parse(wire::Frame frame, bool is_looped, Cycle due) {
  const auto link = wire::parse_link_layer(frame.bytes());
  if (!link) return drop(dropped_malformed_);
  if (!port_) return drop(dropped_address_);
  const wire::MacAddress& mac = link->header.destination;
  const bool is_ours = mac == port_->mac || is_looped ||
                       std::ranges::find(port_->other_macs, mac) != port_->other_macs.end();
  const bool is_overheard = !is_ours && !wire::is_multicast(mac);
  if (is_overheard && !port_->is_promiscuous) return drop(dropped_address_);
  if (link->payload.size() > port_->ethernet_mtu) return drop(dropped_too_long_);
  if (is_overheard || !wire::has_network_layer(link->header.type))
    return to_ll2.push({std::move(frame)}, due);

  const auto network = wire::parse_network_layer(*link);
  if (!network || !network->checksum_ok) return drop(dropped_malformed_);
  if (is_iwarp_ && wire::is_tcp(*network))
    return segments.push({std::move(frame), *link, *network}, due);
  if (is_iwarp_ || !wire::is_roce(*link, *network)) return to_ll2.push({std::move(frame)}, due);
  if (!is_ours) return drop(dropped_address_);  // There are no multicast groups.

  const auto packet = wire::parse_roce(*network, dialect_);
  if (!packet) return drop(dropped_malformed_);
  if (!packet->icrc_ok) {
    ++totals_.icrc_errors;
    return drop(dropped_icrc_);
  }
  const wire::Bth& bth = packet->headers.bth;
  const bool is_ack =
      wire::is_reliable_connection(bth.service) && bth.operation == wire::Operation::kAcknowledge;
  if (bth.version != 0 ||
      (is_ack && packet->payload.size() > (packet->headers.has_sack() ? wire::kMaxSackBytes : 0)))
    return drop(dropped_malformed_);

  const auto payload_offset = static_cast<u32>(packet->payload.data() - frame.bytes().data());
  steer({.frame = std::move(frame),
         .headers = packet->headers,
         .source = network->source,
         .destination = network->destination,
         .payload_offset = payload_offset,
         .payload_bytes = static_cast<u32>(packet->payload.size()),
         .vlan = link->vlan ? link->vlan->id : u16{0},
         .met_congestion = wire::is_marked(network->traffic_class) &&
                           link->header.type != wire::EtherType::kRoceV1},
        due);
}

void Parser::steer(Arrival&& arrival, Cycle due) {
  const wire::Bth& bth = arrival.headers.bth;
  if (bth.service == wire::Service::kUd) return steer_datagram(std::move(arrival), due);
  const bool is_feedback = takes_feedback_ && bth.service == wire::Service::kFeedback &&
                           bth.has(wire::own_header::kProbe);
  if (!wire::is_reliable_connection(bth.service) && bth.service != wire::Service::kCnp &&
      !is_feedback) {
    return drop(dropped_service_);
  }
  const auto icid = static_cast<u16>(bth.destination_qp);
  if (bth.destination_qp != (hsi::kQpNumberPrefix | hsi::responder_of(icid))) {
    ++totals_.silent_drops;
    if (*dropped_qp_number_ == 0) {
      log(LogLevel::kWarning, "ignores packets from {} for qp_num {:#x}, which no QP can have",
          wire::to_string(arrival.source), bth.destination_qp);
    }
    return drop(dropped_qp_number_);
  }

  ++packets_;
  if (may_log(LogLevel::kTrace)) {
    log(LogLevel::kTrace, {ObjectKind::kQp, hsi::qp_index_of(icid)}, "received {}",
        wire::describe_transport(arrival.headers, arrival.payload_bytes));
  }
  if (bth.service == wire::Service::kCnp) return cnps.push(hsi::limiter_of(icid), due);
  const bool is_response = arrival.headers.traits().is_response();
  arrival.icid = is_response ? hsi::requester_of(icid) : icid;
  if (is_feedback) return feedback.push(std::move(arrival), due);
  (is_response ? responses : requests).push(std::move(arrival), due);
}

void Parser::steer_datagram(Arrival&& arrival, Cycle due) {
  const wire::TransportHeaders& headers = arrival.headers;
  if (headers.bth.operation != wire::Operation::kSendOnly &&
      headers.bth.operation != wire::Operation::kSendOnlyWithImmediate) {
    return drop(dropped_service_);
  }
  ++packets_;
  to_ll2.push({std::move(arrival.frame), port_->datagram_queue, headers.bth.destination_qp,
               headers.deth.source_qp},
              due);
}

void Parser::drop(Counter& reason) {
  ++reason;
  log(LogLevel::kDebug, "{}", reason.name());
}

}  // namespace qedsim::nic

#include "sim/output/report/ladder.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sim/output/decode/decode.h"
#include "sim/ranks/gather.h"

namespace qedsim::sim {
namespace {

/// The frame types that the ladder shows besides driver messages: those that set up, refuse, repair
/// or break a connection.
constexpr std::array<std::string_view, 12> kStepPrefixes{
    "arp_", "neighbour_", "tcp_syn",         "tcp_fin", "tcp_rst", "mpa_re",
    "clc_", "llc_",       "rdmap_terminate", "nak",     "repair",  "sack"};

bool is_nak(const wire::TransportHeaders& headers) {
  return headers.bth.operation == wire::Operation::kAcknowledge &&
         headers.aeth.kind != wire::AckKind::kAck;
}

/// A quick filter that avoids decoding most RoCE data packets.
bool may_be_message(const wire::Frame& frame) {
  const auto link = wire::parse_link_layer(frame.bytes());
  if (!link || link->header.type == wire::EtherType::kMacControl) return false;
  const auto network = wire::parse_network_layer(*link);
  if (!network || !wire::is_roce(*link, *network)) return true;
  const auto packet = wire::parse_roce(*network);
  if (!packet || wire::is_notification(packet->headers.bth.service)) return false;
  if (packet->headers.bth.repair || (packet->headers.has_sack() && !packet->payload.empty()))
    return true;
  const wire::OperationTraits traits = packet->headers.traits();
  return (traits.message == wire::Message::kSend && traits.first) || is_nak(packet->headers);
}

/// Identifies a frame by its MAC addresses and the bytes after the IP checksum. Neither changes
/// when a switch marks the frame.
std::string identity_of(const wire::Frame& frame) {
  constexpr std::size_t kAddressBytes = 12;
  constexpr std::size_t kPastIpChecksum = 30;
  std::string bytes(frame.bytes().begin(), frame.bytes().end());
  return bytes.erase(kAddressBytes, kPastIpChecksum - kAddressBytes);
}

}  // namespace

Ladder::Ladder(Ranks& ranks) : ranks_(ranks) {
  for (std::string& type : message_types()) message_types_.insert(std::move(type));
}

platform::FrameTap& Ladder::watch(const std::string& name, const wire::MacAddress& address) {
  Port& port = ports_.emplace_back(*this, name);
  port_names_[address] = port.name;
  return port;
}

void Ladder::watch(const FaultTally& tally) {
  rules_.push_back(&tally.rule());
  tally.report_to([this, rule = tally.number()](const Firing& firing) {
    observations_.push_back(
        {firing.time, Observation::Kind::kFault, std::string(firing.place), firing.frame, rule});
  });
}

void Ladder::Port::sent(const wire::Frame& frame, Time time) {
  if (may_be_message(frame))
    ladder.observations_.push_back({time, Observation::Kind::kSent, name, frame});
}

void Ladder::Port::received(const wire::Frame& frame, Time time) {
  if (!may_be_message(frame)) return;
  ladder.observations_.push_back({time, Observation::Kind::kReceived, name, frame});
}

void Ladder::write_before(Time time) {
  const auto source = [](const Observation& one) {
    return std::pair(one.kind, std::string_view(one.place));
  };
  gather(ranks_, observations_);
  drain_before(observations_, time, source, [&](const Observation& observation) {
    if (observation.kind == Observation::Kind::kSent) return add_message(observation);
    if (observation.kind == Observation::Kind::kFault) return add_fault(observation);
    if (Rung* rung = in_flight(observation.frame)) {
      rung->arrival = observation.time;
      in_flight_.erase(identity_of(observation.frame));
    }
  });
}

void Ladder::add_message(const Observation& observation) {
  DecodedFrame frame = decode_frame(observation.frame.bytes());
  if (frame.roce && is_nak(frame.roce->headers)) frame.types.emplace_back("nak");
  std::erase_if(frame.types, [&](std::string_view type) { return !is_message_type(type); });
  if (frame.types.empty()) return;

  const std::string_view to = destination_of(observation.frame);
  if (rungs_.size() >= kMaxMessages ||
      kept_[{observation.place, to, frame.types.front()}] >= allowance_) {
    // This may be a retransmission of a lost message, which must not be shown as having arrived.
    in_flight_.erase(identity_of(observation.frame));
    ++skipped_;
    return;
  }
  ++kept_[{observation.place, to, frame.types.front()}];
  in_flight_[identity_of(observation.frame)] =
      &rungs_.emplace_back(Rung{.time = observation.time,
                                .from = observation.place,
                                .to = to,
                                .label = std::string(frame.types.back()),
                                .text = std::move(frame.text),
                                .skipped = std::exchange(skipped_, 0)});
}

void Ladder::add_fault(const Observation& observation) {
  Rung* rung = observation.frame ? in_flight(observation.frame) : nullptr;
  u32& kept = faults_kept_[observation.rule];
  if (kept < kFaultsOfEachRule) {
    ++kept;
    allowance_ += kMoreAfterEachFault;
    if (rung == nullptr) {
      DecodedFrame frame =
          observation.frame ? decode_frame(observation.frame.bytes()) : DecodedFrame{};
      rung = &rungs_.emplace_back(
          Rung{.time = observation.time,
               .label = std::string(frame.types.empty() ? "" : frame.types.back()),
               .text = std::move(frame.text),
               .skipped = std::exchange(skipped_, 0)});
    }
  }
  if (rung == nullptr) return;
  rung->fault = rules_[observation.rule];
  rung->fault_place = observation.place;
}

std::string_view Ladder::destination_of(const wire::Frame& frame) const {
  const auto port = port_names_.find(decode_whole<wire::EthernetHeader>(frame.bytes()).destination);
  return port != port_names_.end() ? port->second : "";
}

bool Ladder::is_message_type(std::string_view type) const {
  return message_types_.contains(type) ||
         std::ranges::any_of(kStepPrefixes, [&](auto prefix) { return type.starts_with(prefix); });
}

Ladder::Rung* Ladder::in_flight(const wire::Frame& frame) {
  if (in_flight_.empty()) return nullptr;
  const auto found = in_flight_.find(identity_of(frame));
  return found != in_flight_.end() ? found->second : nullptr;
}

Json Ladder::json() const {
  Json rungs = Json::array();
  for (const Rung& rung : rungs_) {
    Json& entry = rungs.emplace_back(Json::object());
    entry["ns"] = rung.time / 1ns;
    entry["from"] = rung.from;
    entry["to"] = rung.to;
    entry["label"] = rung.label;
    entry["text"] = rung.text;
    entry["skipped"] = rung.skipped;
    if (rung.arrival) entry["arrival_ns"] = *rung.arrival / 1ns;
    if (rung.fault == nullptr) continue;
    const FaultRule& rule = *rung.fault;
    Json& fault = entry["fault"];
    fault["name"] = *rule.name;
    fault["action"] = *rule.action;
    fault["place"] = rung.fault_place;
    if (rule.ramrod.has_value()) entry["label"] = name_of(*rule.ramrod);
    if (rule.applies_to_messages())
      entry["label"] = fmt::format("{}", fmt::join(*rule.match.type, ", "));
    if (rule.cuts_link() && rule.duration.has_value()) fault["for_ns"] = *rule.duration / 1ns;
  }
  Json json;
  json["rungs"] = std::move(rungs);
  json["skipped"] = skipped_;
  return json;
}

}  // namespace qedsim::sim

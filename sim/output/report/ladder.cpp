#include "sim/output/report/ladder.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sim/output/decode/decode.h"

namespace qedsim::sim {
namespace {

/// Besides the messages of drivers: the steps by which a connection is made, refused or broken.
constexpr std::array<std::string_view, 10> kStepPrefixes{
    "arp_",   "neighbour_", "tcp_syn", "tcp_fin",         "tcp_rst",
    "mpa_re", "clc_",       "llc_",    "rdmap_terminate", "nak"};

bool is_nak(const wire::TransportHeaders& headers) {
  return headers.bth.operation == wire::Operation::kAcknowledge &&
         headers.aeth.kind != wire::AckKind::kAck;
}

/// Spares the bulk of RoCE's frames the cost of decoding.
bool may_be_message(const wire::Frame& frame) {
  const auto link = wire::parse_link_layer(frame.bytes());
  if (!link || link->header.type == wire::EtherType::kMacControl) return false;
  const auto network = wire::parse_network_layer(*link);
  if (!network || !wire::is_roce(*link, *network)) return true;
  const auto packet = wire::parse_roce(*network);
  if (!packet || packet->headers.bth.service == wire::Service::kCnp) return false;
  const wire::OperationTraits traits = packet->headers.traits();
  return (traits.message == wire::Message::kSend && traits.first) || is_nak(packet->headers);
}

/// Its addresses and its tail, which stay the same if a switch marks it.
std::string identity_of(const wire::Frame& frame) {
  constexpr std::size_t kAddressBytes = 12;
  constexpr std::size_t kPastIpChecksum = 30;
  std::string bytes(frame.bytes().begin(), frame.bytes().end());
  return bytes.erase(kAddressBytes, kPastIpChecksum - kAddressBytes);
}

}  // namespace

Ladder::Ladder() {
  for (std::string& type : message_types()) message_types_.insert(std::move(type));
}

platform::FrameTap& Ladder::watch(const std::string& name, const wire::MacAddress& address) {
  Port& port = ports_.emplace_back(*this, name);
  port_names_[address] = port.name;
  return port;
}

void Ladder::watch(const FaultTally& tally) {
  tally.report_to([this](const Firing& firing) {
    sightings_.push_back(
        {firing.time, Sighting::Kind::kStruck, firing.place, firing.frame, &firing.rule});
  });
}

void Ladder::Port::sent(const wire::Frame& frame, Time time) {
  if (may_be_message(frame))
    ladder.sightings_.push_back({time, Sighting::Kind::kSent, name, frame});
}

void Ladder::Port::received(const wire::Frame& frame, Time time) {
  if (!may_be_message(frame)) return;
  ladder.sightings_.push_back({time, Sighting::Kind::kReceived, name, frame});
}

void Ladder::write_before(Time time) {
  const auto source = [](const Sighting& one) { return std::pair(one.kind, one.place); };
  drain_before(sightings_, time, source, [&](const Sighting& sighting) {
    if (sighting.kind == Sighting::Kind::kSent) return add_message(sighting);
    if (sighting.kind == Sighting::Kind::kStruck) return add_fault(sighting);
    if (Rung* rung = in_flight(sighting.frame)) {
      rung->arrival = sighting.time;
      in_flight_.erase(identity_of(sighting.frame));
    }
  });
}

void Ladder::add_message(const Sighting& sighting) {
  DecodedFrame frame = decode_frame(sighting.frame.bytes());
  if (frame.roce && is_nak(frame.roce->headers)) frame.types.emplace_back("nak");
  std::erase_if(frame.types, [&](std::string_view type) { return !is_message_type(type); });
  if (frame.types.empty()) return;

  const std::string_view to = addressee_of(sighting.frame);
  if (rungs_.size() >= kMaxMessages ||
      kept_[{sighting.place, to, frame.types.front()}] >= allowance_) {
    // It may be a repeat of one that was lost, which must not be taken for having arrived.
    in_flight_.erase(identity_of(sighting.frame));
    ++skipped_;
    return;
  }
  ++kept_[{sighting.place, to, frame.types.front()}];
  in_flight_[identity_of(sighting.frame)] =
      &rungs_.emplace_back(Rung{.time = sighting.time,
                                .from = sighting.place,
                                .to = to,
                                .label = std::string(frame.types.back()),
                                .text = std::move(frame.text),
                                .skipped = std::exchange(skipped_, 0)});
}

void Ladder::add_fault(const Sighting& sighting) {
  Rung* rung = sighting.frame ? in_flight(sighting.frame) : nullptr;
  u32& kept = faults_kept_[sighting.rule];
  if (kept < kFaultsOfEachRule) {
    ++kept;
    allowance_ += kMoreAfterEachFault;
    if (rung == nullptr) {
      DecodedFrame frame = sighting.frame ? decode_frame(sighting.frame.bytes()) : DecodedFrame{};
      rung = &rungs_.emplace_back(
          Rung{.time = sighting.time,
               .label = std::string(frame.types.empty() ? "" : frame.types.back()),
               .text = std::move(frame.text),
               .skipped = std::exchange(skipped_, 0)});
    }
  }
  if (rung == nullptr) return;
  rung->fault = sighting.rule;
  rung->fault_place = sighting.place;
}

std::string_view Ladder::addressee_of(const wire::Frame& frame) const {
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
    if (rule.suits_messages())
      entry["label"] = fmt::format("{}", fmt::join(*rule.match.type, ", "));
    if (rule.cuts_link() && rule.duration.has_value()) fault["for_ns"] = *rule.duration / 1ns;
  }
  Json json;
  json["rungs"] = std::move(rungs);
  json["skipped"] = skipped_;
  return json;
}

}  // namespace qedsim::sim

#include "model/nic/port/frame_summary.h"

#include "hal/wire/iwarp/ddp.h"
#include "hal/wire/iwarp/mpa.h"
#include "hal/wire/net/neighbour.h"
#include "hal/wire/net/pfc.h"
#include "hal/wire/net/tcp.h"
#include "hal/wire/roce/roce.h"

namespace qedsim::nic {
namespace {

/// The frames that have no opcode of their own.
enum class OtherFrame : u8 {
  kEthernet,
  kPfc,
  kIp,
  kUdp,
  kCnp,
  kUnknownOpcode,
  kMpaRequest,
  kMpaReply,
  kMpaReject,
  kFeedback,
};

/// The names are those of `qedsim decode`. An opcode of UC, UD or XRC has its service in front.
class OpcodeNames {
 public:
  static const OpcodeNames& get() {
    static const OpcodeNames kNames;
    return kNames;
  }

  [[nodiscard]] Fields::Names all() const { return names_; }
  template <NamedEnum E>
  [[nodiscard]] u8 of(E value) const {
    return std::get<Table<E>>(tables_).index_of(value);
  }
  [[nodiscard]] u8 of(const wire::Bth& bth) const {
    if (bth.service == wire::Service::kCnp) return of(OtherFrame::kCnp);
    if (bth.service == wire::Service::kFeedback) return of(OtherFrame::kFeedback);
    if (!is_named(bth.operation)) return of(OtherFrame::kUnknownOpcode);
    if (bth.service == wire::Service::kRc) return of(bth.operation);
    if (bth.service == wire::Service::kUc) return uc_.index_of(bth.operation);
    if (bth.service == wire::Service::kUd) return ud_.index_of(bth.operation);
    if (bth.service == wire::Service::kXrc) return xrc_.index_of(bth.operation);
    return of(OtherFrame::kUnknownOpcode);
  }

 private:
  template <NamedEnum E>
  class Table {
   public:
    explicit Table(std::vector<std::string>& names, const std::string& prefix = "") {
      for (std::size_t value = 0; value < kNamedEnumerators; ++value) {
        if (enum_names<E>()[value].empty()) continue;
        indexes_[value] = static_cast<u8>(names.size());
        names.push_back(prefix + enum_names<E>()[value]);
      }
    }
    [[nodiscard]] u8 index_of(E value) const { return indexes_.at(static_cast<u8>(value)); }

   private:
    std::array<u8, kNamedEnumerators> indexes_{};
  };

  std::vector<std::string> names_;
  std::tuple<Table<OtherFrame>, Table<wire::Operation>, Table<wire::TcpType>,
             Table<wire::NeighbourType>, Table<wire::RdmapOpcode>>
      tables_{Table<OtherFrame>(names_), Table<wire::Operation>(names_),
              Table<wire::TcpType>(names_), Table<wire::NeighbourType>(names_),
              Table<wire::RdmapOpcode>(names_, "rdmap_")};
  Table<wire::Operation> uc_{names_, "uc_"};
  Table<wire::Operation> ud_{names_, "ud_"};
  Table<wire::Operation> xrc_{names_, "xrc_"};
};

u8 opcode_of(const auto& value) { return OpcodeNames::get().of(value); }

void summarize_roce(ByteView transport, FrameSummary& summary) {
  wire::Bth bth{};
  if (!take(transport, bth)) return;
  summary.opcode = opcode_of(bth);
  summary.qp = bth.destination_qp;
  summary.psn = bth.psn;
  if (!wire::is_reliable_connection(bth.service) || !wire::traits_of(bth.operation).has_aeth())
    return;
  if (const auto aeth = decode<wire::Aeth>(transport)) summary.answer = static_cast<u8>(aeth->kind);
}

std::optional<u8> opcode_of_ulpdu(ByteView ulpdu) {
  const auto segment = wire::parse_ddp(ulpdu);
  if (!segment) return std::nullopt;
  const wire::DdpControl& control = segment->header.control;
  const bool is_sound = control.ddp_version == wire::kDdpVersion &&
                        control.rdmap_version == wire::kRdmapVersion && is_named(control.opcode) &&
                        control.tagged == wire::is_tagged(control.opcode);
  return is_sound ? std::optional(opcode_of(control.opcode)) : std::nullopt;
}

/// Names an MPA frame or a whole FPDU, if the payload of a TCP segment begins with one.
std::optional<u8> opcode_of_mpa(ByteView payload) {
  if (const auto frame = wire::parse_mpa_frame(payload)) {
    if (!frame->is_reply) return opcode_of(OtherFrame::kMpaRequest);
    return opcode_of(frame->rejected ? OtherFrame::kMpaReject : OtherFrame::kMpaReply);
  }
  wire::FpduLength length{};
  if (!take(payload, length) || length.ulpdu_bytes > payload.size()) return std::nullopt;
  return opcode_of_ulpdu(payload.first(length.ulpdu_bytes));
}

void summarize_tcp(const wire::LinkLayer& link, const wire::NetworkLayer& network,
                   const Component& nic, FrameSummary& summary) {
  const auto segment = wire::parse_tcp(network.payload);
  if (!segment) return;
  summary.opcode = opcode_of(segment->type());
  summary.psn = segment->header.sequence;
  const auto* numbers = dynamic_cast<const platform::QpNumbers*>(&nic);
  if (numbers == nullptr) return;
  const auto qp = numbers->qp_number_of(wire::tcp_path_of(link, network, segment->header));
  if (!qp) return;
  summary.qp = *qp;
  if (const auto opcode = opcode_of_mpa(segment->payload)) summary.opcode = opcode;
}

}  // namespace

FrameSummary FrameSummary::of_frame(const wire::Frame& frame, const Component& nic) {
  if (!frame) return {};
  FrameSummary summary{.opcode = opcode_of(OtherFrame::kEthernet), .length = frame.size()};
  const auto link = wire::parse_link_layer(frame.bytes());
  if (!link) return summary;
  const auto network =
      wire::has_network_layer(link->header.type) ? wire::parse_network_layer(*link) : std::nullopt;
  const bool is_udp = network && network->protocol == wire::kProtocolUdp;
  if (network) summary.opcode = opcode_of(is_udp ? OtherFrame::kUdp : OtherFrame::kIp);

  if (network && wire::is_roce(*link, *network)) {
    summarize_roce(network->payload.subspan(is_udp ? kSizeOf<wire::UdpHeader> : 0), summary);
  } else if (network && wire::is_tcp(*network)) {
    summarize_tcp(*link, *network, nic, summary);
  } else if (const auto message = wire::parse_neighbour(*link)) {
    summary.opcode = opcode_of(message->type());
  } else if (wire::parse_pfc(frame.bytes())) {
    summary.opcode = opcode_of(OtherFrame::kPfc);
  }
  return summary;
}

FrameSummary FrameSummary::of_ulpdu(const Buffer& ulpdu) {
  if (!ulpdu) return {};
  return {.opcode = opcode_of_ulpdu(ulpdu.bytes()), .length = ulpdu.size()};
}

void FrameSummary::show_packet(Fields& field) const {
  field.text("opcode", OpcodeNames::get().all(), opcode);
  field("psn", psn);
  field("length", length);
  field.text("answer", enum_names<wire::AckKind>(), answer);
}

void FrameSummary::fields(const FrameSummary& summary, Fields& field) {
  field("qp", platform::QpNumbers::kBits, summary.qp);
  summary.show_packet(field);
}

void show_frame(Fields& field, const wire::Frame& frame) {
  FrameSummary::fields(FrameSummary::of_frame(frame, field.place()), field);
}

}  // namespace qedsim::nic

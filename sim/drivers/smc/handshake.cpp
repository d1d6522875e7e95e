#include "sim/drivers/smc/handshake.h"

namespace qedsim::smc {
namespace {

using wire::smc::Clc;
using wire::smc::ClcType;
using wire::smc::Diagnosis;
using wire::smc::Terms;

/// The longest that this side takes to answer. It exceeds the CONFIRM LINK timeout, and is less
/// than the peer's CLC timeout.
constexpr Time kLongestTurn = (kLlcFirstWait + kClcWait) / 2;
/// Linux leaves this many bytes for SMC-D in every Proposal, and Wireshark relies on them.
constexpr std::size_t kGrowthAreaBytes = 40;

LinkEnd end_in(const Terms& terms) {
  return {terms.sender.mac, terms.sender.gid, terms.qp_number, terms.first_psn,
          wire::smc::mtu_bytes(terms.mtu)};
}

bool is_valid(const Clc& message) {
  const auto& terms = std::get<Terms>(message.body);
  return message.header.version == 1 && message.header.modes == wire::smc::Modes::kR &&
         terms.element != 0 && wire::smc::mtu_bytes(terms.mtu) != 0;
}

template <std::size_t N>
Bytes<N> masked(Bytes<N> address, u32 prefix_length) {
  for (u32 bit = prefix_length; bit < 8 * N; ++bit)
    address[bit / 8] &= static_cast<u8>(~(0x80U >> bit % 8));
  return address;
}

}  // namespace

void Handshake::run(void (Handshake::*part)()) {
  ++node_.handshakes;
  session_.tcp.on_change([this] { session_.wake_handshake(); });
  if (*node_.params.support == Support::kNone) {
    fall_back("no_smc");
  } else if (!session_.tcp.agreed_on_smc_r()) {
    fall_back(to_string(Diagnosis::kPeerNoSmc));
  } else {
    (this->*part)();
  }
  session_.tcp.on_change(nullptr);

  if (session_.status == Status::kOk && session_.fallback_reason.empty()) {
    ++node_.connections;
    session_.group = group_;
    session_.connection = connection_;
  } else if (is_first_contact_) {
    group_->abandon();
  } else if (connection_) {
    group_->drop(*connection_);
  }
  connection_ = nullptr;
  if (--node_.handshakes == 0) node_.cpu().wake_all(node_.changed);
}

void Handshake::propose() {
  if (*node_.params.support == Support::kDecline) {
    decline(Diagnosis::kNoDevice);
    return;
  }
  if (!send({{.type = ClcType::kClcProposal}, proposal()})) return;
  const std::optional<Clc> accept = receive(ClcType::kClcAccept, node_.cpu().now() + kClcWait);
  if (!accept || !join_as_client(*accept) || !take_buffers()) return;

  const auto& terms = std::get<Terms>(accept->body);
  if (is_first_contact_ && !group_->connect_first_link(*link_, end_in(terms))) {
    decline(Diagnosis::kLinkNotReady);
    return;
  }
  if (!agree(terms) || !send_terms(ClcType::kClcConfirm)) return;
  if (is_first_contact_) return await_first_link();
  session_.status = Status::kOk;
}

void Handshake::accept() {
  const std::optional<Clc> proposal = receive(ClcType::kClcProposal, node_.cpu().now() + kClcWait);
  if (!proposal) return;
  if (*node_.params.support == Support::kDecline) {
    decline(Diagnosis::kNoDevice);
    return;
  }
  if (!proposal->offers_smc_r_version_1()) {
    decline(proposal->header.modes == wire::smc::Modes::kNone ? Diagnosis::kVersionMismatch
                                                              : Diagnosis::kModeUnsupported);
    return;
  }
  if (!join_as_server(std::get<wire::smc::Proposal>(proposal->body).sender.id) || !take_buffers() ||
      !send_terms(ClcType::kClcAccept)) {
    return;
  }

  const std::optional<Clc> confirm = receive(ClcType::kClcConfirm, node_.cpu().now() + kClcWait);
  if (!confirm || (!is_valid(*confirm) && !fail(Status::kProtocolError))) return;
  const auto& terms = std::get<Terms>(confirm->body);
  // The client may answer with a different link from the one that the server chose (3.5.2.3).
  link_ = group_->tables().link_to(end_in(terms)).value_or(*link_);
  if (!agree(terms)) return;
  if (!is_first_contact_) {
    session_.status = Status::kOk;
  } else if (group_->connect_first_link(*link_, end_in(terms))) {
    await_first_link();
  } else {
    decline(Diagnosis::kLinkNotReady);
  }
}

bool Handshake::join_as_client(const Clc& accept) {
  if (!is_valid(accept)) return decline(Diagnosis::kModeUnsupported);
  const auto& terms = std::get<Terms>(accept.body);
  if (accept.header.flag) return make_first_contact(Role::kClient, terms.sender.id);

  bool knows_peer = false;
  for (const std::shared_ptr<LinkGroup>& group : node_.groups) {
    if (group->tables().role != Role::kClient || group->peer() != terms.sender.id) continue;
    knows_peer = true;
    // If that link was lost after the server chose it, the connection starts with a failover.
    link_ = group->tables().link_to(end_in(terms));
    if (!link_) continue;
    group_ = group;
    connection_ = group_->admit(session_.options.buffer);
    return true;
  }
  return decline(knows_peer ? Diagnosis::kUnknownLink : Diagnosis::kOutOfSync);
}

/// A connection that arrives during a first contact joins the new group, and waits until the group
/// is ready. If the first contact fails, the connection looks for another group.
bool Handshake::join_as_server(const wire::smc::PeerId& peer) {
  while (true) {
    const auto found = std::ranges::find_if(node_.groups, [&](const auto& group) {
      return group->tables().role == Role::kServer && group->peer() == peer &&
             group->has_room(session_.options.buffer);
    });
    if (found == node_.groups.end()) return make_first_contact(Role::kServer, peer);
    group_ = *found;
    connection_ = group_->admit(session_.options.buffer);
    const LinkControl& control = group_->control();
    if (!await_in_turn([&] { return control.is_ready() || control.ending(); },
                       Diagnosis::kNoActiveLink)) {
      return false;
    }
    if (control.is_ready()) return true;
  }
}

bool Handshake::make_first_contact(Role role, const wire::smc::PeerId& peer) {
  is_first_contact_ = true;
  group_ = LinkGroup::make(node_, role, peer, session_.options);
  connection_ = group_->admit(session_.options.buffer);
  link_ = group_->open_first_link();
  return link_ || decline(Diagnosis::kLinkNotReady);
}

bool Handshake::take_buffers() {
  using Verdict = KeyExchange::Verdict;
  const LinkControl& control = group_->control();
  const auto verdict = [&] {
    const std::shared_ptr<Buffers>& buffers = connection_->buffers;
    return buffers ? control.keys().verdict_on(buffers->id) : Verdict::kPending;
  };
  const auto is_settled = [&] {
    return verdict() != Verdict::kPending || connection_->lacks_memory || control.ending();
  };
  group_->request_buffers(connection_, link_);
  if (!await_in_turn(is_settled, Diagnosis::kRmbNotConfirmed)) return false;
  if (control.ending()) return decline(Diagnosis::kNoActiveLink);
  if (connection_->lacks_memory) return decline(Diagnosis::kNoMemory);
  return verdict() == Verdict::kConfirmed || decline(Diagnosis::kRmbNotConfirmed);
}

bool Handshake::agree(const Terms& terms) {
  return group_->agree(connection_, *link_, terms) || decline(Diagnosis::kKeyTableFull);
}

bool Handshake::send_terms(ClcType type) {
  const std::optional<Terms> terms = group_->offer(*connection_);
  if (!terms) return decline(Diagnosis::kNoActiveLink);
  link_ = connection_->link;
  return send({{.type = type, .flag = is_first_contact_}, *terms});
}

/// Waits until the first link is confirmed. Only the server may send a Decline until it has the
/// client's CONFIRM LINK. The ADD LINK that follows tells the client that this point has passed,
/// and the client writes no data before then.
void Handshake::await_first_link() {
  using Phase = LinkControl::Phase;
  const LinkControl& control = group_->control();
  const Time deadline = node_.cpu().now() + 2 * kLlcFirstWait;
  const auto is_ready = [&] { return control.phase() == Phase::kReady; };
  if (!await([&] { return is_ready() || control.ending() || session_.tcp.readable() != 0; }))
    return;

  const bool is_server = group_->tables().role == Role::kServer;
  if (is_ready()) {
    session_.status = Status::kOk;
  } else if (control.ending() == LinkControl::Ending::kForeignRmbs) {
    decline(Diagnosis::kRmbEyeCatcher);
  } else if (session_.tcp.readable() != 0 ||
             (!is_server && control.phase() < Phase::kAddingSecond)) {
    receive(ClcType::kClcDecline, deadline);
  } else if (control.phase() == Phase::kConfirming && connection_->stream.readable() == 0) {
    decline(Diagnosis::kConfirmLinkTimeout);
  } else {
    fail(Status::kLinksLost);
  }
}

bool Handshake::send(const Clc& message) {
  const sockets::Status status =
      session_.tcp.write(wire::smc::build_clc(message), node_.cpu().now() + kClcWait).status;
  return status == sockets::Status::kOk || fail(status_of(status));
}

std::optional<Clc> Handshake::receive(ClcType type, Time deadline) {
  std::optional<Clc> message;
  do {
    message = read_message(deadline);
  } while (message && node_.ignores(name_of(message->header.type),
                                    message->header.type != ClcType::kClcProposal));
  if (!message) return std::nullopt;

  if (const auto* decline = std::get_if<wire::smc::Decline>(&message->body)) {
    // The out-of-sync flag means that the peer does not have the link group that this end chose.
    if (message->header.flag && group_) group_->abandon();
    fall_back(to_string(decline->diagnosis));
  } else if (message->header.type == type) {
    turn_began_ = node_.cpu().now();
    return message;
  } else {
    fail(Status::kProtocolError);
  }
  return std::nullopt;
}

/// Reads exactly one CLC message and no more, because application data may follow it.
std::optional<Clc> Handshake::read_message(Time deadline) {
  constexpr std::size_t kHeaderBytes = kSizeOf<wire::smc::ClcHeader>;
  std::vector<u8> bytes(kHeaderBytes);
  sockets::Status status = session_.tcp.read_all(bytes, deadline).status;
  if (const auto length = wire::smc::clc_length(bytes); length && status == sockets::Status::kOk) {
    bytes.resize(*length);
    status = session_.tcp.read_all(ByteSpan(bytes).subspan(kHeaderBytes), deadline).status;
  }
  if (status != sockets::Status::kOk) {
    fail(status == sockets::Status::kEndOfStream ? Status::kReset : status_of(status));
    return std::nullopt;
  }
  std::optional<Clc> message = wire::smc::parse_clc(bytes);
  if (!message) fail(Status::kProtocolError);
  return message;
}

bool Handshake::await(const std::function<bool()>& condition, Time deadline) {
  const auto is_cut_short = [&] {
    return session_.is_closed || session_.tcp.status() == sockets::Status::kReset;
  };
  std::ignore = node_.cpu().wait_until(
      connection_->changed, [&] { return condition() || is_cut_short(); }, deadline);
  if (node_.cpu().halted()) return fail(Status::kHalted);
  return !is_cut_short() || fail(session_.is_closed ? Status::kClosed : Status::kReset);
}

bool Handshake::await_in_turn(const std::function<bool()>& condition, Diagnosis diagnosis) {
  return await(condition, turn_began_ + kLongestTurn) && (condition() || decline(diagnosis));
}

bool Handshake::decline(Diagnosis diagnosis) {
  if (send({{.type = ClcType::kClcDecline, .flag = diagnosis == Diagnosis::kOutOfSync},
            wire::smc::Decline{node_.id(), diagnosis}})) {
    fall_back(to_string(diagnosis));
  }
  return false;
}

bool Handshake::fail(Status status) {
  ++node_.failed_handshakes;
  node_.log(LogLevel::kInfo, "a handshake fails: {}", name_of(status));
  session_.status = status;
  session_.tcp.abort();
  return false;
}

void Handshake::fall_back(std::string reason) {
  ++node_.fallbacks;
  node_.log(LogLevel::kInfo, "a connection stays on TCP: {}", reason);
  session_.status = Status::kOk;
  session_.fallback_reason = std::move(reason);
}

wire::smc::Proposal Handshake::proposal() const {
  const verbs::PortAddress& port = node_.devices[node_.first_nic]->address();
  const bool is_ipv4 = wire::is_ipv4(port.ip());
  const Param<Count>& given = node_.params.prefix_length;
  const u32 length = given.has_value() ? *given : default_prefix_length(is_ipv4);
  wire::smc::Proposal::Subnets subnets{};
  if (is_ipv4) {
    subnets = {masked(wire::ipv4_of(port.ip()), length), static_cast<u8>(std::min(length, 32U))};
  } else {
    subnets.ipv6.push_back({masked(port.gid, length), static_cast<u8>(length)});
  }
  return {.sender = {node_.id(), port.gid, port.mac},
          .growth_area = std::vector<u8>(kGrowthAreaBytes),
          .subnets = subnets};
}

}  // namespace qedsim::smc

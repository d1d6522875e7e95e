#include "sim/drivers/smc/link.h"

namespace qedsim::smc {

using wire::smc::kLinkMessageBytes;

Link::Link(verbs::Device& device, const Options& options, u32 first_psn)
    : device_(device),
      options_(options),
      receive_memory_(device.memory().allocate_contiguous(u64{kReceiveDepth} * kLinkMessageBytes,
                                                          "SMC-R receive buffer")),
      qp_(domain_, cq_, cq_,
          {.send_depth = kSendDepth,
           .receive_depth = kReceiveDepth,
           .first_psn = first_psn,
           .privileged = true}) {
  options_.mtu = std::min(options.mtu, device.path_mtu());
  for (u32 slot = 0; slot < kReceiveDepth; ++slot) post_receive(slot);
}

void Link::start(std::function<void()> notice) {
  is_polling_ = true;
  device_.cpu().spawn([this, self = shared_from_this(), notice = std::move(notice)] {
    while (!is_stopping_ && !has_failed_ && !device_.cpu().halted()) {
      for (const verbs::Completion& completion : cq_.wait()) take(completion);
      if (cq_.failure()) has_failed_ = true;
      notice();
    }
    is_polling_ = false;
    device_.cpu().wake_all(stopped_);
  });
}

void Link::stop() {
  is_stopping_ = true;
  cq_.cancel_wait();
  if (!device_.cpu().wait_until(stopped_, [&] { return !is_polling_; })) return;
  try {
    qp_.disconnect();
  } catch (const verbs::Error& error) {
    device_.log(LogLevel::kWarning, "{}", error.what());  // Destroying the QP will stop it.
  }
  for (const verbs::Completion& completion : cq_.poll()) take(completion);
}

LinkEnd Link::end() const {
  const verbs::Endpoint own = qp_.endpoint();
  return {own.port.mac, own.port.gid, own.qp_number, own.first_psn, options_.mtu};
}

void Link::connect(const LinkEnd& peer) {
  verbs::PortAddress port = device_.address();
  port.mac = peer.mac;
  port.gid = peer.gid;
  qp_.connect({port, peer.qp_number, peer.first_psn},
              {.mtu = static_cast<u16>(std::min(options_.mtu, peer.mtu)),
               .ack_timeout_ms = options_.ack_timeout_ms,
               .retry_count = options_.retry_count,
               .allow_read = false,
               .allow_atomic = false,
               .allow_flush = false});
}

RemoteKey Link::expose(const std::shared_ptr<Buffers>& buffers) {
  const hsi::Sge start =
      exposed_.try_emplace(buffers->id, domain_, buffers).first->second.region.slice(0, 0);
  return {start.key, start.address};
}

void Link::send(const wire::smc::Llc& message) {
  // The queue fills only if the peer keeps sending requests and acknowledges nothing.
  if (outstanding_ >= kSendDepth) has_failed_ = true;
  if (!has_failed_) post_message(wire::smc::build_llc(message), {1});
}

void Link::transmit(const std::shared_ptr<Connection>& connection,
                    const Stream::Transmission& transmission, const RemoteKey& target) {
  const Stream& stream = connection->stream;
  const u64 end = transmission.from + transmission.length;
  u32 writes = 0;
  qp_.begin_batch();
  // A WRITE is split where the send buffer or the peer's RMB wraps.
  for (u64 place = transmission.from; place < end; ++writes) {
    const u64 here = place % stream.size();
    const u64 there = place % stream.peer_size();
    const auto length =
        static_cast<u32>(std::min({end - place, stream.size() - here, stream.peer_size() - there}));
    const hsi::Sge local{connection->buffers->outgoing->bus_address(here), length,
                         hsi::kReservedLkey};
    qp_.post_send({.opcode = verbs::Opcode::kWrite,
                   .local = {&local, 1},
                   .remote = {target.address + there, length, target.key},
                   .signalled = false});
    place += length;
  }
  post_message(wire::smc::build_cdc(transmission.cdc), {writes + 1, connection});
  qp_.end_batch();
}

void Link::post_message(const wire::smc::LinkMessage& bytes, Posted posted) {
  outstanding_ += posted.requests;
  posted_.push_back(std::move(posted));
  // Linux arms its CQ for solicited messages.
  qp_.post_send({.inline_data = bytes, .solicited = true});
}

void Link::take(const verbs::Completion& completion) {
  if (!completion.ok()) {
    if (!completion.flushed())
      device_.log(LogLevel::kInfo, "an SMC-R link fails: {}", completion.status);
    has_failed_ = true;
  } else if (completion.is_receive) {
    // No SMC-R message has immediate data. A WRITE with immediate reports its own length but fills
    // no receive buffer, so it counts as an empty message.
    const u32 length = completion.immediate ? 0 : completion.length;
    Arrival& arrival = arrivals.emplace_back(Arrival{{}, length, device_.cpu().now()});
    copy_bytes(receive_memory_->bytes().subspan(completion.id * kLinkMessageBytes, length),
               arrival.bytes.begin());
    if (!is_stopping_) post_receive(completion.id);
  } else {
    outstanding_ -= posted_.front().requests;
    if (posted_.front().connection) completed.push_back(posted_.front().connection);
    posted_.pop_front();
  }
}

void Link::post_receive(u64 slot) {
  const hsi::Sge sge{receive_memory_->bus_address(slot * kLinkMessageBytes), kLinkMessageBytes,
                     hsi::kReservedLkey};
  qp_.post_receive(slot, {&sge, 1});
}

}  // namespace qedsim::smc

#include "sim/drivers/rpc/channel.h"

namespace qedsim::rpc {
namespace {

/// A flushed completion shows only that the connection has ended. A more specific cause that is
/// found later replaces this one.
constexpr std::string_view kDisconnected = "disconnected";

hsi::Sge by_bus_address(const platform::DmaMemory& memory, u64 offset, u64 length) {
  return {memory.bus_address(offset), static_cast<u32>(length), hsi::kReservedLkey};
}

/// RFC 5666 needs two receives per credit: an RDMA_DONE may still occupy its buffer when the next
/// call on that credit arrives.
u32 receives_for(const Settings& settings) {
  return settings.dialect == Dialect::kRfc5666 ? 2 * settings.credits : settings.credits;
}

}  // namespace

Channel::Channel(Node& node, verbs::ProtectionDomain& domain, const Settings& settings)
    : node_(node),
      domain_(domain),
      settings_(settings),
      receives_(receives_for(settings)),
      receive_memory_(node.device.memory().allocate_contiguous(
          u64{receives_} * settings.inline_threshold, "RPC receive buffer")),
      local_([&memory = node.device.memory()](u64 size) {
        return memory.allocate_contiguous(size, "RPC buffer");
      }),
      exposed_([&memory = node.device.memory(), shift = settings.page_shift](u64 size) {
        return memory.allocate(size, shift, "RPC chunk");
      }),
      cq_(domain.user(), kSendDepth + receives_),
      qp_(domain, cq_, cq_,
          {.send_depth = kSendDepth,
           .receive_depth = receives_,
           .first_psn = node.next_first_psn(),
           .privileged = true}),
      events_(node.cm) {
  events_.on_event([this] { wake(); });
  // A receive must be posted for each credit before any is granted (RFC 8166, 3.3.1).
  for (u32 slot = 0; slot < receives_; ++slot) post_receive(slot);
}

void Channel::connect(const cm::SocketAddress& server) {
  id_ = std::make_unique<cm::Id>(events_);
  id_->resolve(server);
}

void Channel::accept(cm::Event request) {
  id_ = std::move(request.request);
  id_->migrate(events_);
  id_->accept(qp_, {private_data(), settings_.qp});
  agree(request.private_data);
}

void Channel::disconnect(Time deadline) {
  id_->disconnect();
  while (const auto event = events_.wait(deadline)) {
    if (event->type == cm::EventType::kDisconnected) return;
  }
}

Bytes<8> Channel::private_data() const {
  return build_private_data(
      {settings_.remote_invalidation, settings_.inline_threshold, settings_.inline_threshold});
}

void Channel::agree(ByteView private_data) {
  const PrivateData peer = find_private_data(private_data).value_or(PrivateData{});
  terms_ = {.dialect = settings_.dialect,
            .send_threshold = std::min(settings_.inline_threshold, peer.receive_size),
            .receive_threshold = std::min(settings_.inline_threshold, peer.send_size),
            .remote_invalidation = settings_.remote_invalidation && peer.remote_invalidation,
            .segment_bytes = settings_.segment_bytes};
  ++node_.connections;
}

void Channel::wait(Time deadline) {
  for (const verbs::Completion& completion : cq_.wait(settings_.completion, deadline)) {
    on_completion(completion);
  }
  while (const auto event = events_.poll()) on_event(*event);
  if (cq_.failure()) fail("cq_error");
  if (node_.cpu().halted()) fail("interrupted");
}

void Channel::on_event(const cm::Event& event) {
  if (event.type == cm::EventType::kAddressResolved) {
    id_->connect(qp_, {private_data(), settings_.qp});
  } else if (event.type != cm::EventType::kEstablished) {
    fail(name_of(event.type));
  } else if (!is_established()) {
    agree(event.private_data);
  }
}

void Channel::on_completion(const verbs::Completion& completion) {
  if (!completion.ok()) fail(completion.flushed() ? kDisconnected : completion.status);
  if (!failure_.empty()) return;
  if (completion.is_receive) return inbox_.push_back(completion);
  const Request done = std::move(posted_.front());
  posted_.pop_front();
  post_backlog();
  if (done.then) done.then();
}

void Channel::fail(std::string_view cause) {
  if (failure_.empty() || failure_ == kDisconnected) failure_ = cause;
}

std::optional<Channel::Arrival> Channel::take() {
  if (inbox_.empty() || !is_established() || !failure_.empty()) return std::nullopt;
  const verbs::Completion received = inbox_.front();
  inbox_.pop_front();
  const ByteView bytes =
      receive_memory_->bytes().subspan(received.id * settings_.inline_threshold, received.length);
  Arrival arrival{{bytes.begin(), bytes.end()}, received.invalidated};
  post_receive(received.id);
  return arrival;
}

void Channel::post_receive(u64 slot) {
  const u32 size = settings_.inline_threshold;
  const hsi::Sge sge = by_bus_address(*receive_memory_, slot * size, size);
  qp_.post_receive(slot, {&sge, 1});
}

void Channel::enqueue(Request request) {
  backlog_.push_back(std::move(request));
  post_backlog();
}

void Channel::post_backlog() {
  while (!backlog_.empty() && posted_.size() < kSendDepth) {
    posted_.push_back(std::move(backlog_.front()));
    backlog_.pop_front();
    posted_.back().post();
  }
}

void Channel::send(const RdmaHeader& header, ByteView payload, std::optional<u32> invalidate,
                   Callback then) {
  if (!header.reads.empty()) ++node_.read_chunks;
  if (!header.writes.empty()) ++node_.write_chunks;
  if (header.reply) ++node_.reply_chunks;
  const std::vector<u8> bytes = build_rdma_message(header, payload);
  const Buffer memory = local_.lend(bytes.size());
  copy_bytes(bytes, memory->bytes().begin());
  const hsi::Sge sge = by_bus_address(*memory, 0, bytes.size());
  enqueue({[=, this] {
             qp_.post_send({.local = {&sge, 1}, .invalidate = invalidate});
           },
           std::move(then), memory});
}

void Channel::move(verbs::Opcode opcode, const Buffer& memory, const Move& move, Callback then) {
  const hsi::Sge local = by_bus_address(*memory, move.local_offset, move.remote.length);
  const hsi::Sge remote{move.remote.offset, move.remote.length, move.remote.handle};
  enqueue({[=, this] {
             qp_.post_send({.opcode = opcode, .local = {&local, 1}, .remote = remote});
           },
           std::move(then), memory});
}

void Channel::write(ByteView bytes, std::span<const Move> moves) {
  if (moves.empty()) return;
  const Buffer memory = local_.lend(bytes.size());
  copy_bytes(bytes, memory->bytes().begin());
  for (const Move& one : moves) move(verbs::Opcode::kWrite, memory, one, {});
}

void Channel::fetch(const Assembly& assembly, std::function<void(ByteView)> then) {
  const Buffer memory = local_.lend(assembly.length);
  const ByteSpan bytes = memory->bytes().first(assembly.length);
  for (const Assembly::Copy& copy : assembly.copies) {
    copy_bytes(copy.bytes, bytes.subspan(copy.offset).begin());
  }
  if (assembly.reads.empty()) return then(bytes);
  for (const Move& one : std::span(assembly.reads).first(assembly.reads.size() - 1)) {
    move(verbs::Opcode::kRead, memory, one, {});
  }
  move(verbs::Opcode::kRead, memory, assembly.reads.back(),
       [bytes, then = std::move(then)] { then(bytes); });
}

verbs::FastRegion& Channel::lend_region() {
  if (spare_regions_.empty()) return regions_.emplace_back(domain_);
  verbs::FastRegion& region = *spare_regions_.back();
  spare_regions_.pop_back();
  return region;
}

Channel::Exposure Channel::expose(Offer& offer, const xdr::Stream& message) {
  Exposure exposure{exposed_.lend(offer.memory_bytes)};
  if (!offer.header.reads.empty()) {
    copy_bytes(message.bytes, exposure.memory->bytes().begin());
  }
  for_each_segment(offer.header, [&](Segment& segment, bool peer_writes) {
    verbs::FastRegion& region = *exposure.regions.emplace_back(&lend_region());
    const hsi::KeyOperation registration =
        region.registration(*exposure.memory, {.local_write = peer_writes,
                                               .remote_read = !peer_writes,
                                               .remote_write = peer_writes,
                                               .offset = segment.offset,
                                               .length = segment.length});
    segment = {region.key(), segment.length, region.slice(0, 0).address};
    ++node_.registrations;
    enqueue({[=, this] { qp_.post(0, registration); }});
  });
  return exposure;
}

void Channel::invalidate_keys(const Exposure& exposure, std::optional<u32> invalidated,
                              Callback then) {
  std::vector<hsi::KeyOperation> invalidations;
  for (const verbs::FastRegion* region : exposure.regions) {
    if (region->key() != invalidated) invalidations.push_back(region->invalidation());
    ++(region->key() == invalidated ? node_.remote_invalidations : node_.local_invalidations);
  }
  const Callback release = [this, exposure, then = std::move(then)] {
    spare_regions_.insert(spare_regions_.end(), exposure.regions.begin(), exposure.regions.end());
    then();
  };
  if (invalidations.empty()) return release();
  for (const hsi::KeyOperation& invalidation : invalidations) {
    enqueue({[=, this] { qp_.post(0, invalidation); },
             &invalidation == &invalidations.back() ? release : Callback{}});
  }
}

}  // namespace qedsim::rpc

#include "model/nic/host_if/dma.h"

#include "hal/hsi/interrupt.h"

namespace qedsim::nic {
namespace {

// A burst's tag has the client's number in its top byte, and the transfer's number below that.
constexpr u32 kSequenceBits = 24;
constexpr u32 kSequenceMask = low_bits(kSequenceBits);
constexpr u32 kTableReadTag = ~u32{0};
constexpr u32 kNoClient = ~u32{0};

}  // namespace

Dma::Dma(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params)
    : Block(name, domain), params_(params) {}

void Dma::attach(DmaPort& port, std::string_view name, DmaPurpose purpose, Route route, u32 depth) {
  Client& client = *clients_.emplace_back(std::make_unique<Client>(this, name, purpose));
  first_client_input_ = static_cast<u32>(std::countr_zero(clients_.front()->requests.bit()));
  (route == Route::kOrdered ? ordered_inputs_ : direct_inputs_) |= client.requests.bit();
  port.start.connect(client.requests, depth);
  client.done.connect(port.done, 8);
}

void Dma::send(Burst&& burst) {
  if (is_traced()) [[unlikely]] {
    last_burst_ = {burst.kind, burst.purpose, burst.address, burst.length, {}, 0, burst.tag};
  }
  bursts.push(std::move(burst));
}

[[gnu::flatten]] void Dma::step(Cycle /*now*/) {
  if (!writes_done.empty()) end_burst(writes_done.pop());
  if (!reads_done.empty()) {
    if (reads_done.front().tag != kTableReadTag) {
      end_burst(reads_done.pop());
    } else if (table_lines.has_credit()) {
      return_table_line(reads_done.pop().ok);
    }
  }
  if (!pieces.empty() || has_waiting(table_reads.bit() | direct_inputs_)) start_burst();
  report_finished();
  if (const u32 waiting = waiting_among(ordered_inputs_); waiting != 0) admit(waiting);
}

void Dma::end_burst(const BurstDone& burst) {
  Active& active = active_of(burst.tag);
  --active.bursts_in_flight;
  active.result.ok = active.result.ok && burst.ok;
  active.result.visible_at = burst.visible_at;
  clients_to_report_ |= 1U << (burst.tag >> kSequenceBits);
}

[[gnu::noinline]] void Dma::return_table_line(bool ok) {
  const TableFetch fetch = table_fetches_.pop();
  PblWalker::TableLine line{.miss = fetch.miss, .ok = ok};
  ByteView bytes = ok ? fetch.data.bytes() : ByteView();
  hsi::Word entry{};
  for (u32 i = 0; take(bytes, entry); ++i) line.entries[i] = entry.value;
  table_lines.push(line);
}

void Dma::start_burst() {
  const u32 direct = first_with_request(waiting_among(direct_inputs_));
  if ((table_reads.empty() && direct == kNoClient && pieces.empty()) || !bursts.has_credit())
    return;
  // Table reads go first: every translated transfer may be waiting for one.
  if (!table_reads.empty()) {
    const PblWalker::TableRead read = table_reads.pop();
    Buffer data(std::size_t{read.entries} * hsi::kPblEntryBytes);
    bytes_read_ += data.size();
    send({DmaKind::kRead, DmaPurpose::kPageTable, read.address, data.size(), data, 0,
          kTableReadTag});
    table_fetches_.push({read.miss, std::move(data)});
  } else if (direct != kNoClient) {
    Transfer transfer = clients_[direct]->requests.pop();
    start_piece({transfer.address, transfer.length, open(direct, transfer), true, false});
  } else {
    start_piece(pieces.front());
    pieces.drop_front();
  }
}

void Dma::start_piece(const PblWalker::Piece& piece) {
  Active& active = active_of(piece.tag);
  active.all_started = piece.last;
  const u32 offset = std::exchange(active.offset, active.offset + piece.length);
  if (piece.fault) {
    active.result.ok = false;
    clients_to_report_ |= 1U << (piece.tag >> kSequenceBits);
    return;
  }
  const DmaKind kind = active.result.kind;
  if (kind == DmaKind::kRead) bytes_read_ += piece.length;
  if (kind == DmaKind::kWrite) bytes_written_ += piece.length;
  ++active.bursts_in_flight;
  send({kind, active.purpose, piece.bus_address, piece.length, active.result.data, offset,
        piece.tag});
}

void Dma::admit(u32 waiting) {
  u32 client = first_with_request(waiting & ~admitted_inputs_);
  if (client == kNoClient) client = first_with_request(waiting);
  if (client == kNoClient || !walks.has_credit()) return;
  Input<Transfer>& requests = clients_[client]->requests;
  Transfer& transfer = requests.front();
  walks.push({transfer.mapping, transfer.address, transfer.length, open(client, transfer)});
  requests.drop_front();
  admitted_inputs_ = 2 * requests.bit() - 1;
}

/// Takes the transfer's data, and returns the tag for its bursts.
u32 Dma::open(u32 client, Transfer& transfer) {
  Client& owner = *clients_[client];
  const u32 sequence = (owner.finished + owner.active.size()) & kSequenceMask;
  owner.active.push({.result = {transfer.kind, true, transfer.tag, 0, std::move(transfer.data)},
                     .offset = transfer.offset,
                     .purpose = owner.purpose});
  return client << kSequenceBits | sequence;
}

void Dma::report_finished() {
  for (u32 waiting = clients_to_report_; waiting != 0; waiting &= waiting - 1) {
    const auto index = static_cast<u32>(std::countr_zero(waiting));
    Client& client = *clients_[index];
    const auto oldest_finished = [&] {
      return !client.active.empty() && client.active.front().all_started &&
             client.active.front().bursts_in_flight == 0;
    };
    while (oldest_finished() && client.done.has_credit()) {
      if (!client.active.front().result.ok) ++failures_;
      client.done.push(std::move(client.active.front().result));
      client.active.drop_front();
      ++client.finished;
    }
    if (!oldest_finished()) clients_to_report_ &= ~(1U << index);
  }
}

Dma::Active& Dma::active_of(u32 tag) {
  Client& client = *clients_[tag >> kSequenceBits];
  return client.active[(tag - client.finished) & kSequenceMask];
}

/// The first client in the mask `inputs` that is below its limit of transfers in flight.
u32 Dma::first_with_request(u32 inputs) const {
  for (u32 rest = inputs >> first_client_input_; rest != 0; rest &= rest - 1) {
    const auto client = static_cast<u32>(std::countr_zero(rest));
    if (clients_[client]->active.size() < *params_.transfers) return client;
  }
  return kNoClient;
}

void Dma::show_state(Fields& field) const { field("", last_burst_ ? &*last_burst_ : nullptr); }

}  // namespace qedsim::nic

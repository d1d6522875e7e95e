#include "model/nic/queues/dif.h"

#include "hal/hsi/dif.h"

namespace qedsim::nic {
namespace {

constexpr u32 kTupleBytes = kSizeOf<hsi::DifTuple>;

}  // namespace

void Dif::step(Cycle /*now*/) {
  if (!controls.empty()) {
    const hsi::RegionData region = std::get<platform::control::OpenKey>(controls.pop()).data;
    regions_[hsi::tid_of(region.key)] = region;
  }
  if (!dma.done.empty()) {
    const TransferDone done = dma.done.pop();
    --job_->transfers_left;
    job_->result.ok = job_->result.ok && done.ok;
    job_->result.visible_at = done.visible_at;
  }
  if (!dma.start.has_credit(2)) return;
  if (!job_) {
    const u32 next = clients[1 - client_].requests.empty() ? client_ : 1 - client_;
    if (clients[next].requests.empty()) return;
    client_ = next;
    start(clients[client_].requests.pop());
  }
  if (job_->transfers_left == 0 && clients[client_].done.has_credit()) advance();
}

void Dif::start(Request request) {
  const hsi::RegionData& region = regions_[request.tid];
  const u64 offset = request.transfer.address - (region.zero_based ? 0 : region.origin);
  job_ = Job{std::move(request.transfer), region, offset, offset / hsi::kDifBlockBytes};
  Job& job = *job_;
  const Transfer& transfer = job.transfer;
  // The key's context lies in host memory, so it need not agree with what was registered.
  job.result = {transfer.kind, offset < region.length && transfer.length <= region.length - offset,
                transfer.tag};
  if (!job.result.ok) return;

  const u64 end = std::min(round_up(offset + transfer.length, hsi::kDifBlockBytes), region.length);
  job.data_bytes = static_cast<u32>(end - job.first_block * hsi::kDifBlockBytes);
  job.blocks =
      Buffer(job.data_bytes + divide_up(job.data_bytes, hsi::kDifBlockBytes) * kTupleBytes);
  if (transfer.kind == DmaKind::kRead || transfer.length != job.data_bytes)
    move_blocks(DmaKind::kRead);
}

void Dif::move_blocks(DmaKind kind) {
  Job& job = *job_;
  const u64 address =
      (job.region.zero_based ? 0 : job.region.origin) + job.first_block * hsi::kDifStride;
  const auto length = static_cast<u32>(hsi::with_dif(job.data_bytes));
  dma.start.push({kind, job.transfer.mapping, address, length, job.blocks});
  ++job.transfers_left;
  if (length == job.blocks.size()) return;
  dma.start.push({kind, {}, job.region.dif_runt_address, kTupleBytes, job.blocks, length});
  ++job.transfers_left;
}

void Dif::advance() {
  Job& job = *job_;
  if (job.result.ok && !std::exchange(job.is_writing, true)) {
    job.transfer.kind == DmaKind::kRead ? verify() : protect();
    if (job.transfers_left != 0) return;
  }
  clients[client_].done.push(job.result);
  job_.reset();
}

template <class Visitor>
void Dif::for_each_block(const Visitor& visit) {
  ByteSpan rest = job_->blocks.bytes();
  for (u64 number = job_->first_block; !rest.empty(); ++number) {
    const ByteSpan both = rest.first(std::min<std::size_t>(rest.size(), hsi::kDifStride));
    visit(both.first(both.size() - kTupleBytes), both.last(kTupleBytes), number);
    rest = rest.subspan(both.size());
  }
}

std::pair<ByteSpan, ByteSpan> Dif::overlap(ByteSpan block, u64 number) const {
  const Transfer& transfer = job_->transfer;
  const u64 block_start = number * hsi::kDifBlockBytes;
  const u64 from = std::max(block_start, job_->offset);
  const u64 length = std::min(block_start + block.size(), job_->offset + transfer.length) - from;
  return {block.subspan(from - block_start, length),
          transfer.data.bytes().subspan(transfer.offset + (from - job_->offset), length)};
}

void Dif::verify() {
  std::optional<hsi::DifError> error;
  for_each_block([&](ByteSpan block, ByteSpan tuple, u64 number) {
    const auto found = decode_whole<hsi::DifTuple>(tuple);
    const hsi::DifTuple right = hsi::dif_tuple_of(block, number);
    const hsi::DifError faults{right.reference_tag, found.guard != right.guard,
                               found.reference_tag != right.reference_tag};
    if (found.application_tag == hsi::DifTuple::kEscape ||
        !(faults.wrong_guard || faults.wrong_reference_tag)) {
      ++verified_;
    } else if (!error) {
      error = faults;
    }
    const auto [in_block, in_packet] = overlap(block, number);
    copy_bytes(in_block, in_packet.begin());
  });
  if (!error) return;

  ++mismatches_;
  log(LogLevel::kWarning, {ObjectKind::kMr, hsi::tid_of(job_->region.key)}, "DIF error:{}",
      describe(*error));
  job_->result.ok = false;
  job_->result.dif_mismatch = true;
  if (job_->region.dif_error_address == 0) return;
  dma.start.push(Transfer::write({}, job_->region.dif_error_address, encode(*error)));
  ++job_->transfers_left;
}

void Dif::protect() {
  for_each_block([&](ByteSpan block, ByteSpan tuple, u64 number) {
    const auto [in_block, in_packet] = overlap(block, number);
    copy_bytes(in_packet, in_block.begin());
    encode_into(tuple, hsi::dif_tuple_of(block, number));
    ++generated_;
  });
  move_blocks(DmaKind::kWrite);
}

}  // namespace qedsim::nic

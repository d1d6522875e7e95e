#include "model/transport/read_queue.h"

#include "hal/hsi/limits.h"

namespace qedsim::transport {

u32 ReadQueue::originals() const {
  return static_cast<u32>(std::ranges::count(reads_, false, &Read::is_replay));
}

bool ReadQueue::add(const Read& read) {
  if (!read.is_replay) {
    reads_.push_back(read);
    if (read.original) atomics_.push({read.psn, *read.original});
    if (atomics_.size() > hsi::kMaxInboundReads) atomics_.drop_front();
    return true;
  }
  // A retried READ asks for the tail of the original READ, so both end on the same PSN.
  std::erase_if(reads_, [&](const Read& queued) { return queued.end() == read.end(); });
  if (reads_.size() - originals() >= hsi::kMaxInboundReads) return false;
  const auto later = std::ranges::find_if(
      reads_, [&](const Read& queued) { return read.end().precedes(queued.end()); });
  reads_.insert(later, read);
  return true;
}

std::optional<u64> ReadQueue::original_at(Psn psn) const {
  for (u32 i = atomics_.size(); i-- > 0;) {
    if (atomics_[i].first == psn) return atomics_[i].second;
  }
  return std::nullopt;
}

ReadQueue::Response ReadQueue::take_response(u32 mtu) {
  Read& read = reads_.front();
  const u32 index = read.packets_sent++;
  const bool last = read.packets_sent == read.packets;
  const Response response{
      .psn = read.psn + index,
      .operation = read.original
                       ? wire::Operation::kAtomicAcknowledge
                       : wire::operation_for({wire::Message::kReadResponse, index == 0, last}),
      .offset = index * mtu,
      .length = std::min(mtu, read.source.length - index * mtu),
      .msn = read.msn,
      .last = last};
  if (last) reads_.erase(reads_.begin());
  return response;
}

}  // namespace qedsim::transport

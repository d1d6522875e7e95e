#include "model/transport/tcp/tcp_streams.h"

namespace qedsim::transport {

void TcpSendQueue::push(Slice bytes, bool ends_record) {
  end_ += bytes.size;
  if (bytes.size != 0) {
    entries_.push({std::move(bytes), end_, ends_record});
  } else if (ends_record && !entries_.empty()) {
    entries_.back().ends_record = true;
  }
}

void TcpSendQueue::drop_before(u64 position) {
  while (!entries_.empty() && entries_.front().end <= position) entries_.pop();
}

u32 TcpSendQueue::index_of(u64 position) const {
  u32 low = 0;
  for (u32 high = entries_.size(); low < high;) {
    const u32 middle = (low + high) / 2;
    if (entries_[middle].end > position) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

u32 TcpSendQueue::cut(u64 position, u32 limit) const {
  if (position >= end_) return 0;
  if (end_ - position <= limit) return static_cast<u32>(end_ - position);
  u32 length = limit;
  for (u32 i = index_of(position); entries_[i].end - position <= limit; ++i) {
    if (entries_[i].ends_record) length = static_cast<u32>(entries_[i].end - position);
  }
  return length;
}

void TcpSendQueue::copy(u64 position, ByteSpan out) const {
  for (u32 i = index_of(position); !out.empty(); ++i) {
    const ByteView rest = entries_[i].bytes.bytes().last(entries_[i].end - position);
    const std::size_t count = std::min(rest.size(), out.size());
    std::copy_n(rest.data(), count, out.data());
    out = out.subspan(count);
    position += count;
  }
}

void TcpReassembly::add(u64 position, Slice bytes) {
  if (position > end_) {
    Slice& kept = waiting_[position];
    if (bytes.size > kept.size) kept = std::move(bytes);
    return;
  }
  append(position, std::move(bytes));
  while (!waiting_.empty() && waiting_.begin()->first <= end_) {
    auto first = waiting_.extract(waiting_.begin());
    append(first.key(), std::move(first.mapped()));
  }
}

void TcpReassembly::append(u64 position, Slice bytes) {
  const u64 end = std::min(position + bytes.size, fin_.value_or(~u64{0}));
  if (end <= end_) return;
  bytes.drop_front(static_cast<u32>(end_ - position));
  bytes.size = static_cast<u32>(end - end_);
  end_ = end;
  readable_ += bytes.size;
  in_order_.push(std::move(bytes));
}

void TcpReassembly::add_fin(u64 position) {
  if (!fin_ && position >= end_) fin_ = position;
}

Slice TcpReassembly::read(u32 limit) {
  Slice& first = in_order_.front();
  readable_ -= std::min(first.size, limit);
  if (first.size <= limit) return in_order_.pop();
  Slice part{first.buffer, first.offset, limit};
  first.drop_front(limit);
  return part;
}

std::size_t TcpReassembly::peek(ByteSpan out) const {
  std::size_t copied = 0;
  for (u32 i = 0; i < in_order_.size() && copied < out.size(); ++i) {
    const std::size_t count = std::min<std::size_t>(in_order_[i].size, out.size() - copied);
    std::copy_n(in_order_[i].bytes().data(), count, out.data() + copied);
    copied += count;
  }
  return copied;
}

}  // namespace qedsim::transport

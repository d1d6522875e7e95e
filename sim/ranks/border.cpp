#include "sim/ranks/border.h"

#include <utility>

namespace qedsim::sim {
namespace {

void append(Ranks::Parcel& parcel, ByteView bytes) {
  parcel.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

}  // namespace

Border::Border(Ranks& ranks, std::vector<u32> rank_of_node)
    : ranks_(ranks), rank_of_node_(std::move(rank_of_node)), outgoing_(ranks.count()) {}

void Border::post(u32 rank, Topic topic, Time due, ByteView note, ByteView payload) {
  if (rank == ranks_.own()) return handlers_[static_cast<u8>(topic)](note, payload);
  const Envelope envelope{topic, static_cast<u16>(note.size()), static_cast<u32>(payload.size())};
  for (const ByteView bytes : {bytes_of(envelope), note, payload}) append(outgoing_[rank], bytes);
  earliest_due_ = std::min(earliest_due_, due);
}

/// Each parcel ends with the time of the next work that its sender knows of. The receivers of its
/// notes do not know of theirs yet, so the sender speaks for them, and one exchange is enough.
Time Border::exchange(Time next_work) {
  Time earliest = std::min(next_work, std::exchange(earliest_due_, kForever));
  for (Ranks::Parcel& parcel : outgoing_) append(parcel, bytes_of(earliest));
  const std::vector<Ranks::Parcel> incoming = ranks_.exchange(std::move(outgoing_));
  outgoing_ = std::vector<Ranks::Parcel>(ranks_.count());
  for (u32 rank = 0; rank < ranks_.count(); ++rank)
    outgoing_[rank].reserve(2 * incoming[rank].size());
  for (const Ranks::Parcel& parcel : incoming) {
    const ByteView notes(reinterpret_cast<const u8*>(parcel.data()), parcel.size() - sizeof(Time));
    Time theirs{};
    std::memcpy(&theirs, parcel.data() + notes.size(), sizeof theirs);
    earliest = std::min(earliest, theirs);
    deliver(notes);
  }
  return earliest;
}

void Border::deliver(ByteView notes) const {
  const auto take = [&](std::size_t size) {
    return std::exchange(notes, notes.subspan(size)).first(size);
  };
  while (!notes.empty()) {
    Envelope envelope{};
    std::memcpy(&envelope, take(sizeof envelope).data(), sizeof envelope);
    const ByteView note = take(envelope.note_bytes);
    handlers_[static_cast<u8>(envelope.topic)](note, take(envelope.payload_bytes));
  }
}

}  // namespace qedsim::sim

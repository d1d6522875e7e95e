#pragma once

#include <array>
#include <cstring>

#include "hal/base/units.h"
#include "sim/ranks/ranks.h"

namespace qedsim::sim {

/// Everything that one rank can tell another while the simulation runs.
enum class Topic : u8 { kFrame, kCarrier, kReroute, kLinkFault, kQpChange, kOutOfBand };
inline constexpr std::size_t kTopics = 6;

/// A note is a plain struct with a `kTopic`. Its member `due` is the time at which it gives its
/// receiver work, or `kForever` if it gives none.
template <class T>
concept Note = std::is_trivially_copyable_v<T> && requires(T note) {
  Topic{T::kTopic};
  Time{note.due};
};

/// Knows which rank simulates each node of the fabric, and carries notes between them. A note for
/// this rank is handled at once. Any other waits for the next exchange, so it must not take effect
/// sooner than one look-ahead after it is sent.
class Border {
 public:
  /// This process simulates every node.
  Border() : Border(Ranks::alone(), {}) {}
  Border(Ranks& ranks, std::vector<u32> rank_of_node);

  [[nodiscard]] Ranks& ranks() const { return ranks_; }
  [[nodiscard]] bool owns(u32 node) const { return rank_of(node) == ranks_.own(); }

  /// `handler` gets each note of the type, and the bytes that were sent with it.
  template <Note Kind, class Handler>
  void on(Handler handler) {
    handlers_[static_cast<u8>(Kind::kTopic)] = [handler](ByteView bytes, ByteView payload) {
      Kind note;
      std::memcpy(&note, bytes.data(), sizeof note);
      handler(note, payload);
    };
  }

  /// Sends the note to the rank that simulates `node`.
  template <Note Kind>
  void send(u32 node, const Kind& note, ByteView payload = {}) {
    post(rank_of(node), Kind::kTopic, note.due, bytes_of(note), payload);
  }
  /// Sends the note to every rank, this one included.
  template <Note Kind>
  void broadcast(const Kind& note) {
    for (u32 rank = 0; rank < ranks_.count(); ++rank) {
      post(rank, Kind::kTopic, note.due, bytes_of(note), {});
    }
  }

  /// Collective. Delivers the notes. Takes the time of this rank's next work, and returns that of
  /// the next work anywhere.
  Time exchange(Time next_work);

 private:
  struct Envelope {
    Topic topic;
    u16 note_bytes;
    u32 payload_bytes;
  };

  template <class T>
  static ByteView bytes_of(const T& value) {
    return {reinterpret_cast<const u8*>(&value), sizeof value};
  }

  [[nodiscard]] u32 rank_of(u32 node) const {
    return rank_of_node_.empty() ? 0 : rank_of_node_[node];
  }
  void post(u32 rank, Topic topic, Time due, ByteView note, ByteView payload);
  void deliver(ByteView notes) const;

  Ranks& ranks_;
  std::vector<u32> rank_of_node_;
  std::array<std::function<void(ByteView, ByteView)>, kTopics> handlers_;
  std::vector<Ranks::Parcel> outgoing_;  ///< By rank.
  Time earliest_due_ = kForever;         ///< Of the outgoing notes.
};

}  // namespace qedsim::sim

#pragma once

#include <optional>

#include "sim/workloads/collective/buffer.h"

namespace qedsim::sim::collective {

/// One rank's way through its schedule, with no clock and no I/O. It turns moves into messages, and
/// checks each chunk of its result.
///
/// A message is as many chunks of one step as fit into `chunk_bytes`. It may go as soon as the
/// earlier moves of those chunks are done, so the steps overlap in a pipeline. Messages have no
/// headers: both ends of a stream cut it alike.
class Rank {
 public:
  /// The messages to one peer, or those from one.
  struct Stream {
    u32 peer;
    bool is_outgoing;
    u64 messages = 0;  ///< In each collective.
  };

  /// What has been wrong in the results so far.
  struct Mismatches {
    u64 bytes = 0;
    std::optional<Chunk> first;
  };

  /// All ranks must be given the same `random`.
  Rank(const Shape& shape, u32 rank, Random random);

  [[nodiscard]] const std::vector<Stream>& streams() const { return streams_; }

  /// Starts a collective. The one before it must be done.
  void begin();
  [[nodiscard]] bool is_done() const { return step_ == unfinished_.size(); }

  /// The length of the stream's next message, if that may be sent, or taken, now.
  [[nodiscard]] std::optional<u32> ready_length(u32 stream) const;
  // These take a message of that length.
  void send(u32 stream, ByteSpan message);
  void receive(u32 stream, ByteView message);

  [[nodiscard]] const Mismatches& mismatches() const { return mismatches_; }

 private:
  /// A move, and its place among the moves of its block. Those of one kind that follow each other
  /// form a run, and may happen in any order.
  struct Turn : Move {
    /// How many moves of the block are done when the run may start, and when it has ended.
    u32 run_start = 0;
    u32 run_end = 0;
    /// After the run, the block is replaced or is not needed any more.
    bool is_last_use = false;
  };

  /// A place in a stream: one chunk of one of its moves.
  struct Cursor {
    u32 move = 0;
    u64 chunk = 0;
  };

  struct Progress {
    std::vector<Turn> turns;
    Cursor next;
  };

  [[nodiscard]] std::vector<Turn> turns_of(const std::vector<Move>& moves);
  void divide_into_streams(const std::vector<Turn>& turns);

  /// Calls `visit(turn, chunk, offset in the message)` for each chunk of the message that starts at
  /// `cursor`, and returns where the next one starts.
  template <class Visitor>
  Cursor walk_message(const std::vector<Turn>& turns, Cursor cursor, const Visitor& visit) const;
  void finish(const Turn& turn, const Chunk& chunk);
  void pass_finished_steps();

  Shape shape_;
  u32 rank_;
  RankBuffer buffer_;
  bool is_stepwise_ = false;
  std::vector<Stream> streams_;
  std::vector<Progress> progress_;  ///< By stream.
  std::vector<u32> moves_of_block_;
  std::vector<u32> moves_done_;  ///< By chunk.
  /// By step, the chunks that are still to be sent or received.
  std::vector<u64> unfinished_;
  /// The first step that has any.
  std::size_t step_ = 0;
  Mismatches mismatches_;
};

}  // namespace qedsim::sim::collective

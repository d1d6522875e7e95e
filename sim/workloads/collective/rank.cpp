#include "sim/workloads/collective/rank.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

namespace qedsim::sim::collective {

template <class Visitor>
Rank::Cursor Rank::walk_message(const std::vector<Turn>& turns, Cursor cursor,
                                const Visitor& visit) const {
  const u32 step = turns[cursor.move].step;
  for (u32 length = 0; cursor.move < turns.size() && turns[cursor.move].step == step;) {
    const Turn& turn = turns[cursor.move];
    const Chunk chunk(shape_, turn.block, cursor.chunk);
    if (length + chunk.length > shape_.chunk_bytes) break;
    visit(turn, chunk, length);
    length += chunk.length;
    if (++cursor.chunk == shape_.chunks_per_block()) cursor = {cursor.move + 1, 0};
  }
  return cursor;
}

Rank::Rank(const Shape& shape, u32 rank, Random random)
    : shape_(shape), rank_(rank), buffer_(rank, random), moves_of_block_(shape.ranks) {
  const Schedule schedule = schedule_of(shape.op, shape.algorithm, shape.ranks, rank);
  is_stepwise_ = schedule.is_stepwise;
  divide_into_streams(turns_of(schedule.moves));
  unfinished_.resize(schedule.moves.back().step + 1);
}

std::vector<Rank::Turn> Rank::turns_of(const std::vector<Move>& moves) {
  std::vector<Turn> turns(moves.size());
  std::vector<const Turn*> neighbours(shape_.ranks);
  for (std::size_t i = 0; i < moves.size(); ++i) {
    Turn& turn = turns[i] = {moves[i]};
    const Turn* previous = std::exchange(neighbours[turn.block], &turn);
    const u32 earlier_moves = moves_of_block_[turn.block]++;
    const bool joins_run = previous != nullptr && previous->kind == turn.kind;
    turn.run_start = joins_run ? previous->run_start : earlier_moves;
  }
  std::ranges::fill(neighbours, nullptr);
  for (Turn& turn : std::views::reverse(turns)) {
    const Turn* next = std::exchange(neighbours[turn.block], &turn);
    if (next != nullptr && next->kind == turn.kind) {
      turn.run_end = next->run_end;
      turn.is_last_use = next->is_last_use;
    } else {
      turn.run_end = next != nullptr ? next->run_start : moves_of_block_[turn.block];
      turn.is_last_use = next == nullptr || next->kind == Move::Kind::kCopy;
    }
  }
  return turns;
}

void Rank::divide_into_streams(const std::vector<Turn>& turns) {
  std::map<std::pair<u32, bool>, std::size_t> known;
  for (const Turn& turn : turns) {
    const bool is_outgoing = turn.kind == Move::Kind::kSend;
    const auto [stream, is_new] = known.try_emplace({turn.peer, is_outgoing}, streams_.size());
    if (is_new) {
      streams_.push_back({turn.peer, is_outgoing});
      progress_.emplace_back();
    }
    progress_[stream->second].turns.push_back(turn);
  }
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    std::vector<Turn>& own = progress_[stream].turns;
    own.shrink_to_fit();
    for (Cursor cursor; cursor.move < own.size(); ++streams_[stream].messages) {
      cursor = walk_message(own, cursor, [](const Turn&, const Chunk&, u32) {});
    }
  }
}

void Rank::begin() {
  buffer_.refill();
  moves_done_.assign(shape_.ranks * shape_.chunks_per_block(), 0);
  for (Progress& stream : progress_) {
    stream.next = {};
    for (const Turn& turn : stream.turns) unfinished_[turn.step] += shape_.chunks_per_block();
  }
  step_ = 0;
  pass_finished_steps();
}

std::optional<u32> Rank::ready_length(u32 stream) const {
  const auto& [turns, next] = progress_[stream];
  if (next.move == turns.size()) return std::nullopt;
  if (is_stepwise_ && turns[next.move].step > step_) return std::nullopt;
  u32 length = 0;
  bool is_ready = true;
  walk_message(turns, next, [&](const Turn& turn, const Chunk& chunk, u32 offset) {
    is_ready &= moves_done_[chunk.index] >= turn.run_start;
    length = offset + chunk.length;
  });
  return is_ready ? std::optional(length) : std::nullopt;
}

void Rank::send(u32 stream, ByteSpan message) {
  auto& [turns, next] = progress_[stream];
  next = walk_message(turns, next, [&](const Turn& turn, const Chunk& chunk, u32 offset) {
    buffer_.read(chunk, message.subspan(offset, chunk.length));
    finish(turn, chunk);
  });
}

void Rank::receive(u32 stream, ByteView message) {
  auto& [turns, next] = progress_[stream];
  next = walk_message(turns, next, [&](const Turn& turn, const Chunk& chunk, u32 offset) {
    const ByteView bytes = message.subspan(offset, chunk.length);
    turn.kind == Move::Kind::kAdd ? buffer_.add(chunk, bytes) : buffer_.write(chunk, bytes);
    finish(turn, chunk);
  });
}

void Rank::finish(const Turn& turn, const Chunk& chunk) {
  const u32 done = ++moves_done_[chunk.index];
  const RankRange contributors = contributors_to(shape_.op, shape_.ranks, rank_, turn.block);
  if (done == moves_of_block_[turn.block] && contributors.size() != 0) {
    const u64 wrong = buffer_.mismatches(chunk, contributors);
    if (wrong != 0 && !mismatches_.first) mismatches_.first = chunk;
    mismatches_.bytes += wrong;
  }
  if (done == turn.run_end && turn.is_last_use) buffer_.release(chunk);
  --unfinished_[turn.step];
  pass_finished_steps();
}

void Rank::pass_finished_steps() {
  while (!is_done() && unfinished_[step_] == 0) ++step_;
}

}  // namespace qedsim::sim::collective

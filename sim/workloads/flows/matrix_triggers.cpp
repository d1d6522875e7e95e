#include "sim/workloads/flows/matrix_triggers.h"

#include "hal/base/text.h"
#include "sim/workloads/flows/trigger_board.h"

namespace qedsim::sim {

u32 parse_matrix_number(std::string_view word) {
  const u64 number = parse_count(word);
  if (number != 0 && number <= ~u32{0}) return static_cast<u32>(number);
  throw InputError(fmt::format("'{}' is not allowed; the range is 1 to {}", word, ~u32{0}));
}

std::size_t value_after(const LineReader& file, std::size_t index) {
  if (index + 1 == file.words())
    file.refuse(index, fmt::format("'{}' has no value", file.word(index)));
  return index + 1;
}

void MatrixTriggers::read(const LineReader& file) {
  std::optional<u32> id;
  std::optional<u32> count;
  std::optional<Kind> kind;
  for (std::size_t at = 1; at < file.words(); ++at) {
    const std::string key = lower_case(file.word(at));
    if (key == "id" || key == "count") {
      std::optional<u32>& number = key == "id" ? id : count;
      if (number) file.refuse(at, fmt::format("'{}' is given twice", key));
      at = value_after(file, at);
      number = file.read(at, parse_matrix_number);
    } else if (std::exchange(kind, file.read(at, Choice<Kind>::parse))) {
      file.refuse(at, "the trigger has a kind already");
    }
  }
  if (!id || !kind) file.refuse(0, "a trigger needs an id, and oneshot, multishot or barrier");
  if (count.has_value() != (kind == Kind::kBarrier)) {
    file.refuse(0, "a barrier needs a count, and no other trigger has one");
  }
  if (!by_id_.emplace(*id, Trigger{file.origin(0), *kind, count.value_or(1)}).second) {
    file.refuse(0, fmt::format("there is a trigger {} already", *id));
  }
}

MatrixTriggers::Trigger& MatrixTriggers::named(u32 id, const std::string& origin) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) throw InputError(origin, fmt::format("there is no trigger {}", id));
  return found->second;
}

void MatrixTriggers::resolve(std::span<Arrival> flows, std::span<const std::string> origins) {
  for (std::size_t flow = 0; flow < flows.size(); ++flow) {
    FlowTriggers& own = flows[flow].triggers;
    for (const u32 id : {own.send_done, own.recv_done}) {
      if (id != FlowTriggers::kNone) ++named(id, origins[flow]).activators;
    }
    if (!own.waits()) continue;
    Trigger& trigger = named(own.start, origins[flow]);
    // A multishot trigger starts one flow each time, in the order of the file.
    own.activations = trigger.kind == Kind::kMultishot ? ++trigger.targets : trigger.count;
  }
  for (const auto& [id, trigger] : by_id_) {
    if (trigger.kind == Kind::kMultishot || trigger.activators <= trigger.count) continue;
    throw InputError(trigger.origin,
                     fmt::format("trigger {} is activated {} times, and takes only {}; a barrier "
                                 "counts to its `count`, and a multishot takes any number",
                                 id, trigger.activators, trigger.count));
  }
  refuse_unreached(flows, origins);
}

/// Plays the matrix through, with flows that take no time.
void MatrixTriggers::refuse_unreached(std::span<const Arrival> flows,
                                      std::span<const std::string> origins) const {
  TriggerBoard board;
  std::vector<bool> has_run(flows.size());
  const auto run = [&](u32 flow) {
    has_run[flow] = true;
    if (flows[flow].bytes == kEndlessFlow) return;
    board.activate(flows[flow].triggers.send_done, true);
    board.activate(flows[flow].triggers.recv_done, true);
  };
  for (u32 flow = 0; flow < flows.size(); ++flow) {
    const FlowTriggers& own = flows[flow].triggers;
    if (own.waits()) board.add(flow, own, by_id_.at(own.start).activators);
  }
  for (u32 flow = 0; flow < flows.size(); ++flow) {
    if (!flows[flow].triggers.waits()) run(flow);
  }
  while (const auto released = board.take_released()) run(released->flow);

  for (u32 flow = 0; flow < flows.size(); ++flow) {
    if (has_run[flow]) continue;
    const FlowTriggers& own = flows[flow].triggers;
    throw InputError(origins[flow],
                     fmt::format("this flow would never start: it waits for activation {} of "
                                 "trigger {}, which does not come",
                                 own.activations, own.start));
  }
}

}  // namespace qedsim::sim

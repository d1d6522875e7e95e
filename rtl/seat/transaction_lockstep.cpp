#include "rtl/seat/transaction_lockstep.h"

#include <fmt/core.h>

namespace qedsim::rtl {
namespace {

/// A transfer is reported as unmatched if it is this many cycles old when the run ends.
constexpr Cycle kMatchTimeout = 1 << 16;
/// A transfer is also reported as unmatched once this many later ones are queued behind it.
constexpr std::size_t kLongestBacklog = 4096;

std::vector<u64> copy_of(std::span<const u64> words) { return {words.begin(), words.end()}; }

}  // namespace

TransactionLockstep::TransactionLockstep(const Pinout& pinout, std::unique_ptr<Core> model)
    : Lockstep(pinout, std::move(model)), tagged_(pinout.tagged ? &*pinout.tagged : nullptr) {
  for (const Stream& stream : pinout.streams) ports_.push_back({&stream});
  if (tagged_ != nullptr) {
    ports_[tagged_->request_stream].is_tagged = ports_[tagged_->answer_stream].is_tagged = true;
  }
}

void TransactionLockstep::drive(const Levels& twin, Levels& model) {
  model[Pinout::kNow] = twin[Pinout::kNow];
  for (Port& port : ports_) {
    const Stream& stream = *port.stream;
    if (stream.is_output) {
      model[stream.ready] = twin[stream.ready];
      port.is_ready = twin[stream.ready] != 0;
      continue;
    }
    take_offer(port, twin);
    model[stream.valid] = port.waiting.empty() ? 0 : 1;
    if (!port.waiting.empty()) std::ranges::copy(port.waiting.front(), &model[stream.first]);
  }
}

void TransactionLockstep::take_offer(Port& port, const Levels& twin) {
  const Stream& stream = *port.stream;
  const bool is_offered = twin[stream.valid] != 0;
  if (std::exchange(port.offer_is_known, is_offered && !stream.moves(twin)) || !is_offered) return;
  if (!port.is_tagged) return port.waiting.push_back(copy_of(stream.payload(twin)));

  const auto read = std::ranges::find_if(reads_, [&](const Read& candidate) {
    return !candidate.answer && candidate.twin_tag == twin[tagged_->answer_tag];
  });
  if (read != reads_.end()) read->answer = copy_of(stream.payload(twin));
  deliver_answers();
}

void TransactionLockstep::compare(const Levels& twin, const Levels& model) {
  const Cycle now = twin[Pinout::kNow];
  for (Port& port : ports_) {
    const Stream& stream = *port.stream;
    if (!stream.is_output) {
      if (stream.moves(model)) port.waiting.pop_front();
    } else if (!port.is_tagged) {
      if (stream.moves(twin)) port.twin.push_back({now, copy_of(stream.payload(twin))});
      if (stream.moves(model)) port.model.push_back({now, copy_of(stream.payload(model))});
      if (port.twin.size() + port.model.size() > kLongestBacklog) report_backlog(port);
      if (port.twin.empty() || port.model.empty()) continue;
      compare_transfers(stream, port.twin.front().payload, port.model.front().payload);
      port.twin.pop_front();
      port.model.pop_front();
    }
  }
  if (tagged_ == nullptr) return;
  pair_read(twin, &Read::twin_tag);
  pair_read(model, &Read::model_tag);
}

void TransactionLockstep::pair_read(const Levels& levels, std::optional<u64> Read::*tag) {
  const Stream& stream = *ports_[tagged_->request_stream].stream;
  if (!stream.moves(levels)) return;
  Payload request = copy_of(stream.payload(levels));
  request[tagged_->request_tag - stream.first] = 0;
  const auto read = std::ranges::find_if(reads_, [&](const Read& candidate) {
    return !(candidate.*tag) && candidate.request.payload == request;
  });
  Read& paired = read != reads_.end()
                     ? *read
                     : reads_.emplace_back(Read{{levels[Pinout::kNow], std::move(request)}});
  paired.*tag = levels[tagged_->request_tag];
  deliver_answers();
}

void TransactionLockstep::deliver_answers() {
  Port& port = ports_[tagged_->answer_stream];
  const auto read = std::ranges::find_if(
      reads_, [](const Read& candidate) { return candidate.answer && candidate.model_tag; });
  if (read == reads_.end()) return;
  port.waiting.push_back(std::move(*read->answer));
  port.waiting.back()[tagged_->answer_tag - port.stream->first] = *read->model_tag;
  reads_.erase(read);
}

bool TransactionLockstep::has_input_for(const Levels& model) const {
  return std::ranges::any_of(ports_, [&](const Port& port) {
    return !port.waiting.empty() && model[port.stream->valid] == 0;
  });
}

void TransactionLockstep::finish(Cycle end) {
  for (const Port& port : ports_) {
    const std::deque<Transfer>& ahead = port.twin.empty() ? port.model : port.twin;
    if (!ahead.empty() && port.is_ready && ahead.front().cycle + kMatchTimeout < end) {
      report_backlog(port);
    }
  }
}

void TransactionLockstep::report_backlog(const Port& port) const {
  const auto unmatched = [](const Stream& stream, const Transfer& transfer, bool by_twin) {
    return fmt::format("port {}: at cycle {} the {} gave {}, and the {} never did", stream.name,
                       transfer.cycle, by_twin ? "twin" : "C++ block",
                       describe_transfer(stream, transfer.payload), by_twin ? "C++ block" : "twin");
  };
  const bool by_twin = !port.twin.empty();
  std::string text = unmatched(*port.stream, (by_twin ? port.twin : port.model).front(), by_twin);
  // A read that only one side has made is most likely the cause.
  for (const auto tag : {&Read::twin_tag, &Read::model_tag}) {
    const auto read = std::ranges::find_if(reads_, [&](const Read& r) { return !(r.*tag); });
    if (read == reads_.end()) continue;
    text +=
        "; " + unmatched(*ports_[tagged_->request_stream].stream, read->request, !read->model_tag);
  }
  throw BlockFailure(text);
}

}  // namespace qedsim::rtl

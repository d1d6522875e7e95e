#include "model/nic/queues/wqe_fetch.h"

#include "hal/hsi/wqe.h"

namespace qedsim::nic {

WqeFetch::WqeFetch(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params)
    : Block(name, domain), params_(params) {}

void WqeFetch::step(Cycle /*now*/) {
  send.step();
  receive.step();
}

WqeFetch::Lane::Lane(WqeFetch* owner, bool is_send)
    : requests(owner, is_send ? "in_send_request" : "in_receive_request"),
      wqes(owner),
      dma(owner, is_send ? "in_send_dma" : "in_receive_dma"),
      closings(owner, is_send ? "in_send_closing" : "in_receive_closing"),
      closed(owner),
      owner_(*owner),
      is_send_(is_send),
      max_wqe_elements_(is_send ? hsi::kMaxSendElements : hsi::kMaxReceiveElements),
      windows_(*owner->params_.queues) {}

void WqeFetch::Lane::step() {
  if (!dma.done.empty()) {
    const TransferDone done = dma.done.pop();
    Window& window = windows_[done.tag];
    --window.reads_left;
    window.failed = window.failed || !done.ok;
  }
  if (!requests.empty()) {
    const WqeRequest request = requests.pop();
    if (!request.is_hint) {
      waiting_.push_back(request);
    } else if (waiting_.empty()) {
      read_ahead(request);
    }
  }
  if (!closings.empty()) return close_ring();
  // Oldest first, so that a window serves the request it was fetched for before another takes it.
  for (auto request = waiting_.begin(); request != waiting_.end(); ++request) {
    Window& window = window_of(*request);
    if (most_kept_ != 0 && is_kept(*request)) {
      if (!wqes.has_credit()) return;
      wqes.push(
          {request->icid, request->ring.generation, request->index, place_to_keep(*request).bytes});
      ++owner_.wqes_;
      waiting_.erase(request);
    } else if (window.reads_left != 0) {
      continue;
    } else if (holds(window, *request)) {
      if (!wqes.has_credit()) return;
      const WqeRequest served = *request;
      waiting_.erase(request);
      answer(served, window);
    } else if (!fetch(*request)) {
      return;
    }
    if (!waiting_.empty()) owner_.wake_next();
    return;
  }
}

/// A queue's WQEs take consecutive lines, and the queues start far apart.
WqeFetch::Lane::Kept& WqeFetch::Lane::place_to_keep(const WqeRequest& request) {
  constexpr u32 kStride = 1265;
  return kept_[(hsi::qp_index_of(request.icid) * kStride + request.index) % most_kept_];
}

bool WqeFetch::Lane::is_kept(const WqeRequest& request) {
  const Kept& kept = place_to_keep(request);
  return kept.bytes && kept.generation == request.ring.generation &&
         kept.position == request.position;
}

/// Requests for the ring are answered as unreadable, without DMA, since the host may free it next.
void WqeFetch::Lane::close_ring() {
  if (!requests.empty()) return;
  const auto [icid, generation] = closings.front();
  const auto stale =
      std::ranges::find(waiting_, generation, [](auto& one) { return one.ring.generation; });
  const Window& window = windows_[hsi::qp_index_of(icid) % windows_.size()];
  if (stale != waiting_.end()) {
    if (!wqes.has_credit()) return;
    wqes.push({stale->icid, generation, stale->index});
    waiting_.erase(stale);
  } else if ((window.generation != generation || window.reads_left == 0) && closed.has_credit()) {
    closed.push(closings.pop().icid);
  } else {
    return;
  }
  owner_.wake_next();
}

void WqeFetch::Lane::answer(const WqeRequest& request, Window& window) {
  FetchedWqe wqe{request.icid, request.ring.generation, request.index};
  const u32 size = window.failed ? 0 : front_bytes(window);
  if (size == 0) {
    window = {};
    return wqes.push(std::move(wqe));
  }
  wqe.bytes = Buffer::copy_of(window.elements.bytes().subspan(window.offset, size));
  if (most_kept_ != 0) place_to_keep(request) = {wqe.generation, request.position, wqe.bytes};
  wqes.push(std::move(wqe));
  ++owner_.wqes_;
  window.offset += size;
  ++window.index;

  WqeRequest next = request;
  next.index = window.index;
  next.position += size / hsi::kElementBytes;
  if (waiting_.empty()) read_ahead(next);
}

void WqeFetch::Lane::read_ahead(const WqeRequest& request) {
  const Window& window = window_of(request);
  if (request.index != request.posted && window.reads_left == 0 && !holds(window, request)) {
    fetch(request);
  }
}

bool WqeFetch::Lane::fetch(const WqeRequest& request) {
  if (!dma.start.has_credit(2)) return false;
  const u32 could_take = static_cast<u16>(request.posted - request.index) * max_wqe_elements_;
  const u32 size = std::min(could_take, *owner_.params_.elements) * hsi::kElementBytes;
  const u64 start = request.position * hsi::kElementBytes % request.ring.ring_bytes();
  const auto before_wrap = static_cast<u32>(std::min<u64>(size, request.ring.ring_bytes() - start));

  Window& window = window_of(request);
  const auto tag = static_cast<u32>(hsi::qp_index_of(request.icid) % windows_.size());
  window = {request.ring.generation, request.index, request.posted, 0, Buffer(size), 1};
  dma.start.push({DmaKind::kRead, request.ring, start, before_wrap, window.elements, 0, tag});
  if (before_wrap < size) {
    dma.start.push(
        {DmaKind::kRead, request.ring, 0, size - before_wrap, window.elements, before_wrap, tag});
    ++window.reads_left;
  }
  ++owner_.fetches_;
  return true;
}

WqeFetch::Lane::Window& WqeFetch::Lane::window_of(const WqeRequest& request) {
  return windows_[hsi::qp_index_of(request.icid) % windows_.size()];
}

/// Whether the window has an answer for the request, good or bad.
bool WqeFetch::Lane::holds(const Window& window, const WqeRequest& request) const {
  if (!window.elements || window.generation != request.ring.generation ||
      window.index != request.index || window.index == window.posted) {
    return false;
  }
  const u32 left = window.elements.size() - window.offset;
  return window.failed || (left != 0 && front_bytes(window) <= left);
}

/// The size of the WQE at the window's offset; 0 if it claims an impossible one.
u32 WqeFetch::Lane::front_bytes(const Window& window) const {
  const ByteView first = window.elements.bytes().subspan(window.offset);
  const u32 elements = is_send_ ? hsi::send_elements(first) : hsi::receive_elements(first);
  return elements <= max_wqe_elements_ ? elements * hsi::kElementBytes : 0;
}

void WqeFetch::show_state(Fields& field) const {
  field.within("send", [&] { send.show_oldest(field); });
  field.within("receive", [&] { receive.show_oldest(field); });
}

void WqeFetch::Lane::show_oldest(Fields& field) const {
  show_wait(field, waiting_.empty() ? WaitsFor::kNothing : WaitsFor::kMemory);
  show_qp(field, waiting_.empty() ? std::nullopt : std::optional(waiting_.front().icid));
  field("index", 16, waiting_.empty() ? 0 : waiting_.front().index);
  field("count", 32, waiting_.size());
}

}  // namespace qedsim::nic

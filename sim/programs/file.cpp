#include "sim/programs/file.h"

#include <poll.h>
#include <sys/eventfd.h>

namespace qedsim::programs {

void File::set_readable(bool readable, Causes causes) {
  if (readable) threads_.notify(causes | kDescriptors);
  if (std::exchange(is_readable_, readable) == readable) return;
  // The program shares the eventfd and may have read or written it directly, so poll first to be
  // sure that the call below does not block.
  pollfd counter{*eventfd_, static_cast<short>(readable ? POLLOUT : POLLIN), 0};
  if (poll(&counter, 1, 0) != 1) return;
  eventfd_t count = 1;
  std::ignore = readable ? eventfd_write(*eventfd_, count) : eventfd_read(*eventfd_, &count);
}

EventFile::Source::~Source() {
  if (!file_) return;
  std::erase_if(file_->events_, [&](const auto& event) { return event.first == this; });
  file_->set_readable(!file_->events_.empty(), kVerbsEvent);
}

void EventFile::Source::post(ByteView event) {
  if (!file_) return;
  file_->events_.emplace_back(this, std::vector<u8>(event.begin(), event.end()));
  file_->set_readable(true, kVerbsEvent);
}

std::vector<u8> EventFile::read(u64 room) {
  if (events_.empty()) throw SyscallError(EAGAIN);
  if (room < events_.front().second.size()) throw SyscallError(EINVAL);
  auto [source, bytes] = std::move(events_.front());
  events_.pop_front();
  ++source->reported_;
  set_readable(!events_.empty(), kVerbsEvent);
  return bytes;
}

}  // namespace qedsim::programs

#include "sim/linux/calendar.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include "hal/base/error.h"
#include "hal/base/file.h"

namespace qedsim::uml {

enum class TimeOperation : u32 {
  kAcknowledge = 0,
  kStart = 1,
  kRequest = 2,
  kWait = 3,
  kRun = 6,
  kFreeUntil = 7,
  kBroadcast = 9,
};

namespace {

constexpr u64 kCalendarBytes = 8_KiB;
constexpr u32 kCalendarVersion = 2;

Descriptor make_calendar_file() {
  Descriptor file(memfd_create("calendar", MFD_CLOEXEC));
  if (ftruncate(*file, kCalendarBytes) != 0) throw_file_error("make", "the guest's calendar");
  return file;
}

}  // namespace

struct Calendar::Message {
  TimeOperation operation;
  u32 sequence;
  u64 time;

  static constexpr auto kLayout =
      host_layout(field<32>("operation", &Message::operation),
                  field<32>("sequence", &Message::sequence), field<64>("time", &Message::time));
};

/// The shared memory, with the kernel as its only client. Times are in nanoseconds.
struct Calendar::Page {
  u32 version;
  u32 length;
  /// The kernel may pass no time before this without waiting. It stays 0, since an interrupt can
  /// come at any time.
  u64 free_until;
  u64 current_time;
  u16 running_client;
  u16 clients;

  alignas(4_KiB) u32 capabilities;
  u32 flags;
  /// The time of the kernel's next event. If it has just taken or removed one, this is too early.
  u64 requested_time;
};

Calendar::Calendar(const std::filesystem::path& folder, const std::string& socket_name,
                   AwaitReadable await)
    : link_(folder, socket_name),
      await_(std::move(await)),
      page_file_(make_calendar_file()),
      page_(page_file_, 0, kCalendarBytes) {
  page() = {.version = kCalendarVersion, .length = kCalendarBytes, .clients = 1};
}

Calendar::Page& Calendar::page() const {
  static_assert(sizeof(Page) == kCalendarBytes);
  return *reinterpret_cast<Page*>(page_.bytes().data());
}

Calendar::Message Calendar::read_message() const {
  Bytes<kSizeOf<Message>> bytes{};
  link_.receive(bytes);
  return decode_whole<Message>(bytes);
}

Calendar::News Calendar::receive() {
  using enum News::Kind;
  if (!link_.is_connected()) {
    link_.accept();
    return {kNothing};
  }
  const Message message = read_message();
  switch (message.operation) {
    case TimeOperation::kStart: start_sequence_ = message.sequence; return {kStarted};
    case TimeOperation::kWait: return {kWaits};
    case TimeOperation::kBroadcast:
      link_.send(encode(Message{TimeOperation::kAcknowledge, message.sequence}));
      return {kBroadcast, message.time};
    case TimeOperation::kRequest:
      throw InputError("the kernel cannot keep its time in shared memory, as Linux 6.12 does");
    default:
      refuse_message(
          fmt::format("the time-travel message {}", static_cast<u32>(message.operation)));
  }
}

void Calendar::start() {
  link_.send(encode(Message{TimeOperation::kAcknowledge, start_sequence_}), *page_file_);
}

Time Calendar::due(Time now) const {
  // A kernel without a timer asks for the largest time that it has.
  constexpr u64 kLongerThanAnyRun = 48h / 1ns;
  const u64 length = page().requested_time - clock_;
  return length > kLongerThanAnyRun ? kForever : now + static_cast<i64>(length) * Time{1ns};
}

u64 Calendar::reachable(Time now) const {
  return std::max(clock_, std::min(static_cast<u64>(now / 1ns), page().requested_time));
}

void Calendar::set_clock(u64 nanoseconds) { page().current_time = clock_ = nanoseconds; }

void Calendar::prepare_interrupt(Time now) { set_clock(reachable(now)); }

void Calendar::run() {
  set_clock(page().requested_time);
  link_.send(encode(Message{TimeOperation::kRun, 0, clock_}));
}

void Calendar::catch_up(Time now) {
  if (reachable(now) == clock_) return;
  set_clock(reachable(now));
  link_.send(encode(Message{TimeOperation::kRun, 0, clock_}));
  // The kernel must take that before the device's answer, but does not acknowledge it. It does
  // acknowledge this message, which has no other effect.
  link_.send(encode(Message{TimeOperation::kFreeUntil}));
  await_(link_.descriptor());
  if (read_message().operation != TimeOperation::kAcknowledge) {
    refuse_message("a time-travel message while it waited for a device");
  }
}

}  // namespace qedsim::uml

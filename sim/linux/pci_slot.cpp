#include "sim/linux/pci_slot.h"

namespace qedsim::uml {
namespace {

/// Queue 0 carries the accesses.
constexpr u32 kInterruptQueue = 1;
/// A guest has this many MSI-X vectors for all its devices together.
constexpr u16 kGuestVectors = 32;

enum class PciOperation : u8 {
  kReadConfiguration = 1,
  kWriteConfiguration = 2,
  kReadBar = 3,
  kWriteBar = 4,
  kMessageInterrupt = 7,
};

/// The data of a write or of an interrupt follows it.
struct PciMessage {
  PciOperation operation;
  u8 bar;
  u32 size;
  u64 address;

  static constexpr auto kLayout =
      host_layout(field<8>("operation", &PciMessage::operation), field<8>("bar", &PciMessage::bar),
                  reserved<16>(), field<32>("size", &PciMessage::size),
                  field<64>("address", &PciMessage::address));
};

struct PciInterrupt {
  PciMessage message{.operation = PciOperation::kMessageInterrupt, .size = sizeof(u32)};
  u32 data;

  static constexpr auto kLayout = host_layout(field<128>("message", &PciInterrupt::message),
                                              field<32>("data", &PciInterrupt::data));
};

/// Where an access lies in the root complex's one address space.
u64 offset_of(const PciMessage& message) {
  if (message.operation <= PciOperation::kWriteConfiguration) {
    return hsi::kConfigSpace + message.address;
  }
  switch (message.bar) {
    case 0: return message.address;
    case 2: return hsi::kDoorbellBar + message.address;
    case 4: return hsi::kMsixBar + message.address;
    default: refuse_message(fmt::format("an access to BAR {}, which the NIC lacks", message.bar));
  }
}

}  // namespace

PciSlot::PciSlot(const std::filesystem::path& folder, const std::string& socket_name,
                 sim::Adapter& adapter, GuestMemory& memory, Hooks hooks)
    : adapter_(adapter),
      hooks_(std::move(hooks)),
      transport_(folder, socket_name, memory, hooks_.await, [this](u32 queue) { on_kick(queue); }) {
  for (u16 vector = 0; vector < kGuestVectors; ++vector) {
    adapter.root_complex.on_interrupt(vector, [this, vector] {
      pending_.push_back(adapter_.nic.message_data(vector));
      hooks_.on_interrupt();
    });
  }
}

PciSlot::~PciSlot() {
  for (u16 vector = 0; vector < kGuestVectors; ++vector) {
    adapter_.root_complex.on_interrupt(vector, nullptr);
  }
}

void PciSlot::on_kick(u32 queue) {
  Virtqueue& kicked = transport_.queue(queue);
  // The slot looks for interrupt buffers whenever it needs one.
  if (queue == kInterruptQueue) return kicked.decline_kicks();
  if (!kicked.has_chain()) {
    throw GuestFailure("kernel_fault",
                       "the kernel has lost an access to the NIC, because its queue of posted "
                       "writes was full; `qedsim linux build` makes a kernel that cannot");
  }
  while (kicked.has_chain()) {
    const Virtqueue::Chain chain = kicked.take();
    kicked.give_back(chain, access(chain));
  }
  hooks_.after_accesses();
}

std::size_t PciSlot::access(const Virtqueue::Chain& chain) {
  using enum PciOperation;
  ByteView data = chain.request;
  PciMessage message{};
  take(data, message);
  const bool is_read = message.operation == kReadConfiguration || message.operation == kReadBar;
  const bool is_write = message.operation == kWriteConfiguration || message.operation == kWriteBar;
  if (is_read && message.size <= chain.response.size()) {
    read(offset_of(message), chain.response.first(message.size));
    return message.size;
  }
  if (!is_write || message.size > data.size()) {
    refuse_message(fmt::format("the PCI operation {} of {} bytes, which qedsim does not know",
                               static_cast<u8>(message.operation), message.size));
  }
  write(offset_of(message), data.first(message.size));
  return 0;
}

/// The NIC's registers are read in whole, aligned words.
void PciSlot::read(u64 offset, ByteSpan bytes) {
  u32 word = 0;
  for (u64 at = offset; at < offset + bytes.size(); ++at) {
    const u64 lane = at % sizeof word;
    if (at == offset || lane == 0) word = adapter_.root_complex.read(at - lane);
    bytes[at - offset] = static_cast<u8>(word >> 8 * lane);
  }
}

/// A longer copy is split as a CPU would split it.
void PciSlot::write(u64 offset, ByteView bytes) {
  for (std::size_t done = 0; done < bytes.size(); done += sizeof(u64)) {
    adapter_.root_complex.write(offset + done,
                                bytes.subspan(done, std::min(sizeof(u64), bytes.size() - done)));
  }
}

bool PciSlot::can_interrupt() {
  return !pending_.empty() && transport_.queue(kInterruptQueue).has_chain();
}

void PciSlot::interrupt() {
  Virtqueue& buffers = transport_.queue(kInterruptQueue);
  for (; can_interrupt(); pending_.pop_front()) {
    const Virtqueue::Chain chain = buffers.take();
    if (chain.response.size() < kSizeOf<PciInterrupt>) refuse_message("too short a buffer");
    encode_into(chain.response, PciInterrupt{.data = pending_.front()});
    buffers.give_back(chain, kSizeOf<PciInterrupt>);
  }
  transport_.notify(kInterruptQueue);
}

}  // namespace qedsim::uml

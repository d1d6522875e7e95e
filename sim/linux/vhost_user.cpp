#include "sim/linux/vhost_user.h"

#include <fmt/format.h>

namespace qedsim::uml {

enum class VhostRequest : u32 {
  kGetFeatures = 1,
  kCallQueue = 4,  ///< On the back channel, which has numbers of its own.
  kSetMemoryTable = 5,
  kSetQueueSize = 8,
  kSetQueueAddresses = 9,
  kGetProtocolFeatures = 15,
  kSetBackChannel = 21,
  kKick = 35,
};

namespace {

/// Version 1 of virtio, and vhost-user's protocol features.
constexpr u64 kVirtioFeatures = u64{1} << 32 | u64{1} << 30;
/// Acknowledgements, a back channel, and notifications as messages.
constexpr u64 kVhostFeatures = 1U << 3 | 1U << 5 | 1U << 14;
constexpr u8 kVhostVersion = 1;

struct VhostNumber {
  u64 value;

  static constexpr auto kLayout = host_layout(field<64>("value", &VhostNumber::value));
};

/// The start of every payload that concerns one queue.
struct QueueState {
  u32 queue;
  u32 number;

  static constexpr auto kLayout =
      host_layout(field<32>("queue", &QueueState::queue), field<32>("number", &QueueState::number));
};

struct QueueAddresses {
  u32 queue;
  u64 descriptors;
  u64 used;
  u64 available;

  static constexpr auto kLayout = host_layout(
      field<32>("queue", &QueueAddresses::queue), reserved<32>(),
      field<64>("descriptors", &QueueAddresses::descriptors),
      field<64>("used", &QueueAddresses::used), field<64>("available", &QueueAddresses::available));
};

/// UML has one region.
struct MemoryTable {
  u64 address;
  u64 size;
  u64 file_offset;

  static constexpr auto kLayout =
      host_layout(reserved<64>(), field<64>("address", &MemoryTable::address),
                  field<64>("size", &MemoryTable::size), reserved<64>(),
                  field<64>("file_offset", &MemoryTable::file_offset));
};

template <class Header, class Payload>
void send_vhost(const Link& link, Header header, const Payload& payload) {
  header.version = kVhostVersion;
  header.size = kSizeOf<Payload>;
  Bytes<kSizeOf<Header> + kSizeOf<Payload>> bytes{};
  encode_into(encode_into(bytes, header), payload);
  link.send(bytes);
}

}  // namespace

struct VhostUser::Header {
  VhostRequest request;
  u8 version;
  bool is_reply;
  bool needs_reply;
  u32 size;

  static constexpr auto kLayout = host_layout(
      field<32>("request", &Header::request), field<2>("version", &Header::version),
      field<1>("is_reply", &Header::is_reply), field<1>("needs_reply", &Header::needs_reply),
      reserved<28>(), field<32>("size", &Header::size));
};

VhostUser::VhostUser(const std::filesystem::path& folder, const std::string& socket_name,
                     GuestMemory& memory, AwaitReadable await, std::function<void(u32)> on_kick)
    : link_(folder, socket_name),
      memory_(memory),
      await_(std::move(await)),
      on_kick_(std::move(on_kick)) {}

Virtqueue& VhostUser::queue(u32 number) {
  if (number >= queues_.size()) refuse_message(fmt::format("a message for virtqueue {}", number));
  return queues_[number];
}

void VhostUser::serve() {
  if (!link_.is_connected()) return link_.accept();
  Bytes<kSizeOf<Header>> start{};
  Descriptor attached = link_.receive(start);
  const auto header = decode_whole<Header>(start);
  Bytes<256> payload{};
  if (header.size > payload.size()) refuse_message("too long a vhost-user message");
  link_.receive(ByteSpan(payload).first(header.size));

  const u64 result = execute(header, payload, std::move(attached));
  if (header.needs_reply || header.request == VhostRequest::kGetFeatures ||
      header.request == VhostRequest::kGetProtocolFeatures) {
    send_vhost(link_, Header{.request = header.request, .is_reply = true}, VhostNumber{result});
  }
}

u64 VhostUser::execute(const Header& header, ByteView payload, Descriptor attached) {
  const auto state = decode_whole<QueueState>(payload);
  switch (header.request) {
    case VhostRequest::kGetFeatures: return kVirtioFeatures;
    case VhostRequest::kGetProtocolFeatures: return kVhostFeatures;
    case VhostRequest::kSetBackChannel: back_channel_.emplace(std::move(attached)); break;
    case VhostRequest::kSetMemoryTable: {
      const auto table = decode_whole<MemoryTable>(payload);
      memory_.map(attached, table.file_offset, table.address, table.size);
      break;
    }
    case VhostRequest::kSetQueueSize: queue(state.queue).set_size(state.number); break;
    case VhostRequest::kSetQueueAddresses: {
      const auto rings = decode_whole<QueueAddresses>(payload);
      queue(rings.queue).place(rings.descriptors, rings.available, rings.used);
      break;
    }
    case VhostRequest::kKick: on_kick_(state.queue); break;
    default:
      // The others accept the features, and start the queues at index 0.
      break;
  }
  return 0;
}

void VhostUser::notify(u32 number) {
  send_vhost(*back_channel_, Header{.request = VhostRequest::kCallQueue, .needs_reply = true},
             QueueState{number});
  await_(back_channel_->descriptor());
  Bytes<kSizeOf<Header> + kSizeOf<VhostNumber>> reply{};
  back_channel_->receive(reply);
}

}  // namespace qedsim::uml

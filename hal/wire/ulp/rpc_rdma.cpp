#include "hal/wire/ulp/rpc_rdma.h"

#include "hal/base/layout.h"

namespace qedsim::wire::rpc {
namespace {

/// The private data on the wire (RFC 8797, 4). A size field of n means (n + 1) KiB.
struct PrivateDataImage {
  static constexpr u32 kFormat = 0xf6ab0e18;
  static constexpr u8 kVersion = 1;

  u32 format;
  u8 version;
  bool remote_invalidation;
  u8 send_size;
  u8 receive_size;

  static constexpr auto kLayout =
      wire_layout(field<32>("format", &PrivateDataImage::format),
                  field<8>("version", &PrivateDataImage::version), reserved<7>(),
                  field<1>("remote_invalidation", &PrivateDataImage::remote_invalidation),
                  field<8>("send_size", &PrivateDataImage::send_size),
                  field<8>("receive_size", &PrivateDataImage::receive_size));
};

}  // namespace

u64 length_of(const Chunk& chunk) {
  u64 length = 0;
  for (const Segment& segment : chunk) length += segment.length;
  return length;
}

std::optional<RdmaMessage> parse_rdma_message(ByteView bytes) {
  xdr::Reader reader(bytes);
  auto header = reader.read<RdmaHeader>();
  if (!header) return std::nullopt;
  return RdmaMessage{std::move(*header), reader.rest()};
}

std::vector<u8> build_rdma_message(const RdmaHeader& header, ByteView payload) {
  std::vector<u8> bytes = xdr::encode(header).bytes;
  bytes.insert(bytes.end(), payload.begin(), payload.end());
  return bytes;
}

u64 size_of(const RdmaHeader& header) { return xdr::encode(header).bytes.size(); }

std::optional<PrivateData> find_private_data(ByteView bytes) {
  for (; const auto image = decode<PrivateDataImage>(bytes); bytes = bytes.subspan(1)) {
    if (image->format == PrivateDataImage::kFormat &&
        image->version == PrivateDataImage::kVersion) {
      return PrivateData{image->remote_invalidation,
                         (image->send_size + 1U) * PrivateData::kSizeStep,
                         (image->receive_size + 1U) * PrivateData::kSizeStep};
    }
  }
  return std::nullopt;
}

Bytes<8> build_private_data(const PrivateData& data) {
  const auto steps = [](u32 size) { return static_cast<u8>(size / PrivateData::kSizeStep - 1); };
  return encode(PrivateDataImage{PrivateDataImage::kFormat, PrivateDataImage::kVersion,
                                 data.remote_invalidation, steps(data.send_size),
                                 steps(data.receive_size)});
}

}  // namespace qedsim::wire::rpc

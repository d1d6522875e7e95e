#include "hal/wire/net/tcp.h"

#include "hal/wire/net/ecn.h"
#include "hal/wire/net/envelope.h"

namespace qedsim::wire {
namespace {

enum TcpOptionKind : u8 {
  kEndOfOptions = 0,
  kNoOperation = 1,
  kMssOption = 2,
  kWindowScaleOption = 3,
  kSackPermittedOption = 4,
  kTimestampsOption = 8,
  kExperimentalOption = 254,
};

/// "SMCR" in EBCDIC.
constexpr Bytes<4> kSmcrExperiment{0xe2, 0xd4, 0xc3, 0xd9};
constexpr std::size_t kTcpChecksumOffset = 16;

/// A known kind with the wrong length is skipped like an unknown one.
void read_option(u8 kind, ByteView value, TcpOptions& options) {
  if (kind == kTimestampsOption && value.size() == kSizeOf<TcpTimestamps>) {
    options.timestamps = decode_whole<TcpTimestamps>(value);
  } else if (kind == kMssOption && value.size() == 2) {
    options.mss = static_cast<u16>(value[0] << 8 | value[1]);
  } else if (kind == kWindowScaleOption && value.size() == 1) {
    options.window_scale = value[0];
  } else if (kind == kSackPermittedOption && value.empty()) {
    options.sack_permitted = true;
  } else if (kind == kExperimentalOption && std::ranges::equal(value, kSmcrExperiment)) {
    options.smc_r = true;
  }
}

bool read_options(ByteView bytes, TcpOptions& options) {
  while (!bytes.empty() && bytes[0] != kEndOfOptions) {
    std::size_t length = 1;
    if (bytes[0] != kNoOperation) {
      length = bytes.size() < 2 ? 0 : bytes[1];
      if (length < 2 || length > bytes.size()) return false;
      read_option(bytes[0], bytes.subspan(2, length - 2), options);
    }
    bytes = bytes.subspan(length);
  }
  return true;
}

/// The encoded options. Each has NOPs in front, so that it ends on a word boundary (RFC 7323,
/// appendix A).
class OptionBytes {
 public:
  explicit OptionBytes(const TcpOptions& options) {
    if (const auto mss = options.mss) {
      add(kMssOption, Bytes<2>{static_cast<u8>(*mss >> 8), static_cast<u8>(*mss)});
    }
    if (options.sack_permitted) add(kSackPermittedOption, {});
    if (options.timestamps) add(kTimestampsOption, encode(*options.timestamps));
    if (options.window_scale) add(kWindowScaleOption, Bytes<1>{*options.window_scale});
    if (options.smc_r) add(kExperimentalOption, kSmcrExperiment);
  }

  [[nodiscard]] ByteView view() const { return {bytes_.data(), size_}; }

 private:
  void add(TcpOptionKind kind, ByteView value) {
    while ((size_ + 2 + value.size()) % 4 != 0) bytes_[size_++] = kNoOperation;
    bytes_[size_++] = kind;
    bytes_[size_++] = static_cast<u8>(2 + value.size());
    for (const u8 byte : value) bytes_[size_++] = byte;
  }

  Bytes<40> bytes_{};
  std::size_t size_ = 0;
};

}  // namespace

TcpType TcpSegment::type() const {
  if (header.rst) return TcpType::kTcpRst;
  if (header.syn) return header.ack ? TcpType::kTcpSynAck : TcpType::kTcpSyn;
  if (header.fin) return TcpType::kTcpFin;
  return payload.empty() ? TcpType::kTcpAck : TcpType::kTcpData;
}

TcpPath TcpPath::reversed() const {
  return {.source_mac = destination_mac,
          .destination_mac = source_mac,
          .vlan = vlan,
          .source = destination,
          .destination = source,
          .source_port = destination_port,
          .destination_port = source_port,
          .traffic_class = static_cast<u8>(traffic_class & ~kEcnMask)};
}

std::optional<TcpSegment> parse_tcp(ByteView bytes) {
  TcpSegment segment{};
  if (!take(bytes, segment.header)) return std::nullopt;
  const std::size_t header_bytes = std::size_t{4} * segment.header.header_words;
  if (header_bytes < kSizeOf<TcpHeader>) return std::nullopt;
  const std::size_t option_bytes = header_bytes - kSizeOf<TcpHeader>;
  if (option_bytes > bytes.size() || !read_options(bytes.first(option_bytes), segment.options)) {
    return std::nullopt;
  }
  segment.payload = bytes.subspan(option_bytes);
  return segment;
}

TcpPath tcp_path_of(const LinkLayer& link, const NetworkLayer& network, const TcpHeader& header) {
  return {.source_mac = link.header.source,
          .destination_mac = link.header.destination,
          .vlan = link.vlan ? link.vlan->id : u16{0},
          .source = network.source,
          .destination = network.destination,
          .source_port = header.source_port,
          .destination_port = header.destination_port,
          .traffic_class = network.traffic_class};
}

UnsealedTcp build_tcp(const TcpPath& path, TcpHeader header, const TcpOptions& options,
                      u32 payload_bytes) {
  const OptionBytes option_bytes(options);
  const std::size_t header_bytes = kSizeOf<TcpHeader> + option_bytes.view().size();
  const bool is_v4 = is_ipv4(path.source);
  Frame frame(link_layer_bytes(path.vlan) +
              (is_v4 ? kSizeOf<Ipv4Header> : kSizeOf<Ipv6Header>)+header_bytes + payload_bytes);
  const ByteSpan segment = write_envelope(
      frame.bytes(), path, is_v4 ? EtherType::kIpv4 : EtherType::kIpv6, kProtocolTcp);

  header.source_port = path.source_port;
  header.destination_port = path.destination_port;
  header.header_words = static_cast<u8>(header_bytes / 4);
  // Until `seal` is called, the checksum field holds the sum of the pseudo-header.
  const auto sum = [](ByteView bytes, u64 before) {
    return static_cast<u16>(~internet_checksum(bytes, before));
  };
  header.checksum = sum(path.destination, sum(path.source, kProtocolTcp + segment.size()));
  copy_bytes(option_bytes.view(), encode_into(segment, header).begin());
  return {std::move(frame), segment, segment.subspan(header_bytes)};
}

Frame UnsealedTcp::seal() {
  const u16 checksum = internet_checksum(segment);
  segment[kTcpChecksumOffset] = static_cast<u8>(checksum >> 8);
  segment[kTcpChecksumOffset + 1] = static_cast<u8>(checksum);
  return std::move(frame);
}

Frame build_tcp(const TcpPath& path, const TcpSegment& segment) {
  UnsealedTcp built =
      build_tcp(path, segment.header, segment.options, static_cast<u32>(segment.payload.size()));
  copy_bytes(segment.payload, built.payload.begin());
  return built.seal();
}

std::optional<TcpHeader> tcp_reset_for(const TcpSegment& segment) {
  const TcpHeader& header = segment.header;
  if (header.rst) return std::nullopt;
  if (header.ack) return TcpHeader{.sequence = header.acknowledgment, .rst = true};
  return TcpHeader{.acknowledgment = header.sequence + segment.length(), .ack = true, .rst = true};
}

std::string describe_tcp(const TcpSegment& segment) {
  const auto& [header, options, payload] = segment;
  std::string text = fmt::format(" source_port={} destination_port={} seq={}", header.source_port,
                                 header.destination_port, header.sequence);
  if (header.ack) text += fmt::format(" ack={}", header.acknowledgment);
  text += fmt::format(" window={}", header.window);
  if (options.mss) text += fmt::format(" mss={}", *options.mss);
  if (options.window_scale) text += fmt::format(" window_scale={}", *options.window_scale);
  if (options.sack_permitted) text += " sack_permitted";
  if (options.timestamps && header.syn) text += " timestamps";
  if (options.smc_r) text += " smc_r";
  if (!payload.empty()) text += fmt::format(" payload={}", payload.size());
  return text;
}

}  // namespace qedsim::wire

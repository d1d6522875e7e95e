#include "sim/workloads/payload.h"

#include <fnmatch.h>

#include <cstring>
#include <numeric>

#include "hal/base/file.h"
#include "hal/base/random.h"

namespace qedsim::sim {
namespace {

constexpr u64 kCounterBytes = sizeof(u32);

/// `position` counts from the counter's first byte.
void write_counter(ByteSpan bytes, u64 position) {
  for (u8& byte : bytes) {
    byte = static_cast<u8>(position / kCounterBytes >> 8 * (position % kCounterBytes));
    ++position;
  }
}

}  // namespace

Payload::Payload(u64 seed, std::string_view workload, u32 message_bytes,
                 std::optional<u64> total_bytes)
    : key_(Random(seed, workload).next()),
      message_bytes_(message_bytes),
      total_bytes_(total_bytes) {}

Payload::Payload(Param<Text>& source, Plan& plan, u32 message_bytes)
    : message_bytes_(message_bytes),
      file_(plan.read_input(source, physical_memory_bytes() / 2)),
      total_bytes_(file_->size()) {
  plan.memory_bytes += static_cast<double>(file_->size());
}

Payload Payload::counter(u32 message_bytes) {
  Payload payload;
  payload.message_bytes_ = message_bytes;
  payload.is_counter_ = true;
  return payload;
}

u64 Payload::file_messages() const {
  return std::max<u64>(1, divide_up<u64>(*total_bytes_, message_bytes_));
}

std::string Payload::expected_length() const {
  return fmt::format("'{}' calls for {}", file_ ? "source_file" : "bytes", *total_bytes_);
}

u32 Payload::length_of(u64 message) const {
  if (!total_bytes_) return message_bytes_;
  return static_cast<u32>(std::min<u64>(message_bytes_, *total_bytes_ - message * message_bytes_));
}

void Payload::fill(u64 flow, u64 message, ByteSpan bytes) const {
  fill_part(flow, message, 0, bytes);
}

void Payload::fill_from(u64 flow, u64 offset, ByteSpan bytes) const {
  while (!bytes.empty() && offset < *total_bytes_) {
    const u64 message = offset / message_bytes_;
    const u64 within = offset % message_bytes_;
    const u64 length = std::min<u64>(bytes.size(), length_of(message) - within);
    fill_part(flow, message, within, bytes.first(length));
    bytes = bytes.subspan(length);
    offset += length;
  }
  std::ranges::fill(bytes, 0);
}

std::optional<BytePattern> Payload::pattern_of(u64 flow, u64 message) const {
  if (!is_seeded()) return std::nullopt;
  return BytePattern{Random::mix(Random::mix(key_ ^ flow) + message)};
}

void Payload::fill_part(u64 flow, u64 message, u64 offset, ByteSpan bytes) const {
  if (file_) {
    copy_bytes(ByteView(*file_).subspan(message * message_bytes_ + offset, bytes.size()),
               bytes.begin());
    return;
  }
  if (is_counter_) return write_counter(bytes, message * message_bytes_ + offset);
  pattern_of(flow, message)->fill(offset, bytes);
}

u64 Payload::mismatches(u64 flow, u64 message, ByteView bytes) const {
  const u64 common = std::min<u64>(bytes.size(), length_of(message));
  return std::max<u64>(bytes.size(), length_of(message)) - common +
         wrong_bytes(flow, message, bytes);
}

u64 Payload::wrong_bytes(u64 flow, u64 message, ByteView bytes) const {
  const u64 common = std::min<u64>(bytes.size(), length_of(message));
  if (is_seeded() && pattern_of(flow, message)->matches(0, bytes.first(common))) return 0;
  u64 wrong = 0;
  Bytes<4096> expected;
  for (u64 offset = 0; offset < common; offset += expected.size()) {
    const ByteView actual = bytes.subspan(offset, std::min<u64>(expected.size(), common - offset));
    fill_part(flow, message, offset, ByteSpan(expected).first(actual.size()));
    if (std::memcmp(actual.data(), expected.data(), actual.size()) == 0) continue;
    wrong += std::inner_product(actual.begin(), actual.end(), expected.begin(), u64{0}, std::plus(),
                                std::not_equal_to());
  }
  return wrong;
}

std::string Payload::first_mismatch(u64 flow, u64 message, ByteView bytes) const {
  std::vector<u8> expected(length_of(message));
  fill(flow, message, expected);
  const auto [found, wanted] = std::ranges::mismatch(bytes, expected);
  const auto offset = static_cast<u64>(found - bytes.begin());
  if (found == bytes.end() || wanted == expected.end()) {
    return fmt::format("it has {} bytes in place of {}, so those from offset {} are {}",
                       bytes.size(), expected.size(), offset,
                       found == bytes.end() ? "missing" : "surplus");
  }
  const bool is_aligned = is_counter_ && message_bytes_ % kCounterBytes == 0;
  return fmt::format(
      "offset {} has {:#04x} in place of {:#04x}{}", offset, *found, *wanted,
      is_aligned ? origin_of_counts(bytes.subspan(offset - offset % kCounterBytes)) : "");
}

/// If `bytes` begins with a piece of the counter, this says where that piece belongs.
std::string Payload::origin_of_counts(ByteView bytes) const {
  std::array<u32, 2> counts{};
  if (bytes.size() < sizeof counts) return "";
  std::memcpy(counts.data(), bytes.data(), sizeof counts);
  if (counts[1] != counts[0] + 1) return "";
  const u64 position = counts[0] * kCounterBytes;
  return fmt::format(", and the words there belong at offset {} of message {}",
                     position % message_bytes_, position / message_bytes_);
}

std::filesystem::path claim_sink(const Param<Text>& sink, const std::string& flow, Plan& plan) {
  constexpr std::string_view kPlaceholder = "@flow@";
  std::string name = *sink;
  for (auto at = name.find(kPlaceholder); at != std::string::npos; at = name.find(kPlaceholder)) {
    name.replace(at, kPlaceholder.size(), flow);
  }
  std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  if (path.is_absolute() || !path.has_filename() || path == "." || *path.begin() == "..") {
    sink.refuse(fmt::format("'{}' is not a file inside the output folder", *sink));
  }
  const std::string top = path.begin()->string();
  const bool is_capture = fnmatch("*.nic[0-9]*.pcap", top.c_str(), 0) == 0;
  for (const std::string_view ours :
       {"results.json", "run.json", "scenario.yaml", "waves.vcd", "waves.fst", ".gtkw",
        "series.csv", "timeline.json", "report.html", "frames.json", "lockstep.vcd", ".qedsim-run",
        ".flows.csv"}) {
    if (is_capture || (ours.starts_with('.') ? top.ends_with(ours) : top == ours)) {
      sink.refuse(fmt::format("'{}' is a name that qedsim uses for its own output", top));
    }
  }
  if (!plan.sinks.insert(path).second) {
    sink.refuse(
        fmt::format("several flows would write '{}'; give each a name of its own, as with {}",
                    *sink, kPlaceholder));
  }
  return path;
}

SinkFile::SinkFile(const std::filesystem::path& path) {
  make_folder(path.parent_path());
  file_ = std::make_unique<OutputFile>(path);
}

void SinkFile::append(ByteView bytes) {
  file_->write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace qedsim::sim

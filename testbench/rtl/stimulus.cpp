#include "testbench/rtl/stimulus.h"

#include <cstring>

namespace qedsim::rtl {
namespace {

class CnqStimulus final : public Stimulus {
 public:
  using Stimulus::Stimulus;

 private:
  bool offer(const std::string& port) override {
    if (port == "cq_event") return offer_event();
    field("cnq") = any_cnq();
    if (port == "setup") {
      field("entries") = one_of({0, 1, 2, 3, 3, 5, 8, 65535});
      field("is_resize") = random.below(2);
      return one_in(24);
    }
    const u64 cnq = field("cnq");
    field("kind") = random.below(2);
    field("consumer") = (produced_[cnq] + one_of({0, 0, 0, 1, 65535, 65534})) % 65536;
    field("updates_seen") = (updates_[cnq] + one_of({0, 0, 0, low_bits(24)})) & low_bits(24);
    field("record_seen") = random.below(2);
    field("control") = one_of({0, 0, 0, 1, 2, 3});
    return one_in(3);
  }

  bool offer_event() {
    const u64 cq = one_in(8) ? one_of({255, 256, 65535}) : random.below(8);
    const u64 kind = one_in(16) ? one_of({0, 0, 0, 1}) : one_of({2, 3});
    completed_[cq] = kind == 0 ? 0 : completed_[cq] + (kind == 2 ? 1 : 0);
    field("kind") = kind;
    field("cq") = cq;
    field("solicited") = random.below(2);
    field("consumed") = (completed_[cq] - random.below(4) + 1) & low_bits(32);
    field("cnq") = any_cnq();
    field("timeout_us") = one_of({0, 0, 0, 1, 65535});
    field("handle") = random.next();
    return true;
  }

  void observe(const std::string& port) override {
    if (port == "setup" && field("is_resize") == 0) produced_[field("cnq")] = 0;
    if (port == "notice" && field("kind") == 0) ++produced_[field("cnq")];
    if (port == "notice" && field("kind") == 1) updates_[field("cnq")] = field("value");
  }

  u64 any_cnq() { return one_in(16) ? one_of({5, 127, 128, 255}) : random.below(3); }

  std::unordered_map<u64, u64> completed_, produced_, updates_;
};

class WalkerStimulus final : public Stimulus {
 public:
  using Stimulus::Stimulus;

 private:
  struct Region {
    nic::Mapping mapping{};
    u64 position;
  };

  bool offer(const std::string& port) override {
    if (port == "walk") return offer_walk();
    if (reads_.empty()) return false;
    field("miss") = take_any(reads_);
    field("ok") = one_in(16) ? 0 : 1;
    for (u64& entry : std::span(&field("entries"), 8)) entry = random.next();
    return true;
  }

  bool offer_walk() {
    Region& region = regions_[random.below(one_in(2) ? 1 : regions_.size())];
    nic::Mapping& mapping = region.mapping;
    if (mapping.page_shift == 0 || one_in(48)) region = new_region();
    const u64 page_bytes = u64{1} << mapping.page_shift;
    // Mostly it streams, and now and then it starts again, or jumps, even to beyond the last page.
    if (one_in(8) || region.position > mapping.ring_bytes()) {
      region.position = one_in(2) ? 0 : random.below(mapping.ring_bytes() + 2 * page_bytes);
    }
    const u64 length = one_of({1, page_bytes, 1 + random.below(3 * page_bytes),
                               page_bytes - region.position % page_bytes}) &
                       low_bits(32);
    field("pbl_address") = mapping.pbl_address;
    field("origin") = mapping.origin;
    field("stamp") = static_cast<u32>(mapping.generation);
    field("last_page") = mapping.last_page;
    field("levels") = mapping.levels;
    field("page_shift") = mapping.page_shift;
    field("table_shift") = mapping.table_shift;
    field("zero_based") = mapping.zero_based ? 1 : 0;
    field("address") = region.position - mapping.position_of(0);
    field("length") = length;
    field("tag") = random.next() & low_bits(32);
    region.position += length;
    return length != 0;
  }

  Region new_region() {
    return {{.pbl_address = random.next(),
             .origin = random.next(),
             .generation = static_cast<nic::Generation>(random.next()),
             .last_page = static_cast<u32>(one_of({0, 7, 8, random.below(80), 2000, low_bits(32)})),
             .levels = static_cast<u8>(one_of({0, 1, 1, 2, 2})),
             .page_shift = static_cast<u8>(one_of({12, 12, 12, 21, 31})),
             .table_shift = static_cast<u8>(one_of({6, 7, 8, 12, 16})),
             .zero_based = one_in(2)}};
  }

  void observe(const std::string& port) override {
    if (port == "table_read") reads_.push_back(field("miss"));
  }

  std::array<Region, 4> regions_{};
  std::vector<u64> reads_;
};

class ContextStimulus final : public Stimulus {
 public:
  ContextStimulus(const Pinout& pinout, u64 entries) : Stimulus(pinout), entries_(entries) {}

 private:
  bool offer(const std::string& port) override {
    if (port.ends_with("acquire")) {
      field("icid") = one_of({random.below(4), random.below(2 * entries_), random.below(65536)});
      return held_[side_of(port)].size() < 32;
    }
    std::vector<u64>& slots = port == "filled" ? filling_ : held_[side_of(port)];
    if (slots.empty()) return false;
    field("slot") = take_any(slots);
    if (port != "filled") field("dirty") = random.below(2);
    return true;
  }

  void observe(const std::string& port) override {
    if (port.ends_with("grant")) held_[side_of(port)].push_back(field("slot"));
    if (port == "swap") filling_.push_back(field("slot"));
  }

  static u32 side_of(const std::string& port) { return port.starts_with("requester") ? 1 : 0; }

  u64 entries_;
  std::array<std::vector<u64>, 2> held_;
  std::vector<u64> filling_;
};

class LimiterStimulus final : public Stimulus {
 public:
  using Stimulus::Stimulus;

 private:
  bool offer(const std::string& port) override {
    if (port == "settings") return one_in(300) && offer_settings();
    field("limiter") = random.below(one_in(4) ? 256 : 3);
    if (port == "cnp") return one_in(cnp_rarity_);
    field("wire_bytes") =
        one_in(4096) ? one_of({0, low_bits(32)}) : 1 + random.below(1 << size_bits_);
    return true;
  }

  bool offer_settings() {
    cnp_rarity_ = one_of({1, 8, 64, 256, 512});
    size_bits_ = one_of({3, 6, 12});
    field("react_to_cnps") = one_in(12) ? 0 : 1;
    field("algorithm") = one_in(12) ? 200 : random.below(2);
    field("max_rate") = one_in(32) ? 0 : one_of({25'000'000, 100'000'000, low_bits(32)});
    field("min_rate") = one_of({0, 1'000'000, 10'000'000, random.below(200'000'000)});
    field("additive_step") = one_of({0, 40'000, 5'000'000, low_bits(32)});
    field("hyper_step") = one_of({0, 100'000, 10'000'000, low_bits(32)});
    field("byte_counter") = one_of({0, 1, 64, 4096, low_bits(32)});
    for (const char* period : {"alpha_period_us", "increase_period_us", "decrease_period_us"}) {
      field(period) = one_in(32) ? low_bits(32) : one_of({0, 1, 1, 2});
    }
    field("gain") = one_of({0, 256, 32768, 65535, random.below(65536)});
    field("fast_steps") = one_of({0, 1, 2, 5, 255});
    return true;
  }

  u64 cnp_rarity_ = 8;
  u64 size_bits_ = 6;
};

class FrameStimulus final : public Stimulus {
 public:
  using Stimulus::Stimulus;

 private:
  bool offer(const std::string& /*port*/) override {
    if (offset_ >= length_) make_frame();
    std::memcpy(&field("data"), &frame_[offset_], 64);
    offset_ += 64;
    field("length") = length_;
    field("last") = offset_ >= length_ ? 1 : 0;
    return true;
  }

  /// Noise, with the fields that decide on the ICRC nearly always those of some kind of RoCE.
  void make_frame() {
    offset_ = 0;
    length_ = 1 + random.below(one_in(256) ? 9300 : one_of({100, 200, 400}));
    frame_.resize(round_up(length_, 64) + 128);
    for (u8& byte : frame_) byte = static_cast<u8>(random.next());
    const auto put = [&](u64 at, u64 value) {
      if (one_in(32)) return;
      frame_[at] = static_cast<u8>(value >> 8);
      frame_[at + 1] = static_cast<u8>(value);
    };
    const u64 ip = one_of({14, 18});
    put(12, 0x8100);
    put(ip - 2, one_of({0x0800, 0x86dd, 0x8915}));
    const bool is_ipv4 = one_in(2);
    const u64 words = one_in(2) ? 5 : random.below(16);
    put(ip + (is_ipv4 ? 8 : 5), (random.next() & 0xff00) | 17);
    put(ip + (is_ipv4 ? 4 * words : 40) + 2, 4791);
    frame_[ip] = static_cast<u8>((is_ipv4 ? 0x40 : 0x60) | words);
    std::ranges::fill(std::span(frame_).subspan(length_), 0);
  }

  std::vector<u8> frame_;
  u64 offset_ = 0;
  u64 length_ = 0;
};

}  // namespace

std::unique_ptr<Stimulus> Stimulus::make(const Pinout& pinout, const nic::NicParams& params) {
  if (pinout.block == "cnq") return std::make_unique<CnqStimulus>(pinout);
  if (pinout.block == "pbl_walker") return std::make_unique<WalkerStimulus>(pinout);
  if (pinout.block == "rate_limiter") return std::make_unique<LimiterStimulus>(pinout);
  if (pinout.block == "icrc") return std::make_unique<FrameStimulus>(pinout);
  return std::make_unique<ContextStimulus>(pinout, *params.qp_context.entries);
}

Stimulus::Stimulus(const Pinout& pinout)
    : random(1, pinout.block), pinout_(pinout), eagerness_(pinout.streams.size(), 32) {
  for (const Pin& pin : pinout.pins) words_[pin.name.substr(0, pin.name.size() - 2)] = pin.word;
}

void Stimulus::drive(Levels& levels) {
  levels_ = &levels;
  for (const Stream& stream : pinout_.streams) {
    port_ = stream.name;
    if (stream.moves(levels)) observe(port_);
  }
  for (std::size_t i = 0; i < eagerness_.size(); ++i) {
    if (one_in(128)) eagerness_[i] = one_of({1, 8, 32, 56, 64, 64});
    const bool is_eager = random.below(64) < eagerness_[i];
    const Stream& stream = pinout_.streams[i];
    port_ = stream.name;
    u64& input = levels[stream.is_output ? stream.ready : stream.valid];
    if (!stream.is_output && input != 0 && !stream.moves(levels)) continue;
    input = is_eager && (stream.is_output || offer(port_)) ? 1 : 0;
  }
}

}  // namespace qedsim::rtl

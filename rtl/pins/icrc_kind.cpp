#include "rtl/pins/icrc_kind.h"

#include <cstring>

#include "hal/wire/roce/icrc.h"
#include "model/nic/params.h"
#include "model/nic/roce/icrc.h"
#include "rtl/pins/token_port.h"

namespace qedsim::rtl {
namespace {

constexpr u32 kBytesPerBeat = 64;

/// One 64-byte beat of a frame. Byte 0 is in the lowest bits, and bytes past the frame's end are 0.
struct Beat {
  std::array<u64, kBytesPerBeat / 8> data;
  u16 length;  ///< The length of the whole frame.
  bool last;

  static Beat of(ByteView frame, u32 offset) {
    Beat beat{{}, static_cast<u16>(frame.size()), frame.size() - offset <= kBytesPerBeat};
    std::memcpy(beat.data.data(), &frame[offset], beat.bytes_from(offset));
    return beat;
  }

  /// Copies the beat into `frame` at `offset`, and advances `offset` to the next beat. `length` and
  /// `last` come from the pins, so they are validated.
  void store(wire::Frame& frame, u32& offset) const {
    if (offset == 0) frame = wire::Frame(length);
    if (length != frame.size() || length == 0 || last != (length - offset <= kBytesPerBeat)) {
      throw BlockFailure(fmt::format("beat {} of a frame of {} bytes has length={} last={:d}",
                                     offset / kBytesPerBeat, frame.size(), length, last));
    }
    std::memcpy(&frame.bytes()[offset], data.data(), bytes_from(offset));
    offset = last ? 0 : offset + kBytesPerBeat;
  }

  [[nodiscard]] u32 bytes_from(u32 offset) const {
    return std::min(kBytesPerBeat, length - offset);
  }
};
static_assert(std::endian::native == std::endian::little);

constexpr auto kBeatFields = [](Beat& beat, auto&& field) {
  field("data", 8 * kBytesPerBeat, beat.data);
  field("length", 16, beat.length);
  field("last", 1, beat.last);
};

/// Splits frames into beats. A frame is popped from the port with its first beat, in the same cycle
/// as the C++ block would pop it.
class FrameSplitter final : public PortAdapter {
 public:
  FrameSplitter(Input<wire::Frame>& port, const Stream& stream) : port_(port), stream_(stream) {}

  void present(Levels& levels) override {
    levels[stream_.valid] = offset_ != 0 || !port_.empty() ? 1 : 0;
    if (levels[stream_.valid] == 0) return;
    Beat beat = Beat::of((offset_ != 0 ? frame_ : port_.front()).bytes(), offset_);
    pack(beat, kBeatFields, &levels[stream_.first]);
  }
  void transfer(const Levels& /*levels*/) override {
    if (offset_ == 0) frame_ = port_.pop();
    offset_ = frame_.size() - offset_ > kBytesPerBeat ? offset_ + kBytesPerBeat : 0;
  }

 private:
  Input<wire::Frame>& port_;
  const Stream& stream_;
  wire::Frame frame_;
  u32 offset_ = 0;
};

/// Joins beats into frames. A frame is pushed to the port with its last beat.
class FrameJoiner final : public PortAdapter {
 public:
  FrameJoiner(Output<wire::Frame>& port, const Stream& stream) : port_(port), stream_(stream) {}

  void present(Levels& levels) override { levels[stream_.ready] = port_.has_credit() ? 1 : 0; }
  void transfer(const Levels& levels) override {
    unpack<Beat>(kBeatFields, &levels[stream_.first]).store(frame_, offset_);
    if (offset_ == 0) port_.push(std::move(frame_));
  }

 private:
  Output<wire::Frame>& port_;
  const Stream& stream_;
  wire::Frame frame_;
  u32 offset_ = 0;
};

/// A beat-by-beat version of `nic::Icrc`, which needs a whole frame in its first cycle and so
/// cannot be driven from pins. It computes the ICRC with the same function, and has the same
/// timing.
class IcrcCore final : public Core {
 public:
  explicit IcrcCore(const Pinout& pinout)
      : in_(pinout.streams[0]), out_(pinout.streams[1]), frames_(pinout.counts[0].pin.word) {}

  void clock(Levels& levels) override {
    levels[out_.valid] = levels[in_.valid];
    levels[in_.ready] = levels[out_.ready];
    levels[frames_] = 0;
    levels[Pinout::kIdle] = in_.moves(levels) ? 0 : 1;
    levels[Pinout::kDeadline] = kNever;
    if (levels[in_.valid] == 0) return;

    u32 next = offset_;
    unpack<Beat>(kBeatFields, &levels[in_.first]).store(frame_, next);
    if (offset_ == 0 && next != 0) std::ranges::fill(frame_.bytes().subspan(next), 0);
    // The first two beats show whether the frame is RoCE. The ICRC covers only the bytes before it.
    const bool holds_icrc = offset_ + kBytesPerBeat + wire::kIcrcBytes > frame_.size();
    const bool may_identify_roce = offset_ <= kBytesPerBeat && !counted_;
    const bool sealed = (may_identify_roce || holds_icrc) && wire::seal_icrc(frame_.bytes());
    Beat beat = Beat::of(frame_.bytes(), offset_);
    pack(beat, kBeatFields, &levels[out_.first]);
    if (!in_.moves(levels)) return;
    levels[frames_] = sealed && may_identify_roce ? 1 : 0;
    counted_ = next != 0 && (counted_ || sealed);
    offset_ = next;
  }

 private:
  const Stream& in_;
  const Stream& out_;
  u32 frames_;
  wire::Frame frame_;
  u32 offset_ = 0;
  bool counted_ = false;
};

}  // namespace

BlockKind icrc_kind() {
  const auto pinout = std::make_shared<Pinout>("icrc");
  add_stream<Beat>(*pinout, "frame", false, kBeatFields);
  add_stream<Beat>(*pinout, "sealed", true, kBeatFields);
  pinout->counts.push_back({"frames", pinout->add_pin("count_frames_o", 1, true)});

  const auto adapters = [pinout](Block& block) {
    auto& icrc = dynamic_cast<nic::Icrc&>(block);
    std::vector<std::unique_ptr<PortAdapter>> both;
    both.push_back(std::make_unique<FrameSplitter>(icrc.in, pinout->streams[0]));
    both.push_back(std::make_unique<FrameJoiner>(icrc.out, pinout->streams[1]));
    return both;
  };
  const auto parameters = [](const nic::NicParams& params) {
    if (*params.data_path != kBytesPerBeat) {
      const ParamBase& key = params.data_path.is_given()
                                 ? static_cast<const ParamBase&>(params.data_path)
                                 : params.model;
      key.refuse(
          fmt::format("the twin of icrc takes {} bytes a cycle, and this NIC's data path has {}; "
                      "leave that block out of --rtl",
                      kBytesPerBeat, *params.data_path));
    }
    return std::vector<Parameter>();
  };
  return {*pinout, parameters, adapters,
          [pinout](const nic::NicParams&) { return std::make_unique<IcrcCore>(*pinout); },
          [](const nic::NicParams& params) { return !params.is_iwarp(); }};
}

}  // namespace qedsim::rtl

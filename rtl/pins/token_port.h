// Converts between tokens and pins. A port's fields are listed once, by a callable `(token, field)`
// that calls `field(name, width, member)` for each field. The port's pins, packing and unpacking
// are all derived from that list.
#pragma once

#include "model/kernel/port.h"
#include "rtl/pins/block_kind.h"

namespace qedsim::rtl {

template <class T, class Fields>
void pack(T& token, const Fields& fields, u64* words) {
  fields(token, [&]<class M>(std::string_view, unsigned width, const M& member) {
    if constexpr (std::ranges::range<M>) {
      words = std::ranges::copy(member, words).out;
    } else {
      *words++ = static_cast<u64>(member) & low_bits(width);
    }
  });
}

template <class T, class Fields>
T unpack(const Fields& fields, const u64* words) {
  T token{};
  fields(token, [&]<class M>(std::string_view, unsigned, M& member) {
    if constexpr (std::ranges::range<M>) {
      for (u64& word : member) word = *words++;
    } else {
      member = static_cast<M>(*words++);
    }
  });
  return token;
}

/// The field list of a token that is a single number.
constexpr auto number_field(std::string_view name, unsigned width) {
  return [=](auto& token, auto&& field) { field(name, width, token); };
}

template <class T, class Fields>
void add_stream(Pinout& pinout, const std::string& name, bool is_output, const Fields& fields) {
  const char* along = is_output ? "_o" : "_i";
  const char* against = is_output ? "_i" : "_o";
  Stream stream{name, is_output};
  stream.valid = pinout.add_pin(name + "_valid" + along, 1, is_output).word;
  stream.ready = pinout.add_pin(name + "_ready" + against, 1, !is_output).word;
  stream.first = pinout.words;
  T token{};
  fields(token, [&](std::string_view field, unsigned width, const auto&) {
    stream.fields.push_back(
        pinout.add_pin(name + "_" + std::string(field) + along, width, is_output));
  });
  stream.end = pinout.words;
  pinout.streams.push_back(std::move(stream));
}

/// Offers the token at the front of an input until the core takes it.
template <class T, class Fields>
class InputAdapter final : public PortAdapter {
 public:
  InputAdapter(Input<T>& port, const Stream& stream, Fields fields)
      : port_(port), stream_(stream), fields_(fields) {}

  void present(Levels& levels) override {
    levels[stream_.valid] = port_.empty() ? 0 : 1;
    if (port_.empty() || std::exchange(packed_, true)) return;
    pack(port_.front(), fields_, &levels[stream_.first]);
  }
  void transfer(const Levels& /*levels*/) override {
    port_.pop();
    packed_ = false;
  }

 private:
  Input<T>& port_;
  const Stream& stream_;
  Fields fields_;
  bool packed_ = false;
};

/// Drives ready from the output port's credit, and pushes a token for each transfer.
template <class T, class Fields>
class OutputAdapter final : public PortAdapter {
 public:
  OutputAdapter(Output<T>& port, const Stream& stream, Fields fields)
      : port_(port), stream_(stream), fields_(fields) {}

  void present(Levels& levels) override { levels[stream_.ready] = port_.has_credit() ? 1 : 0; }
  void transfer(const Levels& levels) override {
    port_.push(unpack<T>(fields_, &levels[stream_.first]));
  }

 private:
  Output<T>& port_;
  const Stream& stream_;
  Fields fields_;
};

}  // namespace qedsim::rtl

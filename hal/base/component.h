// The tree of named parts of a simulation, with their counters, traced signals and logs. A counter
// or a signal is declared in one line of its owner. Results, waveforms and the reference pages are
// all generated from that declaration.
#pragma once

#include <fmt/core.h>

#include <bit>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/enum_names.h"
#include "hal/base/log.h"
#include "hal/base/units.h"

namespace qedsim {

class Counter;
class Signal;
class TraceSink;

class Component {
 public:
  /// `parent` may be null. Objects are logged under the parent's path: `a.nic0.qp#3`.
  Component(Component* parent, std::string label);
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;
  virtual ~Component();

  /// The time at which this part is acting, which may be ahead of other parts'.
  [[nodiscard]] virtual Time local_time() const;

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] std::string path() const;
  [[nodiscard]] const std::vector<Component*>& parts() const { return parts_; }
  [[nodiscard]] const std::vector<Counter*>& counters() const { return counters_; }
  [[nodiscard]] const std::vector<Signal*>& signals() const { return signals_; }

  /// Sends log messages to `sink`, for this part and all parts below it, including later ones.
  void log_to(LogSink& sink);

  template <class... Args>
  void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) const {
    if (level >= lowest_level_) [[unlikely]] {
      write_log(level, std::nullopt, format, fmt::make_format_args(args...));
    }
  }

  /// Logs a message about `object`. It is shown if its level is enabled for this part or for the
  /// object.
  template <class... Args>
  void log(LogLevel level, ObjectId object, fmt::format_string<Args...> format,
           Args&&... args) const {
    if (level >= lowest_level_) [[unlikely]] {
      write_log(level, object, format, fmt::make_format_args(args...));
    }
  }

  /// Whether a message of `level` might be shown. Use it to skip arguments that are costly to
  /// compute.
  [[nodiscard]] bool may_log(LogLevel level) const {
    return __builtin_expect(static_cast<long>(level >= lowest_level_), 0) != 0;
  }

 private:
  friend class Counter;
  friend class Signal;

  struct Trace {
    TraceSink* sink;
    u32 id;
  };

  [[gnu::cold]] void write_log(LogLevel level, std::optional<ObjectId> object,
                               fmt::string_view format, fmt::format_args args) const;

  Component* parent_;
  std::string label_;
  std::vector<Component*> parts_;
  std::vector<Counter*> counters_;
  std::vector<Signal*> signals_;
  std::vector<Trace> traces_;  ///< Where its signals are traced to.
  LogSink* log_sink_ = nullptr;
  LogLevel own_level_ = LogLevel::kOff;
  LogLevel lowest_level_ = LogLevel::kOff;
};

class TraceSink {
 public:
  virtual ~TraceSink() = default;
  /// If a signal changes several times at the same instant, the last change wins.
  virtual void change(u32 signal, Time time, u64 value) = 0;
  /// A counter reports what it adds. Several domains may share it and run ahead of each other, so
  /// only the sink can sum the amounts in order of time.
  virtual void add(u32 signal, Time time, u64 amount) = 0;
};

/// Something that appears in waveforms.
class Signal {
 public:
  using ValueNames = std::span<const std::string> (*)();

  Signal(Component* owner, std::string_view name, std::string_view description, unsigned width,
         ValueNames value_names = nullptr);
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;

  [[nodiscard]] std::string_view name() const { return declaration().name; }
  [[nodiscard]] std::string_view description() const { return declaration().description; }
  [[nodiscard]] unsigned width() const { return declaration().width; }
  /// The name of each value of an enumeration; empty for a number.
  [[nodiscard]] std::span<const std::string> value_names() const;
  [[nodiscard]] u64 level() const { return level_; }

  void trace_to(TraceSink& sink, u32 id);
  void stop_tracing() { trace_ = 0; }

 protected:
  ~Signal() = default;

  [[gnu::always_inline]] void set_level(u64 level) {
    if (trace_ != 0) [[unlikely]]
      record(level);
    level_ = level;
  }
  [[gnu::always_inline]] void add_to_level(u64 amount) {
    level_ += amount;
    if (trace_ != 0) [[unlikely]]
      record_addition(amount);
  }

 private:
  /// All NICs and ports have the same signals, so equal declarations are stored once.
  struct Declaration {
    std::string_view name;
    std::string_view description;
    unsigned width;
    ValueNames value_names;
  };
  class Declarations;

  [[nodiscard]] const Declaration& declaration() const;

  [[gnu::cold, gnu::noinline]] void record(u64 level) const;
  [[gnu::cold, gnu::noinline]] void record_addition(u64 amount) const;

  Component* owner_;
  u64 level_ = 0;
  u32 declaration_;
  u32 trace_ = 0;  ///< Its place among the owner's traces, from 1, or 0 if it is not traced.
};

/// A flag, number or enumerator that starts at 0 and whose changes appear in waveforms.
template <class T, unsigned Width = std::is_same_v<T, bool> ? 1 : 8 * sizeof(T)>
class Traced : public Signal {
 public:
  Traced(Component* owner, std::string_view name, std::string_view description)
      : Signal(owner, name, description, Width, names()) {}

  Traced& operator=(T value) {
    set_level(static_cast<u64>(value));
    return *this;
  }
  T operator*() const { return static_cast<T>(level()); }

 private:
  static ValueNames names() {
    if constexpr (NamedEnum<T>) {
      return []() -> std::span<const std::string> { return enum_names<T>(); };
    } else {
      return nullptr;
    }
  }
};

/// A total for the results. Waveforms show its value.
class Counter : public Signal {
 public:
  Counter(Component* owner, std::string_view name, std::string_view description);

  void operator+=(u64 amount) { add_to_level(amount); }
  void operator++() { *this += 1; }
  u64 operator*() const { return level(); }
};

}  // namespace qedsim

// Lists each block's ports, counters and parameters, with the names and widths that its twin uses.
#include "rtl/pins/block_kind.h"

#include <fmt/format.h>

#include "model/nic/params.h"
#include "rtl/pins/icrc_kind.h"
#include "rtl/pins/model_core.h"

namespace qedsim::rtl {
namespace {

using nic::NicParams;

struct CountWidth {
  const char* counter;
  unsigned width = 1;
};

/// For a token that lists its own fields, as waveforms show them too.
constexpr auto kOwnFields = []<class T>(T& token, auto&& field) { T::fields(token, field); };

Parameter parameter(const char* name, u64 value) { return {name, std::to_string(value)}; }

Parameter cycles_per_microsecond(const NicParams& params, std::string_view block) {
  constexpr u64 kMegahertz = (1_mhz).hertz;
  if (params.clock->hertz % kMegahertz != 0) {
    params.clock.refuse(
        fmt::format("the twin of {} counts whole cycles in a microsecond, so it needs whole MHz; "
                    "leave that block out of --rtl",
                    block));
  }
  return parameter("CyclesPerMicrosecond", params.clock->hertz / kMegahertz);
}

struct CnqPorts {
  using B = nic::Cnq;
  static constexpr const char* kName = "cnq";
  static constexpr CountWidth kCounts[] = {
      {"arms"}, {"entries"}, {"held_back"}, {"status_blocks"}, {"interrupts"}};

  static void list(auto&& port) {
    port("cq_event", &B::cq_events, kOwnFields);
    port("setup", &B::setups, kOwnFields);
    port("host_write", &B::host_writes, kOwnFields);
    port("notice", &B::notices, kOwnFields);
    port("closed", &B::closed, number_field("entries", 16));
  }

  static std::vector<Parameter> parameters(const NicParams& params) {
    return {parameter("Cqs", hsi::kMaxCqs), parameter("Cnqs", hsi::kMaxCnqs),
            parameter("CoalescingCycles", params.core_clock().cycle_at(*params.cnq.coalescing)),
            cycles_per_microsecond(params, kName)};
  }

  static auto make(const char* name, ClockDomain& domain, const NicParams& params) {
    return std::make_unique<B>(name, domain, params.cnq);
  }
};

struct PblWalkerPorts {
  using B = nic::PblWalker;
  static constexpr const char* kName = "pbl_walker";
  static constexpr CountWidth kCounts[] = {
      {"hits"}, {"misses"}, {"prefetches"}, {"root_reads"}, {"faults"}};

  static void list(auto&& port) {
    port("walk", &B::walks, kOwnFields);
    port("piece", &B::pieces, kOwnFields);
    port("table_read", &B::table_reads, kOwnFields);
    port("table_line", &B::table_lines, kOwnFields);
  }

  static TaggedReads tagged(const Pinout& pinout) {
    return {2, 3, pinout.pin("table_read_miss_o").word, pinout.pin("table_line_miss_i").word};
  }

  static std::vector<Parameter> parameters(const NicParams& params) {
    const B::Params& own = params.pbl_walker;
    return {parameter("Lines", *own.lines), parameter("Misses", *own.misses),
            parameter("Queue", *own.queue), parameter("Prefetch", *own.prefetch ? 1 : 0)};
  }

  static auto make(const char* name, ClockDomain& domain, const NicParams& params) {
    return std::make_unique<B>(name, domain, params.pbl_walker);
  }
};

struct QpContextPorts {
  using B = nic::QpContext;
  static constexpr const char* kName = "qp_context";
  static constexpr CountWidth kCounts[] = {{"hits"}, {"misses"}, {"write_backs"}};

  static void list(auto&& port) {
    for (const u32 side : {0U, 1U}) {
      const std::string client = side == 0 ? "responder" : "requester";
      const auto of_client = [side](auto member) {
        return [=](B & block) -> auto& { return block.clients[side].*member; };
      };
      port(client + "_acquire", of_client(&B::Client::acquires), number_field("icid", 16));
      port(client + "_grant", of_client(&B::Client::grants), number_field("slot", 16));
      port(client + "_release", of_client(&B::Client::releases), kOwnFields);
    }
    port("swap", &B::swaps, kOwnFields);
    port("filled", &B::filled, number_field("slot", 16));
  }

  static std::vector<Parameter> parameters(const NicParams& params) {
    return {parameter("Entries", *params.qp_context.entries),
            parameter("Ways", *params.qp_context.ways)};
  }

  static auto make(const char* name, ClockDomain& domain, const NicParams& params) {
    return std::make_unique<B>(name, domain, params.qp_context);
  }
};

struct RateLimiterPorts {
  using B = nic::RateLimiter;
  static constexpr const char* kName = "rate_limiter";
  static constexpr CountWidth kCounts[] = {
      {"charged_bytes", 32}, {"delays"}, {"received_cnps"}, {"cuts", 2}, {"increases", 2}};

  static void list(auto&& port) {
    port("charge", &B::charges, kOwnFields);
    port("release", &B::releases, kOwnFields);
    port("cnp", &B::cnps, number_field("limiter", 8));
    port("settings", &B::settings, kOwnFields);
  }

  static std::vector<Parameter> parameters(const NicParams& params) {
    const B::Params& own = params.rate_limiter;
    return {parameter("Limiters", *params.dcqcn.limiters),
            parameter("MaxRateKbps", own.max_rate->bits_per_second / 1000),
            parameter("CatchUpCycles", *own.catch_up),
            parameter("PortRateKbps", params.port_rate().bits_per_second / 1000),
            cycles_per_microsecond(params, kName)};
  }

  static auto make(const char* name, ClockDomain& domain, const NicParams& params) {
    return std::make_unique<B>(name, domain, params.rate_limiter, *params.dcqcn.limiters,
                               params.port_rate());
  }
};

template <class T, class Fields>
void add_port(Pinout& pinout, const std::string& name, Input<T>* /*port*/, Fields fields) {
  add_stream<T>(pinout, name, false, fields);
}
template <class T, class Fields>
void add_port(Pinout& pinout, const std::string& name, Output<T>* /*port*/, Fields fields) {
  add_stream<T>(pinout, name, true, fields);
}

template <class T, class Fields>
std::unique_ptr<PortAdapter> adapt(Input<T>& port, const Stream& stream, Fields fields) {
  return std::make_unique<InputAdapter<T, Fields>>(port, stream, fields);
}
template <class T, class Fields>
std::unique_ptr<PortAdapter> adapt(Output<T>& port, const Stream& stream, Fields fields) {
  return std::make_unique<OutputAdapter<T, Fields>>(port, stream, fields);
}

template <class Ports>
BlockKind kind_of() {
  using B = typename Ports::B;
  const auto pinout = std::make_shared<Pinout>(Ports::kName);
  Ports::list([&]<class Get>(const std::string& name, Get, auto fields) {
    add_port(*pinout, name, std::add_pointer_t<std::invoke_result_t<Get, B&>>{}, fields);
  });
  for (const auto& [counter, width] : Ports::kCounts) {
    pinout->counts.push_back(
        {counter, pinout->add_pin(fmt::format("count_{}_o", counter), width, true)});
  }
  if constexpr (requires { Ports::tagged(*pinout); }) {
    pinout->tagged = Ports::tagged(*pinout);
  }

  const auto adapters = [pinout](Block& block) {
    std::vector<std::unique_ptr<PortAdapter>> all;
    Ports::list([&](const std::string&, auto get, auto fields) {
      all.push_back(
          adapt(std::invoke(get, dynamic_cast<B&>(block)), pinout->streams[all.size()], fields));
    });
    return all;
  };
  const auto model = [pinout](const NicParams& params) {
    auto core = std::make_unique<ModelCore>(
        *pinout, params.core_clock(),
        [&](const char* name, ClockDomain& domain) { return Ports::make(name, domain, params); });
    Ports::list([&](const std::string&, auto get, auto fields) {
      core->attach(std::invoke(get, dynamic_cast<B&>(core->block())), fields);
    });
    return core;
  };
  return {*pinout, Ports::parameters, adapters, model};
}

}  // namespace

const std::vector<BlockKind>& block_kinds() {
  static const std::vector<BlockKind> kKinds{kind_of<CnqPorts>(), kind_of<PblWalkerPorts>(),
                                             kind_of<QpContextPorts>(), kind_of<RateLimiterPorts>(),
                                             icrc_kind()};
  return kKinds;
}

const BlockKind& block_kind(std::string_view name, std::string_view origin) {
  std::vector<std::string> names;
  for (const BlockKind& kind : block_kinds()) {
    if (kind.name() == name) return kind;
    names.push_back(kind.name());
  }
  throw InputError(std::string(origin),
                   fmt::format("'{}' has no twin; the nearest is '{}', of: {}", name,
                               nearest(name, names), fmt::join(names, ", ")));
}

}  // namespace qedsim::rtl

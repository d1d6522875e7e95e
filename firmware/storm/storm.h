#pragma once

#include <map>
#include <set>

#include "firmware/storm/handler.h"

namespace qedsim::storm {

namespace control = platform::control;
using platform::Generation;
using platform::QpInstance;
using platform::StreamId;

/// The on-chip firmware. It validates each ramrod, so that the data path is only given valid
/// orders, and it handles the incidents that the data path reports.
class Storm final : public platform::StormFirmware {
 public:
  /// Charged before each action: 200 cycles of a 1 GHz processor. The figure is the model's own.
  static constexpr Cycle kCyclesPerAction = 75;

  platform::StormStep start(const platform::StormJob& job) override;
  platform::StormStep resume(platform::StormOutcome outcome) override;

 private:
  using Verb = control::Half::Verb;
  using enum hsi::FirmwareResult;

  struct Half {
    Generation generation;
    QpInstance qp;
    u64 async_handle;
    u16 cq;
    std::optional<u16> srq;
  };
  struct Cq {
    Generation generation;
    u64 handle;
    bool has_failed = false;
  };

  Handler dispatch(const hsi::Ramrod& ramrod);
  Handler dispatch_to_queue(const hsi::Ramrod& ramrod);
  static Handler refuse(hsi::FirmwareResult result);

  // function_handlers.cpp
  Handler init_function(hsi::Ramrod ramrod);
  Handler close_function();
  Handler update_limiters(hsi::Ramrod ramrod);
  Handler resize_cnq(hsi::Ramrod ramrod);
  Handler fence();
  Handler set_mtu(hsi::Ramrod ramrod);
  Handler query_statistics(hsi::Ramrod ramrod);
  Handler start_ll2(hsi::Ramrod ramrod);
  Handler stop_ll2(hsi::Ramrod ramrod);
  Handler register_region(hsi::Ramrod ramrod);
  Handler deregister_region(hsi::Ramrod ramrod);

  // queue_handlers.cpp
  Handler create_cq(hsi::Ramrod ramrod);
  Handler resize_cq(hsi::Ramrod ramrod);
  Handler destroy_cq(hsi::Ramrod ramrod);
  Handler set_srq(hsi::Ramrod ramrod);
  Handler destroy_srq(hsi::Ramrod ramrod);
  Handler create_half(hsi::Ramrod ramrod);
  Handler modify_half(hsi::Ramrod ramrod);
  Handler query_half(hsi::Ramrod ramrod);
  Handler destroy_half(hsi::Ramrod ramrod);
  Handler set_datagram_qp(hsi::Ramrod ramrod);
  [[nodiscard]] bool is_sound(const hsi::CreateCqData& cq) const;

  // stream_handlers.cpp
  Handler dispatch_to_stream(const hsi::Ramrod& ramrod);
  Handler offload_tcp(hsi::Ramrod ramrod);
  Handler offload_mpa(hsi::Ramrod ramrod);
  Handler abort_tcp(hsi::Ramrod ramrod);
  Handler on_stream_incident(platform::Incident incident);

  // incident_handlers.cpp
  Handler follow_up(const platform::Incident& incident);
  Handler on_half_incident(platform::Incident incident);
  Handler on_cq_failure(platform::Incident incident);
  Handler pass_on(hsi::Event event);

  /// Awaits the data that a ramrod points to. `data` then gives it, or nothing if the read failed.
  template <class Data>
  Chip::Awaited read(const hsi::Ramrod& ramrod) {
    return chip_.read(ramrod.data_address, kSizeOf<Data>);
  }
  template <class Data>
  static std::optional<Data> data(const platform::StormOutcome& read) {
    return decode<Data>(read.bytes);
  }
  Chip::Awaited write_output(const hsi::Ramrod& ramrod, const hsi::RamrodOutput& output);
  Chip::Awaited order_half(Verb verb, u32 icid, const hsi::CreateQpData& data = {},
                           const platform::Incident& cause = {});
  Generation next_generation() { return Generation{++last_generation_}; }

  Chip chip_;
  Handler handler_;
  std::optional<hsi::Event> event_;  ///< The event that is posted when the job ends.

  std::optional<hsi::FunctionInitData> function_;
  bool port_is_up_ = true;
  u32 last_generation_ = 0;
  std::map<u32, Half> halves_;
  std::map<u32, Cq> cqs_;
  std::map<u32, Generation> srq_generations_;
  std::set<u32> datagram_qps_;
  std::set<u32> ll2_queues_;
  std::map<StreamId, u64> streams_;  ///< The host address for each peer's MPA frame.
};

}  // namespace qedsim::storm

#pragma once

#include "sim/host/host.h"
#include "sim/workloads/halves/channel.h"
#include "sim/workloads/halves/responder_gate.h"
#include "sim/workloads/pairing.h"

namespace qedsim::sim {

/// What the halves of one workload have on the out-of-band channel: a mailbox each, and a barrier.
struct Team {
  Team(Channel& out_of_band, ResponderGate& gate, const HalfPlan& halves);

  Channel& channel;
  ResponderGate& responders;  ///< Of all workloads.
  Barrier barrier;
  std::vector<Channel::Mailbox> mailboxes;  ///< By half.
};

/// The part of a workload that runs on one NIC. It fills and checks only its host's memory, and
/// learns of the other halves only from the plan and from their messages.
///
/// Its result covers what it has seen itself. Its status is its own first failure, or else `ok`.
class Half : public Workload {
 public:
  void run() final;
  void wind_down() override { is_winding_down_ = true; }
  [[nodiscard]] const WorkloadResult& result() const final { return result_; }

  [[nodiscard]] Adapter& adapter() const { return adapter_; }
  [[nodiscard]] Host& host() const { return adapter_.host; }

  void send(u32 half, const Message& message) const {
    team_.channel.send(mailbox_, team_.mailboxes[half], message);
  }
  /// Subscribes to one kind of message, by the rules of `Channel::on`.
  template <class Kind, class Handler>
  void on(Handler handler) {
    team_.channel.on<Kind>(mailbox_, handler);
  }

  /// Calls `step`, unless the run has halted. If the driver throws, the half fails with
  /// `driver_error`. Returns whether `step` has reached its end.
  bool attempt(const std::function<void()>& step);

 protected:
  Half(const WorkloadSpec& spec, const Site& site);

  /// Moves the data. When it returns, the half must know every failure that it is to report.
  virtual void transfer() = 0;

  /// Waits for all halves of the workload, so each must call it equally often. Returns false if any
  /// of them has failed.
  bool barrier();
  /// Attempts a step of the set-up, and then waits at the barrier.
  bool set_up_together(const std::function<void()>& step);

  [[nodiscard]] ResponderGate& responders() const { return team_.responders; }

  /// Adds a row to the result, for the workload's flow `index`.
  FlowResult& add_flow(u32 index, HostPair hosts, u32 qp);

  /// Records a failure of the half. Only the first one counts.
  void fail(std::string_view status);
  /// Records a failure of the half and of one flow.
  void fail(FlowResult& flow, std::string_view status);
  /// Records a failure that ends all of the half's work.
  virtual void fail_all(std::string_view status) { fail(status); }
  [[nodiscard]] bool has_failed() const { return !first_failure_.empty(); }

  template <class... Args>
  void log_error(fmt::format_string<Args...> format, Args&&... args) const {
    host().log(LogLevel::kError, "{}: {}", name_, fmt::format(format, std::forward<Args>(args)...));
  }

  platform::Cpu& cpu_;
  const HalfPlan::Entry& plan_;
  const FabricLayout& fabric_;
  WorkloadResult result_;
  bool is_winding_down_ = false;

 private:
  const std::string& name_;
  Adapter& adapter_;
  Team& team_;
  Channel::Mailbox mailbox_;
  u64 barriers_passed_ = 0;
  std::string first_failure_;
};

}  // namespace qedsim::sim

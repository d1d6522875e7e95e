#pragma once

#include "sim/checkers/wire/recovery_rules.h"
#include "sim/checkers/wire/responder_rules.h"

namespace qedsim::wire_rules {

/// Applies all rules to one flow, and sorts the violations by the end that is at fault.
class FlowJudge {
 public:
  struct Findings {
    Violations of_requester;
    Violations of_responder;
  };

  /// `is_announced` says that the connection's setup was seen, so `flow` starts at its first PSN.
  FlowJudge(Flow flow, bool is_announced, bool is_new_qp);
  FlowJudge(const FlowJudge&) = delete;
  FlowJudge& operator=(const FlowJudge&) = delete;

  /// Whether the request is better explained by a new connection that has the same QP number.
  [[nodiscard]] bool is_from_new_connection(const Packet& request) const;
  void on_request(const Packet& request, Findings& found);
  /// Returns whether the answer could be compared with its requests.
  bool on_answer(const Packet& packet, Findings& found);
  /// Reports what the host at the port has owed since before `nanoseconds`.
  void check_overdue(i64 nanoseconds, bool has_capture_ended, Findings& found);
  /// What rests on the answers goes to `of_answers`.
  void finish(Findings& found, Findings& of_answers);
  void end() { flow_.has_ended = true; }

  [[nodiscard]] const Flow& flow() const { return flow_; }
  [[nodiscard]] bool is_announced() const { return is_announced_; }
  [[nodiscard]] bool has_answers() const { return has_answers_; }

 private:
  Flow flow_;
  bool is_announced_;
  bool has_answers_ = false;
  /// The requests are repeating PSNs, and have done so from the first one on.
  bool is_from_start_ = false;
  ResponderRules responder_;
  RecoveryRules recovery_{flow_};
};

}  // namespace qedsim::wire_rules

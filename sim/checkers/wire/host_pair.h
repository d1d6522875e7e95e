#pragma once

#include <memory>
#include <set>

#include "sim/checkers/wire/flow_judge.h"

namespace qedsim::wire_rules {

/// The flows from one address to another. A packet names only the QP that it goes to, so unless the
/// connection's setup was seen, this class infers which answers belong to which requests.
class HostPair {
 public:
  using Findings = FlowJudge::Findings;

  /// The port of either host is null unless the capture was taken there.
  HostPair(const Port* requester_port, const Port* responder_port)
      : requester_port_(requester_port), responder_port_(responder_port) {}

  void announce(u32 requester_qp, u32 responder_qp, u32 first_psn, u32 mtu, bool is_new_qp);
  /// Ends the flow to this QP, and returns the QP that it came from.
  std::optional<u32> disconnect(u32 responder_qp);
  void on_request(const Packet& request, Findings& found);
  void on_answer(const Packet& answer, Findings& found);
  void check_overdue(i64 nanoseconds, bool has_capture_ended, Findings& found);
  /// Also gives the violations that were held back, if their pairing is beyond doubt.
  void finish(Findings& found);

  /// The answers that were not compared with their requests. It is final after `finish`.
  [[nodiscard]] u64 unpaired_answers() const { return unpaired_answers_; }
  /// The PSNs that were missing between requests. It is final after `finish`.
  [[nodiscard]] u64 missing_psns() const { return missing_psns_; }

 private:
  struct Tracked {
    Tracked(u32 qp, Flow flow, bool is_announced, bool is_new_qp)
        : responder_qp(qp), judge(std::move(flow), is_announced, is_new_qp) {}

    u32 responder_qp;
    FlowJudge judge;
    std::optional<u32> requester_qp;
    std::optional<u16> request_port;
    std::optional<u16> answer_port;
    u64 answers = 0;
    Stamp first_request;
    /// A later frame may show that an inferred pairing is wrong, so its violations wait for the
    /// end.
    Findings held;
  };

  Tracked& open(u32 responder_qp, Flow flow, bool is_announced, bool is_new_qp, Findings& found);
  void close(Tracked& tracked, Findings& found);
  Tracked* pair(const Packet& answer);
  [[nodiscard]] bool has_rival(const Tracked& tracked) const;
  [[nodiscard]] bool has_rival_answers(const Tracked& tracked) const;
  void check_stray(const Packet& answer, Findings& found);
  void check_misdirected(const Tracked& tracked, Findings& found) const;
  static bool is_from_other_qp(const Tracked& tracked, const Packet& answer);
  static int affinity(const Tracked& tracked, u32 requester_qp, std::optional<u16> answer_port);

  const Port* requester_port_;
  const Port* responder_port_;
  std::map<u32, std::unique_ptr<Tracked>> by_responder_;
  std::map<u32, Tracked*> by_requester_;
  /// The QPs whose answers fit several flows equally well.
  std::set<u32> ambiguous_;
  /// The last PSN of the answers to each QP that has no flow.
  std::map<u32, u32> strays_;
  /// What was found in flows that an announcement has replaced.
  Findings replaced_;
  u64 unpaired_answers_ = 0;
  u64 missing_psns_ = 0;
};

}  // namespace qedsim::wire_rules

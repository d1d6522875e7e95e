#pragma once

#include "sim/checkers/wire/flow.h"

namespace qedsim::wire_rules {

/// Holds the answers of one flow to its requests. A responder may drop any request inside itself
/// and may answer late, so each rule bounds an answer from both sides: by what the responder has
/// acknowledged before, and by what has reached it.
class ResponderRules {
 public:
  /// `is_new_qp` says that the responder's MSN starts at 0.
  ResponderRules(Flow& flow, bool is_new_qp);

  /// Call this after the log has the request.
  void on_request(const Packet& request);
  /// Returns whether the answer fits the requests. The caller then updates `Flow::acknowledged`.
  bool on_answer(const Answer& answer, Violations& found);
  /// Reports a request that arrived again and again, for the last time before `nanoseconds`.
  void check_unanswered(i64 nanoseconds, Violations& found);
  /// Reports what only the whole capture can show. Call it once the log has passed its last hole.
  void finish(Violations& found) const;

 private:
  /// A request that arrived in sequence and that must be answered.
  struct Owed {
    LongPsn psn;
    bool needs_response;
    u32 deliveries;
    Stamp last;
  };
  /// An answer that claimed requests which the capture lacks. Either the capture missed them, or
  /// the answer is wrong.
  struct Claim {
    LongPsn psn;
    Violation violation;
  };
  /// The bounds of the responder's MSN less the log's count of messages.
  struct Offset {
    i64 least;
    i64 most;
    LongPsn counted_from;
  };

  [[nodiscard]] Violation unfounded(const Answer& answer) const;
  bool check_arrival(const Answer& answer, Violations& found);
  void check_claim(const Answer& answer, Violations& found);
  [[nodiscard]] bool completes_no_message(const Answer& answer) const;
  void check_service(const Answer& answer, Violations& found) const;
  void check_nak(const Answer& answer, Violations& found);
  void check_response(const Answer& answer, Violations& found) const;
  void check_read_response(const Answer& answer, const RequestLog::Entry& read,
                           Violations& found) const;
  void check_msn(const Answer& answer, Violations& found);
  void settle(const Answer& answer);

  Flow& flow_;
  std::optional<Owed> owed_;
  std::optional<Claim> claim_;
  std::optional<Offset> offset_;
  std::optional<u32> last_ack_msn_;
  LongPsn nak_psn_ = 0;
  u32 naks_ = 0;  ///< Sequence NAKs with `nak_psn_`.
  u64 first_nak_frame_ = 0;
  Violations causeless_naks_;
};

}  // namespace qedsim::wire_rules

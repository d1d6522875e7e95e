// The two directions of an RDMAP stream over DDP (RFC 5040, RFC 5041). The caller must check the
// STags. The sender and the receiver are plain data that start as zeros, so that they can be stored
// in a QP context.
#pragma once

#include "hal/wire/iwarp/mpa_terms.h"

namespace qedsim::transport {

struct RdmapMessage {
  wire::RdmapOpcode opcode;
  u32 length;
  /// The destination of a tagged message. An untagged message uses only `key`, as the STag to
  /// invalidate.
  wire::TaggedPlace place;
};

/// Splits messages into DDP segments. It finishes one message before it starts the next (RFC 5041,
/// 5.3).
class RdmapSender {
 public:
  struct Cut {
    wire::DdpHeader header;
    u32 offset;  ///< `offset` and `length` locate the segment's payload in the message.
    u32 length;
  };

  /// Returns the next segment of `message`. Pass the same message until a segment has the Last
  /// flag.
  Cut cut(const RdmapMessage& message, u32 max_ulpdu, u32 max_payload);
  [[nodiscard]] bool is_between_messages() const { return offset_ == 0; }
  /// Drops the rest of the current message, so that a Terminate can be sent at once.
  void abandon_message() { offset_ = 0; }

 private:
  std::array<u32, wire::kDdpQueues> messages_{};
  u32 offset_ = 0;
};

/// Validates incoming DDP segments, which TCP delivers in order.
class RdmapReceiver {
 public:
  struct Resources {
    bool has_receive = false;
    bool has_read_slot = false;
    bool allow_read = true;
    bool allow_write = true;
    /// The oldest local Read Request whose response is still outstanding.
    std::optional<wire::ReadRequest> awaited;
  };

  [[nodiscard]] wire::StreamError check(const wire::DdpSegment& segment,
                                        const Resources& resources) const;
  /// Accepts a segment that has passed `check`. Returns the offset of its payload within its Send
  /// or Read Response.
  u32 accept(const wire::DdpSegment& segment);

 private:
  [[nodiscard]] wire::StreamError check_untagged(const wire::DdpSegment& segment,
                                                 const Resources& resources) const;
  [[nodiscard]] wire::StreamError check_response(const wire::DdpSegment& segment,
                                                 const wire::ReadRequest& read) const;

  std::array<u32, wire::kDdpQueues> messages_{};
  u32 send_offset_ = 0;
  u32 response_offset_ = 0;
};

/// Whether a stream's first segment is the ready-to-receive message of that type (RFC 6581, 9.2).
/// The type of ready-to-receive message that the segment could be.
wire::Rtr rtr_type_of(const wire::DdpSegment& segment);

}  // namespace qedsim::transport

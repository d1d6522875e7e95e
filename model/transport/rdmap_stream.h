// The two directions of an RDMAP stream over DDP (RFC 5040, RFC 5041). Keys are the caller's to
// check. Both are plain bytes, so that they can live in a context, and start as zeros.
#pragma once

#include "hal/wire/iwarp/mpa_terms.h"

namespace qedsim::transport {

struct RdmapMessage {
  wire::RdmapOpcode opcode;
  u32 length;
  /// Where a tagged message goes. Of an untagged one, only the key that it invalidates.
  wire::TaggedPlace place;
};

/// Cuts messages into segments. It finishes one before it starts the next (RFC 5041, 5.3).
class RdmapSender {
 public:
  struct Cut {
    wire::DdpHeader header;
    u32 offset;  ///< This and the next are of the payload, within the message.
    u32 length;
  };

  /// Give the same message until a segment is its last.
  Cut cut(const RdmapMessage& message, u32 max_ulpdu, u32 max_payload);
  [[nodiscard]] bool is_between_messages() const { return offset_ == 0; }
  /// For a Terminate, which does not wait.
  void abandon_message() { offset_ = 0; }

 private:
  std::array<u32, wire::kDdpQueues> messages_{};
  u32 offset_ = 0;
};

/// Judges segments, which TCP has kept in order.
class RdmapReceiver {
 public:
  struct Resources {
    bool has_receive = false;
    bool has_read_slot = false;
    bool allow_read = true;
    bool allow_write = true;
    /// The oldest of our own Reads that has yet to be answered.
    std::optional<wire::ReadRequest> awaited;
  };

  [[nodiscard]] wire::StreamError check(const wire::DdpSegment& segment,
                                        const Resources& resources) const;
  /// For one that has passed. Returns how far its payload lies into its Send or Read Response.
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

/// Whether a first segment is the ready-to-receive message of that type (RFC 6581, 9.2).
bool is_rtr(const wire::DdpSegment& segment, wire::Rtr type);

}  // namespace qedsim::transport

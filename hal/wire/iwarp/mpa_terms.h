// The negotiation of an MPA connection's parameters (RFC 5044, 7.1; RFC 6581, 9).
#pragma once

#include "hal/wire/iwarp/ddp.h"
#include "hal/wire/iwarp/mpa.h"

namespace qedsim::wire {

/// The type of the empty ready-to-receive (RTR) message that the initiator sends. Each type is one
/// bit, so that a set of types is a mask.
enum class Rtr : u8 { kNone = 0, kSend = 1, kWrite = 2, kRead = 4 };
inline constexpr u8 kAnyRtr = 7;

/// The parameters that one end proposes.
struct MpaOffer {
  u8 revision = 2;
  bool crc = true;
  bool markers = false;
  bool peer_to_peer = true;  ///< Only the initiator's value counts.
  u8 rtr_types = kAnyRtr;
  u8 ird = 0;
  u8 ord = 0;
};

/// The negotiated parameters, from the point of view of one end.
struct MpaTerms {
  bool is_initiator;
  bool crc;
  bool sends_markers;
  bool expects_markers;
  bool peer_to_peer;
  Rtr rtr;  ///< The type that the initiator sends, or that the responder prefers.
  u8 ird;
  u8 ord;
  /// Set if the initiator cannot accept the reply. The initiator sends this error in a Terminate.
  StreamError failure;
  /// The types that the responder has named in its reply. The initiator may send any of them.
  u8 accepted_rtr_types;

  /// The layout is for logs.
  using T = MpaTerms;
  static constexpr auto kLayout = host_layout(
      field<1>("is_initiator", &T::is_initiator), field<1>("crc", &T::crc),
      field<1>("sends_markers", &T::sends_markers),
      field<1>("expects_markers", &T::expects_markers), field<1>("peer_to_peer", &T::peer_to_peer),
      field<3>("rtr", &T::rtr), field<8>("ird", &T::ird), field<8>("ord", &T::ord),
      field<8>("failure", &T::failure));
};

struct MpaAnswer {
  MpaFrame reply;
  MpaTerms terms;
};

u8 rtr_types_in(const MpaDepths& depths);

// The frames that these functions return have no private data; the caller adds it.
MpaFrame mpa_request_for(const MpaOffer& offer);
MpaAnswer answer_mpa_request(const MpaOffer& offer, const MpaFrame& request);
/// Returns the initiator's terms, given the reply. The initiator raises its IRD to the responder's
/// ORD, up to `most_ird`.
MpaTerms conclude_mpa(const MpaOffer& offer, const MpaFrame& reply, u8 most_ird);

}  // namespace qedsim::wire

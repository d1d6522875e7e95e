#include "hal/wire/iwarp/mpa_terms.h"

namespace qedsim::wire {
namespace {

constexpr bool has_rtr(u8 types, Rtr type) { return (types & static_cast<u8>(type)) != 0; }

/// Picks the preferred RTR type. A Write comes first, because it needs the fewest resources at the
/// receiver.
Rtr best_rtr_of(u8 types) {
  for (const Rtr type : {Rtr::kWrite, Rtr::kRead, Rtr::kSend}) {
    if (has_rtr(types, type)) return type;
  }
  return Rtr::kNone;
}

MpaDepths depths_with(bool peer_to_peer, u8 rtr_types, u16 ird, u16 ord) {
  const u8 types = peer_to_peer ? rtr_types : 0;
  return {peer_to_peer,
          has_rtr(types, Rtr::kSend),
          ird,
          has_rtr(types, Rtr::kWrite),
          has_rtr(types, Rtr::kRead),
          ord};
}

}  // namespace

u8 rtr_types_in(const MpaDepths& depths) {
  const auto bit = [](bool is_set, Rtr type) { return is_set ? static_cast<u8>(type) : 0; };
  return static_cast<u8>(bit(depths.send_rtr, Rtr::kSend) | bit(depths.write_rtr, Rtr::kWrite) |
                         bit(depths.read_rtr, Rtr::kRead));
}

MpaFrame mpa_request_for(const MpaOffer& offer) {
  MpaFrame request{.markers = offer.markers, .crc = offer.crc, .revision = offer.revision};
  if (offer.revision == 1) return request;
  request.depths = depths_with(offer.peer_to_peer, offer.rtr_types, offer.ird, offer.ord);
  if (request.depths->read_rtr && offer.ord == 0) request.depths->ord = 1;
  return request;
}

MpaAnswer answer_mpa_request(const MpaOffer& offer, const MpaFrame& request) {
  MpaTerms terms{.crc = offer.crc || request.crc,
                 .sends_markers = request.markers,
                 .expects_markers = offer.markers,
                 .ird = offer.ird,
                 .ord = offer.ord};
  MpaFrame reply{.is_reply = true,
                 .markers = offer.markers,
                 .crc = terms.crc,
                 .revision = std::min(offer.revision, request.revision)};
  if (reply.revision == 1 || !request.depths) return {reply, terms};

  const MpaDepths& theirs = *request.depths;
  terms.peer_to_peer = theirs.peer_to_peer;
  if (terms.peer_to_peer) {
    // If no RTR type is common to both, the responder names one of its own, and the initiator then
    // terminates.
    const u8 common = offer.rtr_types & rtr_types_in(theirs);
    terms.rtr = best_rtr_of(common != 0 ? common : offer.rtr_types);
    terms.accepted_rtr_types = static_cast<u8>(terms.rtr);
  }
  if (terms.rtr == Rtr::kRead && terms.ird == 0) terms.ird = 1;
  terms.ord = static_cast<u8>(std::min<u16>(terms.ord, theirs.ird));
  constexpr u16 kOpen = MpaDepths::kNotNegotiated;
  reply.depths =
      depths_with(terms.peer_to_peer, static_cast<u8>(terms.rtr),
                  theirs.ord == kOpen ? kOpen : terms.ird, theirs.ird == kOpen ? kOpen : terms.ord);
  return {reply, terms};
}

MpaTerms conclude_mpa(const MpaOffer& offer, const MpaFrame& reply, u8 most_ird) {
  MpaTerms terms{.is_initiator = true,
                 .crc = offer.crc || reply.crc,
                 .sends_markers = reply.markers,
                 .expects_markers = offer.markers,
                 .ird = offer.ird,
                 .ord = offer.ord};
  if (offer.revision == 1 || !reply.depths) return terms;

  const MpaDepths& theirs = *reply.depths;
  terms.ord = static_cast<u8>(std::min<u16>(terms.ord, theirs.ird));
  if (theirs.ord <= most_ird) {
    terms.ird = std::max(terms.ird, static_cast<u8>(theirs.ord));
  } else if (theirs.ord != MpaDepths::kNotNegotiated) {
    terms.failure = StreamError::kInsufficientIrd;
  }
  terms.peer_to_peer = theirs.peer_to_peer;
  if (terms.peer_to_peer && offer.peer_to_peer)
    terms.rtr = best_rtr_of(offer.rtr_types & rtr_types_in(theirs));
  if (terms.peer_to_peer && terms.rtr == Rtr::kNone) terms.failure = StreamError::kNoMatchingRtr;
  return terms;
}

}  // namespace qedsim::wire

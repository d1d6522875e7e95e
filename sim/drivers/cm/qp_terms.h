// How a QP's settings are put into a REQ or a REP, and what each end makes of the other's.
#pragma once

#include "hal/wire/roce/cm.h"
#include "sim/drivers/verbs/queue_pair.h"

namespace qedsim::cm {

/// ecore counts whole milliseconds, and takes 4.096 us * 2^8 for one. A code of 0 is never.
u32 milliseconds_of(u8 ack_timeout);

wire::CmReq request_for(const verbs::Endpoint& own, const wire::Gid& peer,
                        const verbs::ConnectOptions& options);
/// What the accepting QP is given, from its user's wishes and the request.
verbs::ConnectOptions settle(verbs::ConnectOptions own, const wire::CmReq& req);
wire::CmRep reply_for(const verbs::Endpoint& own, const verbs::ConnectOptions& wished,
                      const verbs::ConnectOptions& settled);
/// Likewise for the connecting QP. Empty if the peer means to send more reads than were allowed.
std::optional<verbs::ConnectOptions> settle(verbs::ConnectOptions own, const wire::CmRep& rep);

}  // namespace qedsim::cm

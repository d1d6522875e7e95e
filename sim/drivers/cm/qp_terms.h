// Converts between a QP's attributes and the fields of a REQ or REP.
#pragma once

#include "hal/wire/roce/cm.h"
#include "sim/drivers/verbs/queue_pair.h"

namespace qedsim::cm {

/// Converts an encoded ACK timeout to the whole milliseconds that ecore uses, where 4.096 us * 2^8
/// counts as 1 ms. Code 0 means no timeout, and gives 0.
u32 milliseconds_of(u8 ack_timeout);

wire::CmReq request_for(const verbs::Endpoint& own, const wire::Gid& peer,
                        const verbs::ConnectOptions& options);
/// Returns the accepting QP's attributes, from its user's options and the REQ.
verbs::ConnectOptions settle(verbs::ConnectOptions own, const wire::CmReq& req);
wire::CmRep reply_for(const verbs::Endpoint& own, const verbs::ConnectOptions& requested,
                      const verbs::ConnectOptions& settled);
/// Returns the connecting QP's attributes, from its user's options and the REP. The result is empty
/// if the peer's initiator depth exceeds the responder resources that were offered.
std::optional<verbs::ConnectOptions> settle(verbs::ConnectOptions own, const wire::CmRep& rep);

}  // namespace qedsim::cm

#pragma once

#include "hal/base/component.h"

namespace qedsim::smc {

/// Of one host, whose log it also is.
struct Counters : Component {
  explicit Counters(Component* host) : Component(host, "smc") {}

  Counter connections{this, "connections", "Connections made or accepted that use RDMA"};
  Counter fallbacks{this, "fallbacks", "And those that stay on TCP"};
  Counter failed_handshakes{this, "failed_handshakes", "CLC exchanges that ended in neither"};
  Counter resets{this, "resets", "Connections that ended abnormally"};
  Counter link_groups{this, "link_groups", "First contacts"};
  Counter links{this, "links", "Links confirmed"};
  Counter asymmetric_links{this, "asymmetric_links", "Of those, the ones that share a NIC"};
  Counter link_failures{this, "link_failures", "Confirmed links that were lost"};
  Counter failovers{this, "failovers", "Connections moved off a lost link"};
  Counter llc_timeouts{this, "llc_timeouts", "LLC exchanges that the peer left unanswered"};
  Counter rkey_retries{this, "rkey_retries", "CONFIRM RKEY and DELETE RKEY exchanges begun again"};
  Counter rmbs_made{this, "rmbs_made", "RMBs allocated and registered"};
  Counter rmbs_reused{this, "rmbs_reused", "Connections that took a spare RMB"};
  Counter rmbs_deleted{this, "rmbs_deleted",
                       "RMBs freed after DELETE RKEY, before their group ended"};
  Counter peer_rmbs_learnt{this, "peer_rmbs_learnt", "RMBs of peers whose keys it was given"};
  Counter peer_rmbs_deleted{this, "peer_rmbs_deleted", "Of those, the ones that DELETE RKEY took"};
  Counter cdc_sent{this, "cdc_sent", "CDC messages posted"};
  Counter writer_blocked{this, "writer_blocked",
                         "Of those, the ones sent with the peer's RMB full"};
  Counter bytes_rewritten{this, "bytes_rewritten", "Bytes written again after a failover"};
  Counter dropped_malformed{this, "dropped_malformed", "SENDs that are no LLC or CDC message"};
  Counter stray_messages{
      this, "stray_messages",
      "LLC messages that fit no exchange or are optional, and CDCs for no connection"};
  Counter protocol_errors{this, "protocol_errors",
                          "LLC messages of an unknown type, each of which ends its link"};
};

}  // namespace qedsim::smc

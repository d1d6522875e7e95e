#pragma once

#include "hal/base/component.h"

namespace qedsim::smc {

/// The SMC-R counters of one host. This component is also the host's SMC-R log scope.
struct Counters : Component {
  explicit Counters(Component* host, std::string name = "smc") : Component(host, std::move(name)) {}

  Counter connections{this, "connections", "Connections made or accepted that use RDMA"};
  Counter fallbacks{this, "fallbacks", "Connections that fell back to TCP"};
  Counter failed_handshakes{this, "failed_handshakes",
                            "CLC handshakes that ended in neither RDMA nor a fallback"};
  Counter resets{this, "resets", "Connections that ended abnormally"};
  Counter link_groups{this, "link_groups", "Link groups created by a first contact"};
  Counter links{this, "links", "Links confirmed"};
  Counter asymmetric_links{this, "asymmetric_links",
                           "Confirmed links that share a NIC with another link"};
  Counter link_failures{this, "link_failures", "Confirmed links that were lost"};
  Counter failovers{this, "failovers", "Connections moved off a lost link"};
  Counter llc_timeouts{this, "llc_timeouts", "LLC exchanges that the peer left unanswered"};
  Counter rkey_retries{this, "rkey_retries", "CONFIRM RKEY and DELETE RKEY exchanges retried"};
  Counter rmbs_made{this, "rmbs_made", "RMBs allocated and registered"};
  Counter rmbs_reused{this, "rmbs_reused", "Connections that took a spare RMB"};
  Counter rmbs_deleted{this, "rmbs_deleted",
                       "RMBs freed after DELETE RKEY, before their group ended"};
  Counter peer_rmbs_learnt{this, "peer_rmbs_learnt", "Peer RMBs whose keys this host received"};
  Counter peer_rmbs_deleted{this, "peer_rmbs_deleted", "Peer RMBs removed by DELETE RKEY"};
  Counter cdc_sent{this, "cdc_sent", "CDC messages posted"};
  Counter writer_blocked{this, "writer_blocked", "CDC messages sent while the peer's RMB was full"};
  Counter bytes_rewritten{this, "bytes_rewritten", "Bytes written again after a failover"};
  Counter dropped_malformed{this, "dropped_malformed", "SENDs that are not LLC or CDC messages"};
  Counter stray_messages{
      this, "stray_messages",
      "LLC messages that are optional or match no exchange, and CDCs for an unknown connection"};
  Counter protocol_errors{this, "protocol_errors",
                          "LLC messages of an unknown type, each of which ends its link"};
};

}  // namespace qedsim::smc

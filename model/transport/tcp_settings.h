// What the owner of TCP connections decides for them, and what it learns of them in sum.
#pragma once

#include "hal/base/component.h"

namespace qedsim::transport {

/// The defaults are those of Linux, where it has the setting.
struct TcpSettings {
  /// The MSS to announce, which also bounds what is sent.
  u16 mss = 1460;
  u32 receive_window = 256_KiB;
  /// Segments that may wait behind a gap. Further ones are dropped.
  u32 out_of_order_buffers = 1024;
  /// The first congestion window, in segments.
  u32 initial_window = 10;
  bool window_scaling = true;
  bool timestamps = true;
  /// Offer SMC-R in the SYN, or answer that offer.
  bool smc_r = false;
  /// End segments where records end, as far as possible. MPA calls this alignment (RFC 5044, 5.1).
  bool keeps_records = false;
  /// Acknowledge bytes only when the user has confirmed them, and not as soon as they arrive.
  bool awaits_confirmation = false;

  /// How long an ACK may wait for a second segment or for data to ride on; 0 for not at all.
  Time ack_delay = 40ms;
  Time initial_rto = 1s;
  /// RFC 6298 asks for a second, which is 100,000 round trips in a data centre. There it decides
  /// the goodput under loss. It must exceed the peer's `ack_delay`.
  Time min_rto = 200ms;
  Time max_rto = 120s;
  /// Timeouts in a row that are answered by sending again; the next ends the connection.
  u32 syn_retries = 6;
  u32 retries = 15;

  /// The silence before the first keep-alive probe; 0 for no probes.
  Time keep_alive{};
  Time keep_alive_interval = 75s;
  u32 keep_alive_probes = 9;
  /// How long a released connection waits for the peer's FIN.
  Time fin_wait = 60s;
  Time time_wait = 60s;
};

/// Shared by all the connections of one owner, whose counters they become.
struct TcpCounters {
  Component* owner;
  Counter segments_sent{owner, "segments_sent", "TCP segments sent"};
  Counter segments_received{owner, "segments_received", "TCP segments that reached a connection"};
  Counter retransmits{owner, "retransmits", "TCP segments sent again"};
  Counter fast_retransmits{owner, "fast_retransmits", "Recoveries begun by duplicate ACKs"};
  Counter timeouts{owner, "timeouts", "Expiries of the retransmission timer"};
  Counter probes{owner, "probes", "Zero-window and keep-alive probes sent"};
  Counter resets_sent{owner, "resets_sent", "Segments sent with RST"};
  Counter out_of_order{owner, "out_of_order", "Segments kept behind a gap"};
  Counter out_of_order_overflows{owner, "out_of_order_overflows",
                                 "Segments behind a gap that found no buffer"};
  Counter unacceptable{owner, "unacceptable",
                       "Segments ignored for their sequence number, ACK or timestamp"};
};

}  // namespace qedsim::transport

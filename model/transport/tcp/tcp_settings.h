// The settings and the counters that all TCP connections of one owner share.
#pragma once

#include "hal/base/component.h"

namespace qedsim::transport {

/// The defaults are those of Linux, where it has the setting.
struct TcpSettings {
  /// The MSS to announce, which also bounds what is sent.
  u16 mss = 1460;
  u32 receive_window = 256_KiB;
  /// How many out-of-order segments are kept. Further segments are dropped.
  u32 out_of_order_buffers = 1024;
  /// The first congestion window, in segments.
  u32 initial_window = 10;
  bool window_scaling = true;
  bool timestamps = true;
  /// Offer SMC-R in the SYN, or answer that offer.
  bool smc_r = false;
  /// End segments at the ends of records, as far as possible. A record is the data up to a `write`
  /// with `ends_record`. MPA calls this alignment (RFC 5044, 5.1).
  bool keeps_records = false;
  /// Acknowledge bytes only when the user has confirmed them, and not as soon as they arrive.
  bool awaits_confirmation = false;

  /// How long an ACK may wait for a second segment or for data to piggyback on; 0 disables delayed
  /// ACKs.
  Time ack_delay = 40ms;
  Time initial_rto = 1s;
  /// RFC 6298 asks for a minimum of one second, which is 100,000 round trips in a data centre. At
  /// such short round trips this setting decides the goodput under loss. It must exceed the peer's
  /// `ack_delay`.
  Time min_rto = 200ms;
  Time max_rto = 120s;
  /// How many consecutive timeouts cause a retransmission, for a SYN and for data. The next timeout
  /// ends the connection.
  u32 syn_retries = 6;
  u32 retries = 15;

  /// The idle time before the first keep-alive probe; 0 disables the probes.
  Time keep_alive{};
  Time keep_alive_interval = 75s;
  u32 keep_alive_probes = 9;
  /// How long a released connection waits for the peer's FIN.
  Time fin_wait = 60s;
  Time time_wait = 60s;
};

/// The counters of `owner`, to which all its connections add.
struct TcpCounters {
  Component* owner;
  Counter segments_sent{owner, "segments_sent", "TCP segments sent"};
  Counter segments_received{owner, "segments_received", "TCP segments that reached a connection"};
  Counter retransmits{owner, "retransmits", "TCP segments retransmitted"};
  Counter fast_retransmits{owner, "fast_retransmits", "Fast retransmits after duplicate ACKs"};
  Counter timeouts{owner, "timeouts", "Expiries of the retransmission timer"};
  Counter probes{owner, "probes", "Zero-window and keep-alive probes sent"};
  Counter resets_sent{owner, "resets_sent", "Segments sent with RST"};
  Counter out_of_order{owner, "out_of_order", "Out-of-order segments kept"};
  Counter out_of_order_overflows{owner, "out_of_order_overflows",
                                 "Out-of-order segments dropped for lack of a buffer"};
  Counter unacceptable{owner, "unacceptable",
                       "Segments ignored for their sequence number, ACK or timestamp"};
};

}  // namespace qedsim::transport

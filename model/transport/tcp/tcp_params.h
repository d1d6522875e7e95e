#pragma once

#include "hal/base/param.h"
#include "model/transport/tcp/tcp_settings.h"

namespace qedsim::wire {
struct TcpPath;
}

namespace qedsim::transport {

/// The TcpSettings that a scenario can change. A NIC and a host's own stack differ in their
/// defaults.
class TcpParams : public ParamGroup {
  TcpSettings defaults_;

 public:
  TcpParams(ParamGroup* parent, std::string_view name, const TcpSettings& defaults = {})
      : ParamGroup(parent, name), defaults_(defaults) {}

  Param<Size> receive_window{this,
                             "receive_window",
                             defaults_.receive_window,
                             {1_KiB, 512_MiB},
                             "The receive window of each connection"};
  Param<Count> out_of_order_buffers{this,
                                    "out_of_order_buffers",
                                    defaults_.out_of_order_buffers,
                                    {0, 0xffff},
                                    "Out-of-order segments that a connection keeps"};
  Param<Count> initial_window{this,
                              "initial_window",
                              defaults_.initial_window,
                              {1, 1 << 16},
                              "The initial congestion window, in segments"};
  Param<Flag> timestamps{this, "timestamps", defaults_.timestamps, "Offer TCP timestamps"};
  Param<Duration> ack_delay{this,
                            "ack_delay",
                            defaults_.ack_delay,
                            {0ns, 500ms},
                            "The delayed-ACK timeout; 0 acknowledges every segment at once"};
  Param<Duration> initial_rto{this,
                              "initial_rto",
                              defaults_.initial_rto,
                              {1us, 1min},
                              "The retransmission timeout until a round trip has been measured"};
  Param<Duration> min_rto{this,
                          "min_rto",
                          defaults_.min_rto,
                          {1us, 1min},
                          "The minimum retransmission timeout; keep it above the peer's ack_delay"};
  Param<Count> syn_retries{
      this, "syn_retries", defaults_.syn_retries, {0, 255}, "The most retransmissions of a SYN"};
  Param<Count> retries{
      this, "retries", defaults_.retries, {0, 255}, "The most consecutive retransmissions of data"};
  Param<Duration> keep_alive{this,
                             "keep_alive",
                             defaults_.keep_alive,
                             {0ns, 24h},
                             "The idle time before the first keep-alive probe; 0 for no probes"};
  Param<Duration> keep_alive_interval{this,
                                      "keep_alive_interval",
                                      defaults_.keep_alive_interval,
                                      {1us, 1h},
                                      "The time between keep-alive probes"};
  Param<Count> keep_alive_probes{this,
                                 "keep_alive_probes",
                                 defaults_.keep_alive_probes,
                                 {1, 255},
                                 "Unanswered probes that end a connection"};
  Param<Count> initial_sequence{this,
                                "initial_sequence",
                                std::nullopt,
                                {0, 0xffffffff},
                                "The initial sequence number of every connection; by default "
                                "it depends on the addresses and the time"};

  /// Returns the settings. The caller must still set the MSS.
  [[nodiscard]] TcpSettings settings() const;
  [[nodiscard]] u32 initial_sequence_for(const wire::TcpPath& path, Time now) const;
};

}  // namespace qedsim::transport

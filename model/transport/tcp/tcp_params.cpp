#include "model/transport/tcp/tcp_params.h"

#include "hal/base/random.h"
#include "hal/wire/net/tcp.h"

namespace qedsim::transport {

TcpSettings TcpParams::settings() const {
  TcpSettings settings = defaults_;
  settings.receive_window = *receive_window;
  settings.out_of_order_buffers = *out_of_order_buffers;
  settings.initial_window = *initial_window;
  settings.timestamps = *timestamps;
  settings.ack_delay = *ack_delay;
  settings.initial_rto = *initial_rto;
  settings.min_rto = *min_rto;
  settings.syn_retries = *syn_retries;
  settings.retries = *retries;
  settings.keep_alive = *keep_alive;
  settings.keep_alive_interval = *keep_alive_interval;
  settings.keep_alive_probes = *keep_alive_probes;
  return settings;
}

/// Chooses the initial sequence number as in RFC 6528, but without a secret, so that runs repeat.
u32 TcpParams::initial_sequence_for(const wire::TcpPath& path, Time now) const {
  if (initial_sequence.has_value()) return *initial_sequence;
  u64 hash = 0;
  for (const u8 byte : encode(path)) hash = Random::mix(hash + byte + 1);
  return static_cast<u32>(hash + static_cast<u64>(now / 4us));
}

}  // namespace qedsim::transport

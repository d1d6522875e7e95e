version: 2
description: Two iWARP NICs and a switch; the goodput of large WRITEs and the latency of small SENDs.
nic: {protocol: iwarp}
hosts:
  - {name: a}
  - {name: b}
workloads:
  - {name: bandwidth, kind: verbs, from: a, to: b, op: write, size: 1MiB, count: 16}
  - {name: latency, kind: verbs, from: a, to: b, op: send, size: 8, count: 100, pattern: pingpong, after: bandwidth}
expect:
  - workloads.bandwidth.goodput_gbps > 88
  - totals.retransmits == 0

version: 2
description: An incast's pauses spread upstream, and slow a flow that shares no bottleneck with it.
# pfc-victim-dcqcn is the same with DCQCN on.
nic:
  dcqcn: {enabled: false, variant: connectx}
hosts:
  - {name: src, count: 4}   # These five are on tor0,
  - {name: a}
  - {name: dst}             # and these two on tor1.
  - {name: b}
fabric:
  topology: leaf-spine
  aggs_per_pod: 1
  hosts_per_tor: 5
  link: {rate: 25Gbps}
  uplink: {rate: 200Gbps}   # More than all five senders together.
  switch: {buffer: 4MiB, ecn: {kmin: 100KB, kmax: 400KB, pmax: 0.2, reference_rate: 25Gbps}}
workloads:
  - {name: incast, kind: verbs, from: src, to: dst, size: 256KB, background: true}
  - {name: victim, kind: verbs, from: a, to: b, size: 256KB, count: 32, start: 3ms}
expect:
  # Without the incast, the victim would get 23.1 Gb/s.
  - workloads.victim.goodput_gbps < 12
  - switches.tor0.port4.pfc_pauses > 0
  - totals.drops == 0

version: 2
description: The same as pfc-victim, but DCQCN slows the incast at its sources and spares the victim.
# This differs from pfc-victim only in nic.dcqcn.enabled.
nic:
  dcqcn: {enabled: true, variant: connectx}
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
  - workloads.victim.goodput_gbps > 22
  - switches.tor0.port4.pfc_pauses == 0
  - totals.drops == 0

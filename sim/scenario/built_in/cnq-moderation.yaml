version: 2
description: The same SENDs on two pairs of hosts; coalescing buys fewer interrupts with more latency.
hosts:
  - {name: eager, count: 2, nic: {cnq: {coalescing: 0us}}}
  - {name: calm, count: 2, nic: {cnq: {coalescing: 48us}}}
workloads:
  - {name: eager, kind: verbs, from: eager0, to: eager1, op: send, size: 4KiB, count: 2000, depth: 64,
     completion: interrupt}
  - {name: calm, kind: verbs, from: calm0, to: calm1, op: send, size: 4KiB, count: 2000, depth: 64,
     completion: interrupt}
expect:
  - hosts.eager1.nic0.cnq.interrupts > 150
  - hosts.calm1.nic0.cnq.interrupts < 50
  - workloads.eager.latency_ns.p50 < 30us
  - workloads.calm.latency_ns.p50 > 48us

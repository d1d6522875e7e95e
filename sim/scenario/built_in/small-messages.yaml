version: 2
description: WRITEs of 64 bytes; inline data saves a DMA read, and batched doorbells raise the rate.
hosts:
  - {name: a}
  - {name: b}
workloads:
  # One at a time, for latency.
  - {name: fetched, kind: verbs, from: a, to: b, size: 64, count: 200, depth: 1}
  - {name: inline, kind: verbs, from: a, to: b, size: 64, count: 200, depth: 1, inline: true,
     after: fetched}
  # Deep queues, for the message rate.
  - {name: single, kind: verbs, from: a, to: b, size: 64, count: 4000, depth: 128, qps: 4,
     after: inline}
  - {name: batched, kind: verbs, from: a, to: b, size: 64, count: 4000, depth: 128, qps: 4,
     batch: 16, after: single}
expect:
  - workloads.inline.latency_ns.p50 < workloads.fetched.latency_ns.p50
  # At 64 ns of CPU time for each post and its doorbell, 8 Gb/s is the most that `single` can do.
  - workloads.single.goodput_gbps < 8
  - workloads.batched.goodput_gbps > 12

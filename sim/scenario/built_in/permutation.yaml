version: 2
description: Each host sends to one other over a non-blocking leaf-spine, and ECMP's flows collide.
# With --set fabric.switch.balancing=spray --set nic.recovery=selective all get their link's rate.
hosts:
  - {name: h, count: 16}
fabric:
  topology: leaf-spine
  hosts_per_tor: 4
  aggs_per_pod: 4   # A tor has as many uplinks as hosts, so the fabric is non-blocking.
workloads:
  - {name: load, kind: verbs, from: h, to: h, pairing: permutation, size: 1MB, count: 4}
expect:
  - workloads.load.bytes == 64MB
  - totals.drops == 0

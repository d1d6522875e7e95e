version: 2
description: Two hosts on one switch; WRITEs, READs, and SENDs that complete by interrupt.
nic:
  cnq: {coalescing: 1us}
hosts:
  - {name: a}
  - {name: b}
workloads:
  - {name: write, kind: verbs, from: a, to: b, op: write, size: 64KiB, count: 32}
  - {name: read, kind: verbs, from: a, to: b, op: read, size: 64KiB, count: 32, after: write}
  - {name: send, kind: verbs, from: a, to: b, op: send, size: 64, count: 16, depth: 1,
     completion: interrupt, after: read}
expect:
  - workloads.write.bytes == 2MiB
  - workloads.read.bytes == 2MiB
  - totals.drops == 0

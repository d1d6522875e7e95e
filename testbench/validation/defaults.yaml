version: 2
description: An incast with nothing but DCQCN's defaults. Set the senders, the rate and the size.
nic:
  dcqcn: {enabled: true}
hosts:
  - {name: dst}
  - {name: src, count: 2}
workloads:
  - {name: load, kind: verbs, from: src, to: dst, size: 1MB, count: 16, start: 1ms}

version: 2
description: The incast on which the HPCC ns-3 model's algorithms are compared.
hosts:
  - {name: dst}
  - {name: src, count: 16}
workloads:
  - {name: load, kind: verbs, from: src, to: dst, size: 1MB, count: 16, start: 1ms}

version: 2
description: The late joiner on which the HPCC ns-3 model's algorithms are compared.
hosts:
  - {name: dst}
  - {name: src, count: 2}
workloads:
  - {name: first, kind: verbs, from: src0, to: dst, size: 1MB, count: 100, start: 1ms}
  - {name: late, kind: verbs, from: src1, to: dst, size: 1MB, count: 50, start: 3ms}

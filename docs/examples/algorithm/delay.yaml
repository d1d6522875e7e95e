description: Eight senders into one port, with the algorithm of delay.cpp.
nic:
  congestion: {algorithm: delay}
  delay: {target: 4us}
hosts:
  - {name: dst}
  - {name: src, count: 8}
workloads:
  - {name: load, kind: verbs, from: src, to: dst, size: 1MB, count: 2}
expect:
  - workloads.load.goodput_gbps > 80

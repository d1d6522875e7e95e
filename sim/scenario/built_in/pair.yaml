version: 2
description: 1,000 WRITEs of 1 MB at MTU 1024 through one switch; the speed benchmark.
hosts:
  - {name: a}
  - {name: b}
workloads:
  - {name: load, kind: verbs, from: a, to: b, op: write, size: 1MB, count: 1000, mtu: 1024}
expect:
  - workloads.load.bytes == 1GB
  # The wire allows 1024 bytes of payload in every 1106.
  - workloads.load.goodput_gbps > 89.81
  - workloads.load.goodput_gbps < 92.59

version: 2
description: The same WRITEs over iWARP and over RoCE, each on a link that loses 1% of its frames.
hosts:
  - {name: iwarp_a, nic: {protocol: iwarp}}
  - {name: iwarp_b, nic: {protocol: iwarp}}
  - {name: roce_a}
  - {name: roce_b}
workloads:
  - {name: iwarp, kind: verbs, from: iwarp_a, to: iwarp_b, op: write, size: 256KiB, count: 8, qps: 4}
  - {name: roce, kind: verbs, from: roce_a, to: roce_b, op: write, size: 256KiB, count: 8, qps: 4, ack_timeout: 1ms}
faults:
  - {name: iwarp_loss, link: iwarp_a, direction: tx, action: drop, probability: 0.01}
  - {name: roce_loss, link: roce_a, direction: tx, action: drop, probability: 0.01}
expect:
  - workloads.iwarp.bytes == workloads.roce.bytes
  # TCP retransmits only the lost segment. RoCE uses go-back-N, and resends every later packet too.
  - hosts.iwarp_a.nic0.tcp_offload.retransmits < hosts.roce_a.nic0.requester.retransmits

version: 2
description: One server declines SMC-R and one has none, so both streams stay on TCP.
hosts:
  - {name: client}
  - {name: unwilling, smc: {support: decline}}
  - {name: plain, smc: {support: none}}
workloads:
  - {name: declined, kind: smc, from: client, to: unwilling, bytes: 1MiB, fallback: allow}
  - {name: unaware, kind: smc, from: client, to: plain, bytes: 1MiB, fallback: allow}
expect:
  - workloads.declined.fallback_reason == no_device
  - workloads.declined.bytes == 1MiB
  - workloads.unaware.fallback_reason == peer_no_smc
  - workloads.unaware.bytes == 1MiB

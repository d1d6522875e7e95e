version: 2
description: Four SMC-R streams on four links, whose keys need CONFIRM RKEY's continuation.
hosts:
  - {name: client, nics: 4}
  - {name: server, nics: 4}
workloads:
  - {name: streams, kind: smc, from: client, to: server, connections: 4, bytes: 4MiB}
expect:
  - hosts.client.smc.links == 4
  - workloads.streams.bytes == 16MiB
  - workloads.streams.goodput_gbps > 330Gbps

version: 2
description: An SMC-R stream loses its link, moves to the other, and gets a new one.
hosts:
  - {name: client, nics: 2}
  - {name: server, nics: 2}
workloads:
  - {name: stream, kind: smc, from: client, to: server, bytes: 16MiB, start: 300us}
faults:
  - {name: outage, link: client.nic0, action: down, at: 600us, for: 500us}
expect:
  - workloads.stream.bytes == 16MiB
  - workloads.stream.failovers == 1
  - hosts.client.smc.bytes_rewritten > 0
  - hosts.client.smc.asymmetric_links == 1   # While the port is down.
  - hosts.client.smc.links == 4              # The fourth replaces the asymmetric link.

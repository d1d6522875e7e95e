version: 2
description: A thousand short SMC-R connections share one link group and a few RMBs.
hosts:
  - {name: client, nics: 2}
  - {name: server, nics: 2}
workloads:
  - {name: churn, kind: smc, from: client, to: server, connections: 1000, concurrency: 8,
     bytes: 2KiB, buffer: 16KiB}
expect:
  - hosts.server.smc.connections == 1000
  - hosts.server.smc.link_groups == 1
  - hosts.server.smc.rmbs_made <= 16
  - hosts.server.smc.rmbs_deleted == hosts.server.smc.rmbs_made
  - hosts.client.smc.rmbs_deleted == hosts.client.smc.rmbs_made

version: 2
description: An NFSv3 client writes a file over RPC-over-RDMA, and then reads one.
hosts:
  - {name: client}
  - {name: server}
workloads:
  - {name: write, kind: nfs, from: client, to: server, op: write, bytes: 8MiB, size: 1MiB}
  - {name: read, kind: nfs, from: client, to: server, op: read, bytes: 8MiB, size: 1MiB,
     after: write}
expect:
  - workloads.write.bytes == 8MiB
  - workloads.read.bytes == 8MiB
  - hosts.client.rpc.reconnects == 0

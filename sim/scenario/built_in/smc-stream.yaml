version: 2
description: One SMC-R stream on two links; the idle one is tested.
hosts:
  - {name: client, nics: 2}
  - {name: server, nics: 2, smc: {test_link_after: 500us}}
workloads:
  - {name: stream, kind: smc, from: client, to: server, bytes: 16MiB, buffer: 1MiB}
expect:
  - workloads.stream.bytes == 16MiB
  - workloads.stream.goodput_gbps > 74Gbps   # 80% of what RDMA WRITE reaches.
  - hosts.client.smc.links == 2

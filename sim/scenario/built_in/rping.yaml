version: 2
description: The stock rping, which checks its data, connects by rdma_cm and pings 100 times.
hosts:
  - {name: a}
  - {name: b}
workloads:
  - {name: server, kind: program, host: b, command: [rping, -s, -V, -C, 100, -S, 1024]}
  - {name: client, kind: program, host: a, command: [rping, -c, -V, -C, 100, -S, 1024, -v, -a, "@b@"]}
expect:
  - totals.data_packets >= 600

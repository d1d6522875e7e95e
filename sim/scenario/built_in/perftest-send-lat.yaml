version: 2
description: The stock ib_send_lat, with 1000 round trips of 2 bytes; its report is in client.stdout.
hosts:
  - {name: a}
  - {name: b}
workloads:
  - {name: server, kind: program, host: b, command: [ib_send_lat, -n, 1000]}
  - {name: client, kind: program, host: a, command: [ib_send_lat, -n, 1000, "@b@"]}
expect:
  - totals.data_packets >= 2000

version: 2
description: The stock ib_write_bw, with 1000 WRITEs of 64 KiB; its report is in client.stdout.
hosts:
  - {name: a}
  - {name: b}
workloads:
  - {name: server, kind: program, host: b, command: [ib_write_bw, -n, 1000, --report_gbits]}
  - {name: client, kind: program, host: a, command: [ib_write_bw, -n, 1000, --report_gbits, "@b@"]}
expect:
  - totals.data_packets >= 64000

version: 2
description: Sixteen senders into one port; DCQCN bounds the queue, so that PFC never has to act.
# With --set nic.dcqcn.enabled=false the queue grows until the senders are paused.
# With --series 10us you can plot the queue.
nic:
  dcqcn: {enabled: true, variant: connectx}
hosts:
  - {name: dst}
  - {name: src, count: 16}
fabric:
  switch: {buffer: 32MiB, ecn: {kmin: 400KB, kmax: 1600KB, pmax: 0.2}}
workloads:
  - {name: load, kind: verbs, from: src, to: dst, size: 1MB, count: 3}
expect:
  - workloads.load.bytes == 48MB
  - switches.sw0.port0.peak_queue_bytes < 10MB
  - totals.pfc_pauses == 0
  - totals.drops == 0

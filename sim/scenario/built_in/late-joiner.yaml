version: 2
description: A second flow joins a busy port 1 ms late, and DCQCN shares it without a long queue.
# With --series 50us you can plot both rates. With --set nic.dcqcn.enabled=false the two share the
# port only by being paused, behind megabytes of queue.
nic:
  dcqcn: {enabled: true}
hosts:
  - {name: dst}
  - {name: src, count: 2}
fabric:
  link: {rate: 40Gbps}
workloads:
  - {name: first, kind: verbs, from: src0, to: dst, size: 256KB, background: true}
  - {name: late, kind: verbs, from: src1, to: dst, size: 256KB, count: 80, start: 1ms}
expect:
  # Half of the link is 18.5 Gb/s of payload. With alpha at 1, the first rate cuts go well below.
  - workloads.late.goodput_gbps > 10
  - workloads.late.goodput_gbps < 23
  - hosts.src0.nic0.rate_limiter.cuts > 0
  - switches.sw0.port0.peak_queue_bytes < 500KB
  - totals.pfc_pauses == 0

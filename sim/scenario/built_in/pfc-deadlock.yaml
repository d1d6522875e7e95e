version: 2
description: Five switches in a ring pause one another for ever; the stall report names the cycle.
# Each flow takes two ring links, clockwise. With fabric.switch.watchdog=100us and stop=1s the
# switches break the deadlock by dropping frames, and every byte arrives.
stop: 30ms
hosts:
  - {name: h, count: 5}
fabric:
  links: [[h0, tor0], [h1, tor1], [h2, tor2], [h3, tor3], [h4, tor4],
          [tor0, tor1], [tor1, tor2], [tor2, tor3], [tor3, tor4], [tor4, tor0]]
  switch: {buffer: 256KiB}
workloads:
  - {name: f0, kind: verbs, from: h0, to: h2, size: 16KB, count: 16, start: 100us, ack_timeout: 4ms}
  - {name: f1, kind: verbs, from: h1, to: h3, size: 16KB, count: 16, start: 100us, ack_timeout: 4ms}
  - {name: f2, kind: verbs, from: h2, to: h4, size: 16KB, count: 16, start: 100us, ack_timeout: 4ms}
  - {name: f3, kind: verbs, from: h3, to: h0, size: 16KB, count: 16, start: 100us, ack_timeout: 4ms}
  - {name: f4, kind: verbs, from: h4, to: h1, size: 16KB, count: 16, start: 100us, ack_timeout: 4ms}
expect:
  - workloads.f0.status == timeout
  - workloads.f1.status == timeout
  - workloads.f2.status == timeout
  - workloads.f3.status == timeout
  - workloads.f4.status == timeout
  - stall.cycle_length == 5
  - totals.drops == 0

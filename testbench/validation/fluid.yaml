version: 2
description: The DCQCN paper's defaults at 40 Gb/s, for 400 ms. Set hosts.src.count to the number of flows.
nic:
  dcqcn: {enabled: true, variant: ecore, g: 1/256, alpha_period: 55us, increase_period: 55us,
          byte_counter: 10MB, fast_steps: 5, rate_ai: 40Mbps, rate_hai: 400Mbps,
          min_rate: 100Mbps, cnp_interval: 50us}
hosts:
  - {name: dst}
  - {name: src, count: 2}
  - {name: clock, count: 2}
fabric:
  link: {rate: 40Gbps}
  switch: {buffer: 12MB, ecn: {kmin: 5KB, kmax: 200KB, pmax: 0.01}}
workloads:
  - {name: load, kind: verbs, from: src, to: dst, size: 256KB, background: true}
  - {name: end, kind: verbs, from: clock0, to: clock1, size: 0, start: 400ms}

version: 2
description: The incast reference run of the HPCC ns-3 model, with the vendor's timers.
nic:
  dcqcn: {enabled: true, variant: connectx, g: 1/256, alpha_period: 1us, decrease_period: 4us,
          increase_period: 300us, fast_steps: 1, rate_ai: 20Mbps, rate_hai: 200Mbps,
          min_rate: 1Gbps, cnp_interval: 0}
fabric:
  switch: {buffer: 32MiB, ecn: {kmin: 400KB, kmax: 1600KB, pmax: 0.2}}
hosts:
  - {name: dst}
  - {name: src, count: 16}
workloads:
  - {name: load, kind: verbs, from: src, to: dst, size: 1MB, count: 32, start: 1ms}

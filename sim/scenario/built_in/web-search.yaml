version: 2
description: Web-search flows at half load on a leaf-spine, for comparing congestion control.
# As it stands, it has only PFC.
# This draws slowdown by flow size for four algorithms, and --seeds 5 smooths the tails:
#   qedsim sweep web-search --vary nic.congestion.algorithm=dcqcn,timely,hpcc,dctcp
# The sizes are those that Alizadeh et al. measured for "Data Center TCP (DCTCP)", SIGCOMM 2010.
hosts:
  - {name: h, count: 16}
fabric:
  topology: leaf-spine
  tors_per_pod: 4
  aggs_per_pod: 2
  uplink: {rate: 200Gbps}
workloads:
  - {name: web, kind: flows, sizes: web-search, load: 0.5, duration: 16ms, mtu: 4096}
expect:
  - workloads.web.flows > 800
  - workloads.web.slowdown.min > 1

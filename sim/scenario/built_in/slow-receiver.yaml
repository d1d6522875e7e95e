version: 2
description: Scattered WRITEs into 4 KiB pages; the receiver's translation misses make it pause its link.
# With --set hosts.b.page_size=2MiB the translation cache covers all buffers, and b sends no pause.
hosts:
  - {name: a, page_size: 2MiB}
  - {name: b, page_size: 4KiB, memory_latency: 1us}   # As on a busy remote NUMA node.
workloads:
  # 64 MiB of buffers, of which the translation cache can cover 8 MiB.
  - {name: load, kind: verbs, from: a, to: b, size: 2KiB, depth: 256, qps: 128, count: 256}
expect:
  - hosts.b.nic0.pbl_walker.misses > 16000
  - hosts.b.nic0.tx_mac.pfc_pauses > 0
  - workloads.load.goodput_gbps < 60
  - totals.drops == 0

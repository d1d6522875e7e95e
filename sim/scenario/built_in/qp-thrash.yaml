version: 2
description: Small WRITEs on 128 QPs, then on 768; goodput falls once they outgrow the context cache.
# With --set nic.qp_context.entries=2048 all contexts fit, and the two rates are alike.
nic:
  # The other caches are made large, so that only the context cache misses.
  wqe_fetch: {queues: 1024}
  pbl_walker: {lines: 16384}
hosts:
  - {name: a, page_size: 2MiB}
  - {name: b, page_size: 2MiB}
workloads:
  - {name: few, kind: verbs, from: a, to: b, size: 1KiB, depth: 2, qps: 128, count: 96}
  - {name: many, kind: verbs, from: a, to: b, size: 1KiB, depth: 2, qps: 768, count: 16, after: few}
expect:
  - workloads.few.goodput_gbps > 80
  - workloads.many.goodput_gbps < 55
  - hosts.a.nic0.qp_context.misses > 12000   # At least one for each message of `many`.

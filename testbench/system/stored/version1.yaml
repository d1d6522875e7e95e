version: 1
seed: 1
stop: 60s
nic:
  protocol: iwarp
  ip_version: 4
  pcie:
    gen: 3
    lanes: 16
    max_payload: 256
    max_read_request: 512
    tags: 128
    latency: 200ns
  doorbell:
    latency: 6
    queue: 4096
  dma:
    transfers: 64
  qp_context:
    entries: 320
    ways: 4
  key_table:
    entries: 320
  pbl_walker:
    lines: 256
    misses: 8
    queue: 64
    prefetch: true
  scheduler:
    window: 32KiB
  wqe_fetch:
    queues: 256
    elements: 64
  requester:
    ack_interval: 4
  rate_limiter:
    max_rate: 100Gbps
    catch_up: 375
  dcqcn:
    enabled: false
    variant: ecore
    g: 0.00390625
    min_rate: 1Gbps
    limiters: 64
  tx_mac:
    latency: 30
  rx_mac:
    latency: 30
    buffer: 512KiB
    pfc: true
  parser:
    latency: 6
  cnq:
    coalescing: 48us
  tcp_offload:
    receive_window: 200KiB
    out_of_order_buffers: 1024
    initial_window: 4
    timestamps: true
    ack_delay: 0s
    initial_rto: 3ms
    min_rto: 1ms
    syn_retries: 10
    retries: 15
    keep_alive: 10s
    keep_alive_interval: 1s
    keep_alive_probes: 5
  mpa:
    timeout: 10s
  iwarp:
    mpa_revision: 2
    crc: true
    markers: false
    peer_to_peer: true
    rtr: any
fabric:
  topology: direct
  reroute_after: 1ms
  link:
    rate: 100Gbps
    delay: 1us
    mtu: 1500B
  switch:
    buffer: 32MiB
    pfc: false
    pause_threshold: 0.125
    drop_threshold: 1
    lossless_priorities: 1
    watchdog: 0s
    latency: 0s
    ecn:
      kmin: 5KB
      kmax: 200KB
      pmax: 0.01
hosts:
  - name: a
    nics: 1
    ip: 10.0.0.1
    mac: "02:00:00:00:00:01"
    page_size: 4KiB
    two_level_pbl: false
    memory_latency: 96ns
    cpu:
      post: 64ns
      batched_post: 24ns
      poll: 32ns
      interrupt: 2us
    cm:
      response_timeout: 250ms
      retries: 15
      backlog: 1024
      processing: 1us
      ece:
        vendor_id: 0x1077
        dcqcn: true
        flush: true
        policy: refuse
    tcp:
      receive_window: 256KiB
      out_of_order_buffers: 1024
      initial_window: 10
      timestamps: true
      ack_delay: 40ms
      initial_rto: 1s
      min_rto: 200ms
      syn_retries: 6
      retries: 15
      keep_alive: 0s
      keep_alive_interval: 75s
      keep_alive_probes: 9
      send_buffer: 256KiB
      processing: 500ns
    smc:
      support: full
      test_link_after: 30s
      keep_spare_rmb: 1s
      copy_rate: 200Gbps
  - name: b
    nics: 1
    ip: 10.0.0.2
    mac: "02:00:00:00:00:02"
    page_size: 4KiB
    two_level_pbl: false
    memory_latency: 96ns
    cpu:
      post: 64ns
      batched_post: 24ns
      poll: 32ns
      interrupt: 2us
    cm:
      response_timeout: 250ms
      retries: 15
      backlog: 1024
      processing: 1us
      ece:
        vendor_id: 0x1077
        dcqcn: true
        flush: true
        policy: negotiate
    tcp:
      receive_window: 256KiB
      out_of_order_buffers: 1024
      initial_window: 10
      timestamps: true
      ack_delay: 40ms
      initial_rto: 1s
      min_rto: 200ms
      syn_retries: 6
      retries: 15
      keep_alive: 0s
      keep_alive_interval: 75s
      keep_alive_probes: 9
      send_buffer: 256KiB
      processing: 500ns
    smc:
      support: full
      test_link_after: 30s
      keep_spare_rmb: 1s
      copy_rate: 200Gbps
    nic:
      cnq:
        coalescing: 1us
workloads:
  - name: load
    kind: verbs
    start: 0s
    background: false
    from: a
    to: b
    op: write
    size: 5KB
    count: 3
    depth: 16
    qps: 1
    batch: 1
    priority: 0
    mtu: 1KiB
    inline: false
    dpm: false
    srq: false
    offset: 0
    start_psn: 0
    transport: rc
    pattern: stream
    connect: static
    completion: poll
    ack_timeout: 4ms
    retry_count: 7

// Twin of nic::Cnq, which turns completions into interrupts. When an armed CQ fires, it is disarmed
// and an entry is added to its completion notification queue (CNQ). After the coalescing delay, the
// CNQ's producer index is written to its status block. The CNQ's interrupt vector then fires, and
// stays masked until the host acknowledges it. Entries for a full CNQ are held back, not lost. A
// "notice" is one output: an entry, a status block, an interrupt or the result of a resize.
//
// The block performs one operation per cycle. In order of priority, these are a notice, a setup, a
// host write and a CQ event. The latency is 1 from an input to the notice that it causes, and 0
// from a close to its entry count. A notice that is not accepted may be replaced by another.
module qed_cnq #(
  parameter int unsigned Cqs                  = 64,  // the NIC uses the maximum, 65536
  parameter int unsigned Cnqs                 = 4,   // the NIC uses the maximum, 128
  parameter int unsigned CoalescingCycles     = 18000,
  parameter int unsigned CyclesPerMicrosecond = 375
) (
  input  logic        clk_i,
  input  logic        rst_ni,  // asynchronous, active low
  input  logic [63:0] now_i,
  output logic        idle_o,
  output logic [63:0] deadline_o,

  input  logic        cq_event_valid_i,
  output logic        cq_event_ready_o,
  input  logic [1:0]  cq_event_kind_i,
  input  logic [15:0] cq_event_cq_i,
  input  logic        cq_event_solicited_i,
  input  logic [31:0] cq_event_consumed_i,
  input  logic [7:0]  cq_event_cnq_i,
  input  logic [15:0] cq_event_timeout_us_i,
  input  logic [63:0] cq_event_handle_i,

  input  logic        setup_valid_i,
  output logic        setup_ready_o,
  input  logic [7:0]  setup_cnq_i,
  input  logic [15:0] setup_entries_i,
  input  logic        setup_is_resize_i,

  input  logic        host_write_valid_i,
  output logic        host_write_ready_o,
  input  logic        host_write_kind_i,  // 0: a consumer index; 1: an acknowledgement
  input  logic [7:0]  host_write_cnq_i,
  input  logic [15:0] host_write_consumer_i,
  input  logic [23:0] host_write_updates_seen_i,
  input  logic        host_write_record_seen_i,
  input  logic [1:0]  host_write_control_i,

  output logic        notice_valid_o,
  input  logic        notice_ready_i,
  output logic [1:0]  notice_kind_o,
  output logic [6:0]  notice_cnq_o,
  output logic [15:0] notice_index_o,
  output logic [63:0] notice_value_o,

  output logic        closed_valid_o,
  input  logic        closed_ready_i,
  output logic [15:0] closed_entries_o,

  output logic        count_arms_o,
  output logic        count_entries_o,
  output logic        count_held_back_o,
  output logic        count_status_blocks_o,
  output logic        count_interrupts_o
);
  localparam int unsigned CqWidth = Cqs > 1 ? $clog2(Cqs) : 1;
  localparam int unsigned CnqWidth = Cnqs > 1 ? $clog2(Cnqs) : 1;
  localparam logic [63:0] Never = {64{1'b1}};
  localparam logic [1:0] VectorEnable = 2'd0;
  localparam logic [1:0] VectorDisable = 2'd1;

  typedef enum logic [2:0] {Idle, Notice, Setup, HostWrite, CqEvent} state_e;
  typedef enum logic [1:0] {Open, Close, Completed, Arm} event_e;
  typedef enum logic [1:0] {Entry, StatusBlock, Interrupt, Resized} notice_e;

  typedef struct packed {
    logic                armed;
    logic                armed_for_any;  // if 0, only a solicited completion fires the CQ
    logic [CnqWidth-1:0] cnq;
    logic [15:0]         timeout_us;
    logic [15:0]         entries;
    logic [31:0]         held;  // CNQ entries that are still to be written for this CQ
    logic [31:0]         produced;
    logic [31:0]         last_solicited;  // `produced` after the last solicited completion
    logic [63:0]         handle;
  } cq_t;

  typedef struct packed {
    logic [15:0]        size;
    logic [15:0]        wanted_size;  // the size of a pending resize, or 0
    logic [15:0]        slot;
    logic [15:0]        producer;
    logic [15:0]        consumer;
    logic [23:0]        updates;
    logic [23:0]        updates_seen;
    logic               vector_enabled;
    logic               status_pending;
    logic [63:0]        status_due;
    logic               owes;  // the list of CQs with held entries is not empty
    logic [CqWidth-1:0] first_owed;
  } queue_t;

  cq_t    cq, cq_d, owed_cq;
  queue_t queue, queue_d, due_queue;

  // A record reads as zeros until its bit in open_q or written_q is set, so the memories need no
  // reset.
  logic [Cqs-1:0]              open_q;
  logic [$bits(cq)-1:0]        cqs_q   [Cqs];
  logic [Cnqs-1:0]             written_q;
  logic [$bits(queue)-1:0]     queues_q[Cnqs];
  logic [63:0]                 due_q   [Cnqs];  // the first cycle in which each CNQ has a notice
  logic [7:0]                  known_q;  // one more than the highest CNQ that has been set up

  // Select the lowest-numbered CNQ that has a notice due.
  logic [CnqWidth-1:0] due_cnq;
  notice_e             notice;

  always_comb begin
    notice_valid_o = 1'b0;
    due_cnq        = '0;
    deadline_o     = Never;
    for (int i = Cnqs - 1; i >= 0; i--) begin
      if (written_q[i] && due_q[i] <= now_i) begin
        notice_valid_o = 1'b1;
        due_cnq        = CnqWidth'(i);
      end
      if (written_q[i] && due_q[i] < deadline_o) deadline_o = due_q[i];
    end
  end

  assign due_queue = queues_q[due_cnq];
  assign owed_cq   = cqs_q[due_queue.first_owed];

  always_comb begin
    notice_index_o = '0;
    notice_value_o = '0;
    if (due_queue.wanted_size != '0) begin
      notice         = Resized;
      notice_index_o = 16'(due_queue.producer == due_queue.consumer);
    end else if (due_queue.vector_enabled && due_queue.updates != due_queue.updates_seen) begin
      notice = Interrupt;
    end else if (due_queue.status_pending && due_queue.status_due <= now_i) begin
      notice         = StatusBlock;
      notice_index_o = due_queue.producer;
      notice_value_o = {40'd0, due_queue.updates + 24'd1};
    end else begin
      notice         = Entry;
      notice_index_o = due_queue.slot;
      notice_value_o = owed_cq.handle;
    end
  end

  assign notice_kind_o = notice;
  assign notice_cnq_o  = 7'(due_cnq);

  // Select this cycle's operation, and the CQ and the CNQ that it applies to.
  state_e              state;
  logic [CqWidth-1:0]  cq_index;
  logic [CnqWidth-1:0] cnq_index;
  logic                cq_exists, cq_is_open, writes_queue, gives_entry;

  assign setup_ready_o      = !(notice_valid_o && notice_ready_i);
  assign host_write_ready_o = setup_ready_o && !setup_valid_i;
  assign cq_event_ready_o   = host_write_ready_o && !host_write_valid_i && closed_ready_i;
  assign closed_valid_o     = host_write_ready_o && !host_write_valid_i && cq_event_valid_i &&
                              cq_event_kind_i == Close;
  assign closed_entries_o   = cq.entries;

  assign gives_entry = !setup_ready_o && notice == Entry;
  assign cq_exists   = 32'(cq_event_cq_i) < Cqs;
  assign cq_index    = gives_entry ? due_queue.first_owed : cq_event_cq_i[CqWidth-1:0];
  assign cq_is_open  = gives_entry || (cq_exists && open_q[cq_index]);
  assign cq          = cq_is_open ? cqs_q[cq_index] : '0;
  assign queue       = written_q[cnq_index] ? queues_q[cnq_index] : '0;

  always_comb begin
    state        = Idle;
    cnq_index    = cq.cnq;
    writes_queue = 1'b0;
    if (!setup_ready_o) begin
      state        = Notice;
      cnq_index    = due_cnq;
      writes_queue = 1'b1;
    end else if (setup_valid_i) begin
      state        = Setup;
      cnq_index    = setup_cnq_i[CnqWidth-1:0];
      writes_queue = 32'(setup_cnq_i) < Cnqs;
    end else if (host_write_valid_i) begin
      state        = HostWrite;
      cnq_index    = host_write_cnq_i[CnqWidth-1:0];
      writes_queue = host_write_cnq_i < known_q;
    end else if (cq_event_valid_i && closed_ready_i) begin
      state        = CqEvent;
      writes_queue = cq_is_open;
    end
  end

  // Compute the CQ's next state.
  logic        fires, ends_life;
  logic [31:0] unseen, since_wanted;

  assign unseen    = cq.produced - cq_event_consumed_i;
  assign ends_life = state == CqEvent && (cq_event_kind_i == Open || cq_event_kind_i == Close);

  always_comb begin
    cq_d         = cq;
    fires        = 1'b0;
    since_wanted = '0;
    if (gives_entry) begin
      cq_d.held    = cq.held - 32'd1;
      cq_d.entries = cq.entries + 16'd1;
    end else if (ends_life) begin
      cq_d            = '0;
      cq_d.cnq        = cq_event_cnq_i[CnqWidth-1:0];
      cq_d.timeout_us = cq_event_timeout_us_i;
      cq_d.handle     = cq_event_handle_i;
    end else if (state == CqEvent && cq_event_kind_i == Completed) begin
      cq_d.produced = cq.produced + 32'd1;
      if (cq_event_solicited_i) cq_d.last_solicited = cq.produced + 32'd1;
      fires = cq.armed && (cq.armed_for_any || cq_event_solicited_i);
    end else if (count_arms_o) begin
      cq_d.armed         = 1'b1;
      cq_d.armed_for_any = cq.armed_for_any || !cq_event_solicited_i;
      // A CQE write and the arm doorbell may cross on the bus. The host will not poll again, so a
      // CQE that it has not consumed fires the CQ at once.
      if (!cq_d.armed_for_any) since_wanted = cq.produced - cq.last_solicited;
      fires = !unseen[31] && since_wanted < unseen;
    end
    if (fires) begin
      cq_d.armed         = 1'b0;
      cq_d.armed_for_any = 1'b0;
      cq_d.held          = cq.held + 32'd1;
    end
  end

  // The CQs with held entries are served round-robin.
  logic               owes_nothing;
  logic [CqWidth-1:0] first_owed;

  qed_cnq_lists #(.Cqs(Cqs), .CqWidth(CqWidth)) i_owed (
    .clk_i, .is_empty_i(!queue.owes), .head_i(queue.first_owed), .cq_i(cq_index),
    .append_i(fires && cq.held == '0),
    .remove_i(gives_entry ? cq.held == 32'd1 : ends_life && cq.held != '0),
    .rotate_i(gives_entry), .is_empty_o(owes_nothing), .head_o(first_owed)
  );

  // Compute the CNQ's next state.
  logic [15:0] in_ring, in_ring_d;
  logic [63:0] entry_due, due_d;

  assign in_ring   = queue.producer - queue.consumer;
  assign entry_due = now_i + (cq.timeout_us != '0 ? 64'(cq.timeout_us) * 64'(CyclesPerMicrosecond)
                                                  : 64'(CoalescingCycles));

  always_comb begin
    queue_d = queue;
    if (gives_entry) begin
      queue_d.slot           = queue.slot + 16'd1 == queue.size ? 16'd0 : queue.slot + 16'd1;
      queue_d.producer       = queue.producer + 16'd1;
      queue_d.status_pending = 1'b1;
      if (!queue.status_pending || entry_due < queue.status_due) queue_d.status_due = entry_due;
    end else if (count_status_blocks_o) begin
      queue_d.status_pending = 1'b0;
      queue_d.updates        = queue.updates + 24'd1;
    end else if (count_interrupts_o) begin
      queue_d.vector_enabled = 1'b0;
    end else if (state == Notice) begin
      queue_d.wanted_size = '0;
      if (in_ring == '0) begin
        queue_d.size = queue.wanted_size;
        queue_d.slot = '0;
      end
    end else if (state == Setup && setup_is_resize_i) begin
      queue_d.wanted_size = setup_entries_i;
    end else if (state == Setup) begin
      queue_d      = '0;
      queue_d.size = setup_entries_i;
    end else if (state == HostWrite && host_write_kind_i) begin
      if (host_write_record_seen_i) queue_d.updates_seen = host_write_updates_seen_i;
      if (host_write_control_i == VectorEnable) queue_d.vector_enabled = 1'b1;
      if (host_write_control_i == VectorDisable) queue_d.vector_enabled = 1'b0;
    end else if (state == HostWrite && host_write_consumer_i - queue.consumer <= in_ring) begin
      // A consumer index beyond the producer index is ignored.
      queue_d.consumer = host_write_consumer_i;
    end
    queue_d.owes       = !owes_nothing;
    queue_d.first_owed = first_owed;

    in_ring_d = queue_d.producer - queue_d.consumer;
    due_d     = queue_d.status_pending ? queue_d.status_due : Never;
    if (queue_d.wanted_size != '0 || (queue_d.owes && in_ring_d < queue_d.size) ||
        (queue_d.vector_enabled && queue_d.updates != queue_d.updates_seen)) begin
      due_d = '0;
    end
  end

  assign count_arms_o          = state == CqEvent && cq_event_kind_i == Arm && cq_is_open;
  assign count_entries_o       = gives_entry;
  assign count_held_back_o     = fires && in_ring >= queue.size;
  assign count_status_blocks_o = state == Notice && notice == StatusBlock;
  assign count_interrupts_o    = state == Notice && notice == Interrupt;
  assign idle_o                = state == Idle;

  always_ff @(posedge clk_i) begin
    if (gives_entry || (state == CqEvent && cq_exists)) cqs_q[cq_index] <= cq_d;
    if (writes_queue) begin
      queues_q[cnq_index] <= queue_d;
      due_q[cnq_index]    <= due_d;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      open_q    <= Cqs'(0);
      written_q <= '0;
      known_q   <= '0;
    end else begin
      if (ends_life && cq_exists) begin
        open_q[cq_index] <= cq_event_kind_i == Open && cq_event_cnq_i < known_q;
      end
      if (writes_queue) written_q[cnq_index] <= 1'b1;
      if (writes_queue && state == Setup && setup_cnq_i >= known_q) known_q <= setup_cnq_i + 8'd1;
    end
  end

`ifndef SYNTHESIS
  qed_offer_check #(.Width(2 + 16 + 32)) i_cq_event_check (
    .clk_i, .rst_ni, .valid_i(cq_event_valid_i), .ready_i(cq_event_ready_o),
    .data_i({cq_event_kind_i, cq_event_cq_i, cq_event_consumed_i})
  );
  qed_offer_check #(.Width(8 + 16)) i_setup_check (
    .clk_i, .rst_ni, .valid_i(setup_valid_i), .ready_i(setup_ready_o),
    .data_i({setup_cnq_i, setup_entries_i})
  );
  qed_offer_check #(.Width(1 + 8 + 16)) i_host_write_check (
    .clk_i, .rst_ni, .valid_i(host_write_valid_i), .ready_i(host_write_ready_o),
    .data_i({host_write_kind_i, host_write_cnq_i, host_write_consumer_i})
  );

  always @(posedge clk_i) begin
    assert (!gives_entry || (owed_cq == cq && cq.held != '0 && due_queue == queue && queue.owes))
    else $error("an entry is given to a CQ that is owed none");
  end
`endif
endmodule

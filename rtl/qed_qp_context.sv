// Twin of nic::QpContext: the directory of a set-associative cache of connection contexts. The
// contexts themselves are in an SRAM outside this module. Replacement is LRU among the ways that no
// client holds.
//
// In each cycle the block accepts one acquire, one fill, and one release from each client, and
// gives each client one grant. The latency is 0 from an acquire to its swap, from a hit to its
// grant if no earlier acquire is waiting, and from a fill to its grant. A grant is held until it is
// accepted. A swap that is not accepted may be replaced by another.
module qed_qp_context #(
  parameter int unsigned Entries = 320,
  parameter int unsigned Ways    = 4,
  parameter int unsigned Pending = 16  // acquires of one client that may await their grant
) (
  input  logic        clk_i,
  input  logic        rst_ni,  // asynchronous, active low
  /* verilator lint_off UNUSEDSIGNAL */
  input  logic [63:0] now_i,   // this block has no timer
  /* verilator lint_on UNUSEDSIGNAL */
  output logic        idle_o,
  output logic [63:0] deadline_o,

  input  logic        responder_acquire_valid_i,
  output logic        responder_acquire_ready_o,
  input  logic [15:0] responder_acquire_icid_i,

  output logic        responder_grant_valid_o,
  input  logic        responder_grant_ready_i,
  output logic [15:0] responder_grant_slot_o,

  input  logic        responder_release_valid_i,
  output logic        responder_release_ready_o,
  input  logic [15:0] responder_release_slot_i,
  input  logic        responder_release_dirty_i,

  input  logic        requester_acquire_valid_i,
  output logic        requester_acquire_ready_o,
  input  logic [15:0] requester_acquire_icid_i,

  output logic        requester_grant_valid_o,
  input  logic        requester_grant_ready_i,
  output logic [15:0] requester_grant_slot_o,

  input  logic        requester_release_valid_i,
  output logic        requester_release_ready_o,
  input  logic [15:0] requester_release_slot_i,
  input  logic        requester_release_dirty_i,

  output logic        swap_valid_o,
  input  logic        swap_ready_i,
  output logic [15:0] swap_slot_o,
  output logic [15:0] swap_icid_o,
  output logic        swap_write_back_o,
  output logic [15:0] swap_evicted_o,

  input  logic        filled_valid_i,
  output logic        filled_ready_o,
  input  logic [15:0] filled_slot_i,

  output logic        count_hits_o,
  output logic        count_misses_o,
  output logic        count_write_backs_o
);
  localparam int unsigned Sets = (Entries + Ways - 1) / Ways;
  localparam int unsigned SlotWidth = Entries > 1 ? $clog2(Entries) : 1;
  localparam int unsigned UseWidth = 48;  // wraps after eight days at one acquire per cycle

  // The outcome of this cycle's acquire.
  typedef enum logic [1:0] {Idle, Hit, Miss, AllWaysHeld} state_e;

  // The directory. Only `valid_q` is reset; the rest of an entry is written when it becomes valid.
  logic [Entries-1:0]  valid_q;
  logic [15:0]         icid_q    [Entries];
  logic [UseWidth-1:0] last_use_q[Entries];
  logic [7:0]          holders_q [Entries];
  logic                dirty_q   [Entries];
  logic                filling_q [Entries];
  logic [UseWidth-1:0] uses_q;

  // These vectors have one bit per client: bit 0 is the responder, and bit 1 the requester.
  logic [1:0]           releases, dirties, queue_full, grant_valid, grant_ready;
  logic [SlotWidth-1:0] released0, released1, filled;

  assign releases    = {requester_release_valid_i, responder_release_valid_i};
  assign dirties     = releases & {requester_release_dirty_i, responder_release_dirty_i};
  assign grant_ready = {requester_grant_ready_i, responder_grant_ready_i};
  assign released0   = responder_release_slot_i[SlotWidth-1:0];
  assign released1   = requester_release_slot_i[SlotWidth-1:0];
  assign filled      = filled_slot_i[SlotWidth-1:0];

  // A client that is waiting for a free way keeps its priority. Otherwise the other client's hits
  // could occupy the only way for ever.
  logic        favoured_q, favoured_d, client;
  logic [1:0]  asking;
  logic [15:0] icid;
  logic [31:0] set_index;

  assign asking = {requester_acquire_valid_i, responder_acquire_valid_i} & ~queue_full;
  assign client = asking[favoured_q] ? favoured_q : !favoured_q;
  assign icid   = client ? requester_acquire_icid_i : responder_acquire_icid_i;
  // Traffic in one direction uses only odd or only even icids, and must still reach every set.
  assign set_index = (32'(icid[15:1]) + (icid[0] ? Sets / 2 : 0)) % Sets;

  // The search sees this cycle's releases. Way w of a set is slot set + w * Sets.
  state_e               state;
  logic [SlotWidth-1:0] slot, way_slot;
  logic [7:0]           holders, way_holders;
  logic [UseWidth-1:0]  oldest_use, way_use;
  logic                 way_exists;

  always_comb begin
    state      = asking != '0 ? AllWaysHeld : Idle;
    slot       = '0;
    holders    = '0;
    oldest_use = {UseWidth{1'b1}};
    for (int unsigned way = 0; way < Ways; way++) begin
      way_exists  = set_index + way * Sets < Entries;
      way_slot    = way_exists ? SlotWidth'(set_index + way * Sets) : '0;
      way_use     = valid_q[way_slot] ? last_use_q[way_slot] : '0;
      way_holders = !valid_q[way_slot] ? '0 : holders_q[way_slot]
                    - 8'(releases[0] && released0 == way_slot)
                    - 8'(releases[1] && released1 == way_slot);
      if (way_exists && (state == AllWaysHeld || state == Miss)) begin
        if (valid_q[way_slot] && icid_q[way_slot] == icid) begin
          state   = Hit;
          slot    = way_slot;
          holders = way_holders;
        end else if (way_holders == '0 && way_use < oldest_use) begin
          state      = Miss;
          slot       = way_slot;
          oldest_use = way_use;
        end
      end
    end
  end

  logic swaps, accepts;

  assign swaps      = swap_valid_o && swap_ready_i;
  assign accepts    = state == Hit || swaps;
  assign favoured_d = state == Idle ? favoured_q : client ^ accepts;

  assign swap_valid_o      = state == Miss;
  assign swap_slot_o       = 16'(slot);
  assign swap_icid_o       = icid;
  assign swap_write_back_o = valid_q[slot] && (dirty_q[slot] || (dirties[0] && released0 == slot) ||
                                                                (dirties[1] && released1 == slot));
  assign swap_evicted_o    = swap_write_back_o ? icid_q[slot] : '0;

  // Each client's slots are queued in order, and each is granted once it has been filled.
  logic [2*SlotWidth-1:0] granted;

  for (genvar c = 0; c < 2; c++) begin : gen_client
    logic                 waiting, is_new, filling;
    logic [SlotWidth-1:0] front;

    /* verilator lint_off PINCONNECTEMPTY */
    qed_fifo #(.Width(SlotWidth), .Depth(Pending)) i_pending (
      .clk_i, .rst_ni,
      .push_i(accepts && client == 1'(c)), .data_i(slot), .full_o(queue_full[c]), .tail_o(),
      .valid_o(waiting), .pop_i(grant_valid[c] && grant_ready[c]), .data_o(front),
      .empty_o(is_new), .head_o()
    );
    /* verilator lint_on PINCONNECTEMPTY */

    assign filling = (is_new && state == Miss) ||
                     (filling_q[front] && !(filled_valid_i && filled == front));
    assign grant_valid[c] = waiting && !filling;
    assign granted[c*SlotWidth+:SlotWidth] = front;
  end

  assign responder_acquire_ready_o = accepts && !client;
  assign requester_acquire_ready_o = accepts && client;
  assign responder_grant_valid_o   = grant_valid[0];
  assign requester_grant_valid_o   = grant_valid[1];
  assign responder_grant_slot_o    = 16'(granted[0+:SlotWidth]);
  assign requester_grant_slot_o    = 16'(granted[SlotWidth+:SlotWidth]);
  assign responder_release_ready_o = 1'b1;
  assign requester_release_ready_o = 1'b1;
  assign filled_ready_o            = 1'b1;

  assign count_hits_o        = state == Hit;
  assign count_misses_o      = swaps;
  assign count_write_backs_o = swaps && swap_write_back_o;
  assign deadline_o          = {64{1'b1}};
  assign idle_o = !accepts && releases == '0 && !filled_valid_i &&
                  (grant_valid & grant_ready) == '0 && favoured_d == favoured_q;

  // If two writes go to the same entry, the later one wins, so its value must include the earlier.
  always_ff @(posedge clk_i) begin
    if (releases[0]) holders_q[released0] <= holders_q[released0] - 8'd1;
    if (releases[1]) begin
      holders_q[released1] <= holders_q[released1] - 8'd1
                              - 8'(releases[0] && released0 == released1);
    end
    if (dirties[0]) dirty_q[released0] <= 1'b1;
    if (dirties[1]) dirty_q[released1] <= 1'b1;
    if (filled_valid_i) filling_q[filled] <= 1'b0;
    if (accepts) begin
      holders_q[slot]  <= holders + 8'd1;
      last_use_q[slot] <= uses_q + 1'b1;
    end
    if (swaps) begin
      icid_q[slot]    <= icid;
      dirty_q[slot]   <= 1'b0;
      filling_q[slot] <= 1'b1;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_q    <= Entries'(0);
      uses_q     <= '0;
      favoured_q <= 1'b0;
    end else begin
      if (swaps) valid_q[slot] <= 1'b1;
      if (accepts) uses_q <= uses_q + 1'b1;
      favoured_q <= favoured_d;
    end
  end

`ifndef SYNTHESIS
  qed_offer_check #(.Width(16)) i_responder_check (
    .clk_i, .rst_ni, .valid_i(responder_acquire_valid_i), .ready_i(responder_acquire_ready_o),
    .data_i(responder_acquire_icid_i)
  );
  qed_offer_check #(.Width(16)) i_requester_check (
    .clk_i, .rst_ni, .valid_i(requester_acquire_valid_i), .ready_i(requester_acquire_ready_o),
    .data_i(requester_acquire_icid_i)
  );

  always @(posedge clk_i) begin
    assert (!releases[0] || (32'(responder_release_slot_i) < Entries && holders_q[released0] != '0))
    else $error("the responder releases a slot that nobody holds");
    assert (!releases[1] || (32'(requester_release_slot_i) < Entries && holders_q[released1] != '0))
    else $error("the requester releases a slot that nobody holds");
    assert (!filled_valid_i || (32'(filled_slot_i) < Entries && filling_q[filled]))
    else $error("a slot is filled that was not being swapped");
  end
`endif
endmodule

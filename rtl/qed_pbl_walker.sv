// Twin of nic::PblWalker. Translates a walk, which is a byte range of a memory region, into pieces:
// one bus address and length per page, in order. Page list entries are read and cached in lines of
// 8.
//
// In each cycle the block accepts one line, looks up one piece and outputs one piece. Lookups
// continue past a miss, and sequential access prefetches the next line. A walk is accepted in the
// cycle of its last lookup. The latency is 0 from a hit to its piece, if no earlier piece is
// waiting, and from a miss to its table read. A piece is held until it is accepted. A table read
// that is not accepted may be replaced by another, or dropped if it is a prefetch.
module qed_pbl_walker #(
  parameter int unsigned Lines    = 256,  // cache lines, direct-mapped; a power of two
  parameter int unsigned Misses   = 8,    // outstanding misses; at most 64
  parameter int unsigned Queue    = 64,   // pieces that may wait behind a miss
  parameter int unsigned Prefetch = 1
) (
  input  logic         clk_i,
  input  logic         rst_ni,  // asynchronous, active low
  /* verilator lint_off UNUSEDSIGNAL */
  input  logic [63:0]  now_i,   // this block has no timer
  /* verilator lint_on UNUSEDSIGNAL */
  output logic         idle_o,
  output logic [63:0]  deadline_o,

  input  logic         walk_valid_i,
  output logic         walk_ready_o,
  input  logic [63:0]  walk_pbl_address_i,
  input  logic [63:0]  walk_origin_i,
  input  logic [31:0]  walk_stamp_i,
  input  logic [31:0]  walk_last_page_i,
  input  logic [1:0]   walk_levels_i,
  input  logic [5:0]   walk_page_shift_i,
  input  logic [5:0]   walk_table_shift_i,
  input  logic         walk_zero_based_i,
  input  logic [63:0]  walk_address_i,
  input  logic [31:0]  walk_length_i,
  input  logic [31:0]  walk_tag_i,

  output logic         piece_valid_o,
  input  logic         piece_ready_i,
  output logic [63:0]  piece_bus_address_o,
  output logic [31:0]  piece_length_o,
  output logic [31:0]  piece_tag_o,
  output logic         piece_last_o,
  output logic         piece_fault_o,

  output logic         table_read_valid_o,
  input  logic         table_read_ready_i,
  output logic [63:0]  table_read_address_o,
  output logic [3:0]   table_read_entries_o,
  output logic [5:0]   table_read_miss_o,

  input  logic         table_line_valid_i,
  output logic         table_line_ready_o,
  input  logic [511:0] table_line_entries_i,
  input  logic [5:0]   table_line_miss_i,
  input  logic         table_line_ok_i,

  output logic         count_hits_o,
  output logic         count_misses_o,
  output logic         count_prefetches_o,
  output logic         count_root_reads_o,
  output logic         count_faults_o
);
  localparam int unsigned LineWidth = Lines > 1 ? $clog2(Lines) : 1;
  localparam int unsigned MissWidth = Misses > 1 ? $clog2(Misses) : 1;
  localparam int unsigned IdWidth = 32 + 29;  // a line's id: its region's stamp, and its number
  localparam logic [63:0] LineBytes = 64;

  // The result of this cycle's lookup, and the users of the read port in order of priority.
  typedef enum logic [2:0] {Idle, Untranslated, OutOfRange, Hit, OnItsWay, Miss} state_e;
  typedef enum logic [2:0] {NoRead, Leaf, AheadOfLine, Demand, AheadOfHit} read_e;

  // Regions have consecutive stamps and all start at line 0, so an odd factor spreads them over the
  // cache.
  function automatic logic [LineWidth-1:0] index_of(input logic [IdWidth-1:0] id);
    index_of = LineWidth'((32'(id[28:0]) + id[60:29] * 32'd157) & (Lines - 1));
  endfunction

  // The last line is cut at the end of the table, because the device may not read beyond it.
  function automatic logic [3:0] entries_in(input logic [28:0] number, input logic [31:0] last);
    entries_in = number == last[31:3] ? 4'(last[2:0]) + 4'd1 : 4'd8;
  endfunction

  logic [Lines-1:0]   cached_q;
  logic [IdWidth-1:0] cache_id_q     [Lines];
  logic [63:0]        cache_address_q[Lines];  // the line's address in the PBL
  logic [511:0]       cache_pages_q  [Lines];

  logic [Misses-1:0]  busy_q;
  logic               miss_at_root_q[Misses];
  logic [IdWidth-1:0] miss_id_q     [Misses];
  logic [63:0]        miss_address_q[Misses];  // an offset in the leaf until the root entry arrives
  logic [3:0]         miss_entries_q[Misses];
  logic [3:0]         miss_ahead_q  [Misses];  // entries to prefetch once this line arrives

  // Handle the line that arrives from memory. A root entry leads to a read of the leaf, under the
  // same miss. Any other response completes the miss.
  logic [MissWidth-1:0] line_miss;
  logic [IdWidth-1:0]   line_id;
  logic [LineWidth-1:0] line_index;
  logic                 descends, resolves, fills;
  logic [Misses-1:0]    busy;

  assign line_miss = table_line_miss_i[MissWidth-1:0];
  assign line_id   = miss_id_q[line_miss];
  assign descends  = table_line_valid_i && table_line_ok_i && miss_at_root_q[line_miss];
  assign resolves  = table_line_valid_i && !descends;
  assign fills     = resolves && table_line_ok_i;
  assign busy      = busy_q & ~(Misses'(resolves) << line_miss);

  // A function call in the index on the left of `<=` would crash Verilator 5.030 and 5.032.
  assign line_index = index_of(line_id);

  // Compute the next piece of the walk.
  logic [31:0]        walked_q, left, length;
  logic [63:0]        page_mask, position, page, offset, table_mask, line_offset;
  logic               ends_page, is_stream, has_next_line;
  logic [IdWidth-1:0] id;
  logic [3:0]         entries_ahead;

  always_comb begin
    page_mask = ~({64{1'b1}} << walk_page_shift_i);
    position  = walk_address_i + 64'(walked_q);
    position  = walk_zero_based_i ? position + walk_origin_i
                                  : position - (walk_origin_i & ~page_mask);
    page      = position >> walk_page_shift_i;
    offset    = position & page_mask;
    left      = walk_length_i - walked_q;
    ends_page = walk_levels_i != 2'd0 && page_mask - offset < 64'(left);
    length    = ends_page ? 32'(page_mask - offset) + 32'd1 : left;
    id        = {walk_stamp_i, page[31:3]};

    // A piece that reaches the end of a line's second page counts as sequential access. A prefetch
    // never crosses into another table.
    is_stream     = Prefetch != 0 && page[2:0] == 3'd1 && ends_page;
    table_mask    = ~({64{1'b1}} << walk_table_shift_i);
    line_offset   = 64'(page[31:3]) * LineBytes;
    has_next_line = page[31:3] != walk_last_page_i[31:3] &&
                    !(walk_levels_i == 2'd2 && ((line_offset + LineBytes) & table_mask) == '0);
    entries_ahead = is_stream && has_next_line ? entries_in(page[31:3] + 29'd1, walk_last_page_i) : '0;
  end

  // Three lines are searched for at once: the lookup's line, the line after it, and the line after
  // the one that has just arrived. The search covers the cache and the outstanding misses,
  // including the effect of this cycle's arriving line.
  logic [3*IdWidth-1:0] sought;
  logic [2:0]           is_cached;
  logic [3*Misses-1:0]  is_awaited_by;

  assign sought = {line_id + 1'b1, id + 1'b1, id};

  for (genvar s = 0; s < 3; s++) begin : gen_search
    logic [IdWidth-1:0]   wanted;
    logic [LineWidth-1:0] index;

    assign wanted       = sought[s*IdWidth+:IdWidth];
    assign index        = index_of(wanted);
    assign is_cached[s] = fills && line_index == index
                          ? line_id == wanted : cached_q[index] && cache_id_q[index] == wanted;
    for (genvar m = 0; m < Misses; m++) begin : gen_miss
      assign is_awaited_by[s*Misses+m] = busy[m] && miss_id_q[m] == wanted;
    end
  end

  logic [MissWidth-1:0] free_miss, joined_miss;
  logic                 has_free_miss, ahead_of_line, ahead_of_hit;

  always_comb begin
    free_miss = '0;
    for (int m = Misses - 1; m >= 0; m--) if (!busy[m]) free_miss = MissWidth'(m);
    joined_miss = free_miss;
    for (int m = 0; m < Misses; m++) if (is_awaited_by[m]) joined_miss = MissWidth'(m);
  end

  assign has_free_miss = busy != {Misses{1'b1}};
  assign ahead_of_line = fills && miss_ahead_q[line_miss] != '0 && has_free_miss &&
                         !is_cached[2] && is_awaited_by[2*Misses+:Misses] == '0;
  assign ahead_of_hit  = entries_ahead != '0 && has_free_miss &&
                         !is_cached[1] && is_awaited_by[Misses+:Misses] == '0;

  // Classify the lookup. It may hit in the line that has just arrived, or wait for the prefetch
  // that this line triggers.
  state_e       state;
  logic         queue_full, hits_new_line;
  logic [63:0]  hit_address, hit_page;

  always_comb begin
    if (!walk_valid_i || queue_full) state = Idle;
    else if (walk_levels_i == 2'd0) state = Untranslated;
    else if (page > 64'(walk_last_page_i)) state = OutOfRange;
    else if (is_cached[0]) state = Hit;
    else if (is_awaited_by[0+:Misses] != '0) state = OnItsWay;
    else if (ahead_of_line && table_read_ready_i && line_id + 1'b1 == id) state = OnItsWay;
    else state = Miss;
  end

  assign hits_new_line = fills && line_id == id;
  assign hit_address   = hits_new_line ? miss_address_q[line_miss] : cache_address_q[index_of(id)];
  assign hit_page      = hits_new_line ? table_line_entries_i[{page[2:0], 6'd0}+:64]
                                       : cache_pages_q[index_of(id)][{page[2:0], 6'd0}+:64];

  // Arbitrate the read port, and choose the miss that the read starts or continues.
  read_e                read;
  logic                 reads, read_is_root;
  logic [MissWidth-1:0] read_miss;
  logic [IdWidth-1:0]   read_id;
  logic [63:0]          read_address;
  logic [3:0]           read_entries;

  always_comb begin
    read         = NoRead;
    read_is_root = 1'b0;
    read_miss    = free_miss;
    read_id      = id + 1'b1;
    read_address = hit_address + LineBytes;
    read_entries = entries_ahead;
    if (descends) begin
      read         = Leaf;
      read_miss    = line_miss;
      read_id      = line_id;
      read_address = miss_address_q[line_miss] + table_line_entries_i[63:0];
      read_entries = miss_entries_q[line_miss];
    end else if (ahead_of_line) begin
      read         = AheadOfLine;
      read_id      = line_id + 1'b1;
      read_address = miss_address_q[line_miss] + LineBytes;
      read_entries = miss_ahead_q[line_miss];
    end else if (state == Miss && has_free_miss) begin
      read         = Demand;
      read_is_root = walk_levels_i != 2'd1;
      read_id      = id;
      read_address = read_is_root ? line_offset & table_mask : walk_pbl_address_i + line_offset;
      read_entries = entries_in(page[31:3], walk_last_page_i);
    end else if (state == Hit && ahead_of_hit) begin
      read = AheadOfHit;
    end
  end

  assign reads                = table_read_valid_o && table_read_ready_i;
  assign table_read_valid_o   = read != NoRead;
  assign table_read_miss_o    = 6'(read_miss);
  assign table_read_entries_o = read_is_root ? 4'd1 : read_entries;
  assign table_read_address_o =
      read_is_root ? walk_pbl_address_i + (line_offset >> walk_table_shift_i << 3) : read_address;
  assign table_line_ready_o   = !descends || table_read_ready_i;

  logic        looks_up, hands_out;
  logic [63:0] piece_address;

  assign looks_up      = state == Miss ? reads && read == Demand : state != Idle;
  assign hands_out     = piece_valid_o && piece_ready_i;
  assign walk_ready_o  = looks_up && length == left;
  assign piece_address = state == Untranslated ? walk_address_i
                                               : offset + (state == Hit ? hit_page : '0);

  qed_pbl_queue #(.Depth(Queue), .MissWidth(MissWidth)) i_queue (
    .clk_i, .rst_ni,
    .push_i(looks_up), .full_o(queue_full), .address_i(piece_address), .length_i(length),
    .tag_i(walk_tag_i), .last_i(length == left), .fault_i(state == OutOfRange),
    .waits_i(state == OnItsWay || state == Miss), .miss_i(joined_miss), .entry_i(page[2:0]),
    .line_valid_i(resolves), .line_miss_i(line_miss), .line_ok_i(table_line_ok_i),
    .line_pages_i(table_line_entries_i),
    .piece_valid_o, .piece_ready_i, .piece_bus_address_o, .piece_length_o, .piece_tag_o,
    .piece_last_o, .piece_fault_o
  );

  assign count_hits_o       = state == Hit || state == OnItsWay;
  assign count_misses_o     = reads && read != Leaf;
  assign count_prefetches_o = reads && (read == AheadOfLine || read == AheadOfHit);
  assign count_root_reads_o = reads && read_is_root;
  assign count_faults_o     = hands_out && piece_fault_o;
  assign idle_o             = !looks_up && !hands_out && !reads && !resolves;
  assign deadline_o         = {64{1'b1}};

  always_ff @(posedge clk_i) begin
    if (fills) begin
      cache_id_q[line_index]      <= line_id;
      cache_address_q[line_index] <= miss_address_q[line_miss];
      cache_pages_q[line_index]   <= table_line_entries_i;
    end
    if (reads) begin
      miss_at_root_q[read_miss] <= read_is_root;
      miss_id_q[read_miss]      <= read_id;
      miss_address_q[read_miss] <= read_address;
      miss_entries_q[read_miss] <= read_entries;
    end
    if (count_misses_o) miss_ahead_q[read_miss] <= '0;
    if (state == OnItsWay && is_stream) miss_ahead_q[joined_miss] <= entries_ahead;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      cached_q <= Lines'(0);
      busy_q   <= '0;
      walked_q <= '0;
    end else begin
      if (fills) cached_q[line_index] <= 1'b1;
      busy_q <= busy | Misses'(reads) << read_miss;
      if (looks_up) walked_q <= walk_ready_o ? '0 : walked_q + length;
    end
  end

`ifndef SYNTHESIS
  qed_offer_check #(.Width(64 + 32 + 32 + 32)) i_walk_check (
    .clk_i, .rst_ni, .valid_i(walk_valid_i), .ready_i(walk_ready_o),
    .data_i({walk_address_i, walk_length_i, walk_stamp_i, walk_tag_i})
  );

  always @(posedge clk_i) begin
    assert (!walk_valid_i || walk_length_i != '0)
    else $error("a walk has no bytes");
    assert (!table_line_valid_i || (32'(table_line_miss_i) < Misses && busy_q[line_miss]))
    else $error("a table line answers no read");
  end
`endif
endmodule

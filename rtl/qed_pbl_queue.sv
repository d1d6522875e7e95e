// The in-order output queue of qed_pbl_walker. A piece that waits for a miss holds only its offset
// in the page. When the line for that miss arrives, all waiting pieces take their page address from
// it in the same cycle.
//
// The latency to the output is 0 from a push into an empty queue, and from the arrival of the line
// that the oldest piece waits for.
module qed_pbl_queue #(
  parameter int unsigned Depth     = 64,
  parameter int unsigned MissWidth = 3
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,

  input  logic                 push_i,
  output logic                 full_o,
  input  logic [63:0]          address_i,
  input  logic [31:0]          length_i,
  input  logic [31:0]          tag_i,
  input  logic                 last_i,
  input  logic                 fault_i,
  input  logic                 waits_i,
  input  logic [MissWidth-1:0] miss_i,
  input  logic [2:0]           entry_i,

  input  logic                 line_valid_i,
  input  logic [MissWidth-1:0] line_miss_i,
  input  logic                 line_ok_i,
  input  logic [511:0]         line_pages_i,

  output logic                 piece_valid_o,
  input  logic                 piece_ready_i,
  output logic [63:0]          piece_bus_address_o,
  output logic [31:0]          piece_length_o,
  output logic [31:0]          piece_tag_o,
  output logic                 piece_last_o,
  output logic                 piece_fault_o
);
  localparam int unsigned PlaceWidth = Depth > 1 ? $clog2(Depth) : 1;

  logic [PlaceWidth-1:0] head, tail;
  logic                  has_front, is_new, front_missed, front_fault;
  logic [63:0]           front_address;

  qed_fifo #(.Width(64 + 32 + 32 + 3), .Depth(Depth)) i_pieces (
    .clk_i, .rst_ni,
    .push_i, .data_i({address_i, length_i, tag_i, last_i, fault_i, waits_i}), .full_o,
    .tail_o(tail), .valid_o(has_front), .pop_i(piece_valid_o && piece_ready_i),
    .data_o({front_address, piece_length_o, piece_tag_o, piece_last_o, front_fault, front_missed}),
    .empty_o(is_new), .head_o(head)
  );

  // For each queue entry: the miss that it waits for, and the page address that it has received.
  logic [Depth-1:0]     waits_q, failed_q;
  logic [MissWidth-1:0] miss_q [Depth];
  logic [2:0]           entry_q[Depth];
  logic [64*Depth-1:0]  pages_q;

  always_ff @(posedge clk_i) begin
    if (push_i) begin
      miss_q[tail]  <= miss_i;
      entry_q[tail] <= entry_i;
    end
    if (line_valid_i) begin
      for (int i = 0; i < Depth; i++) begin
        if (waits_q[i] && miss_q[i] == line_miss_i) begin
          pages_q[64*i+:64] <= line_pages_i[{entry_q[i], 6'd0}+:64];
          failed_q[i]       <= !line_ok_i;
        end
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      waits_q <= '0;
    end else begin
      if (line_valid_i) begin
        for (int i = 0; i < Depth; i++) waits_q[i] <= waits_q[i] && miss_q[i] != line_miss_i;
      end
      if (push_i) waits_q[tail] <= waits_i;
    end
  end

  logic        front_served, front_failed;
  logic [63:0] front_page;

  assign front_served = waits_q[head] && line_valid_i && miss_q[head] == line_miss_i;
  assign front_failed = front_served ? !line_ok_i : failed_q[head];
  assign front_page   = front_served ? line_pages_i[{entry_q[head], 6'd0}+:64]
                                     : pages_q[64*head+:64];

  assign piece_valid_o       = has_front && (is_new ? !waits_i : !waits_q[head] || front_served);
  assign piece_fault_o       = front_missed ? front_failed : front_fault;
  assign piece_bus_address_o = piece_fault_o ? '0 : front_address + (front_missed ? front_page : '0);
endmodule

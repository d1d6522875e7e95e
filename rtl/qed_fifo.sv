// A fall-through FIFO: a word pushed into an empty FIFO appears at its output in the same cycle.
// The writer must not push while the FIFO is full, even in a cycle in which the reader pops.
module qed_fifo #(
  parameter  int unsigned Width      = 16,
  parameter  int unsigned Depth      = 16,
  localparam int unsigned PlaceWidth = Depth > 1 ? $clog2(Depth) : 1
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,

  input  logic                  push_i,
  input  logic [Width-1:0]      data_i,
  output logic                  full_o,
  output logic [PlaceWidth-1:0] tail_o,  // the index that the next push writes

  output logic                  valid_o,
  input  logic                  pop_i,
  output logic [Width-1:0]      data_o,
  output logic                  empty_o,  // before this cycle's push
  output logic [PlaceWidth-1:0] head_o   // the index of the oldest word
);
  localparam logic [PlaceWidth-1:0] LastPlace = PlaceWidth'(Depth - 1);

  logic [Width-1:0]    words_q[Depth];
  logic [PlaceWidth:0] count_q;

  assign full_o  = count_q == (PlaceWidth + 1)'(Depth);
  assign empty_o = count_q == '0;
  assign valid_o = push_i || !empty_o;
  assign data_o  = empty_o ? data_i : words_q[head_o];

  always_ff @(posedge clk_i) begin
    if (push_i) words_q[tail_o] <= data_i;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      head_o  <= '0;
      tail_o  <= '0;
      count_q <= '0;
    end else begin
      if (push_i) tail_o <= tail_o == LastPlace ? '0 : tail_o + 1'b1;
      if (pop_i) head_o <= head_o == LastPlace ? '0 : head_o + 1'b1;
      if (push_i != pop_i) count_q <= push_i ? count_q + 1'b1 : count_q - 1'b1;
    end
  end
endmodule

// Asserts that valid stays high, and the data stable, until ready is high. For simulation only.
`ifndef SYNTHESIS
module qed_offer_check #(
  parameter int unsigned Width = 1
) (
  input logic             clk_i,
  input logic             rst_ni,
  input logic             valid_i,
  input logic             ready_i,
  input logic [Width-1:0] data_i
);
  logic             waiting_q;
  logic [Width-1:0] data_q;

  always @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      waiting_q <= 1'b0;
    end else begin
      assert (!waiting_q || (valid_i && data_i == data_q))
      else $error("an offer changed before it was taken");
      waiting_q <= valid_i && !ready_i;
      if (valid_i && !ready_i) data_q <= data_i;
    end
  end
endmodule
`endif

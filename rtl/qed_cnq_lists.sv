// The next and previous pointers of qed_cnq's circular lists of CQs. A CQ is on at most one list,
// so all lists share one table. The owner of a list stores its head. One change is made per cycle.
module qed_cnq_lists #(
  parameter int unsigned Cqs     = 64,
  parameter int unsigned CqWidth = 6
) (
  input  logic               clk_i,

  input  logic               is_empty_i,
  input  logic [CqWidth-1:0] head_i,
  input  logic [CqWidth-1:0] cq_i,
  input  logic               append_i,  // adds the CQ at the tail
  input  logic               remove_i,
  input  logic               rotate_i,  // moves the CQ, which must be the head, to the tail

  output logic               is_empty_o,
  output logic [CqWidth-1:0] head_o
);
  logic [CqWidth-1:0] next_q[Cqs];
  logic [CqWidth-1:0] previous_q[Cqs];

  // The CQ's neighbours: its current ones, or its new ones if it is being appended.
  logic [CqWidth-1:0] next, previous;

  assign next     = !append_i ? next_q[cq_i] : is_empty_i ? cq_i : head_i;
  assign previous = !append_i ? previous_q[cq_i] : is_empty_i ? cq_i : previous_q[head_i];

  assign is_empty_o = remove_i ? next == cq_i : is_empty_i && !append_i;
  assign head_o     = append_i || rotate_i || (remove_i && cq_i == head_i) ? next : head_i;

  always_ff @(posedge clk_i) begin
    if (append_i || remove_i) begin
      next_q[previous] <= append_i ? cq_i : next;
      previous_q[next] <= append_i ? cq_i : previous;
    end
    if (append_i) begin
      next_q[cq_i]     <= next;
      previous_q[cq_i] <= previous;
    end
  end
endmodule

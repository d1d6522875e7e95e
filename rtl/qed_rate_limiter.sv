// Twin of nic::RateLimiter. Paces each limiter at the rate of its DCQCN reaction point. A limiter
// is charged with the bytes that it has just sent, and is released once they are "paid for": when
// the time to send them at its rate has passed.
//
// In each cycle the block accepts one transfer on every input, so it is always ready, and releases
// at most one limiter, the lowest-numbered first. The latency is 0 from a charge that is already
// paid for to its release. A release that is not accepted may be replaced by that of a
// lower-numbered limiter.
module qed_rate_limiter #(
  parameter int unsigned Limiters             = 64,  // a power of two, at most 256
  parameter int unsigned MaxRateKbps          = 100_000_000,
  parameter int unsigned CatchUpCycles        = 375,  // idle time that a limiter may make up for
  parameter int unsigned PortRateKbps         = 100_000_000,  // at this rate, nothing is paced
  parameter int unsigned CyclesPerMicrosecond = 375
) (
  input  logic        clk_i,
  input  logic        rst_ni,  // asynchronous, active low
  input  logic [63:0] now_i,
  output logic        idle_o,
  output logic [63:0] deadline_o,

  input  logic        charge_valid_i,
  output logic        charge_ready_o,
  input  logic [7:0]  charge_limiter_i,  // modulo Limiters, as for a CNP
  input  logic [31:0] charge_wire_bytes_i,

  output logic        release_valid_o,
  input  logic        release_ready_i,
  output logic [7:0]  release_limiter_o,
  output logic        release_paced_o,

  input  logic        cnp_valid_i,
  output logic        cnp_ready_o,
  input  logic [7:0]  cnp_limiter_i,

  input  logic        settings_valid_i,
  output logic        settings_ready_o,
  input  logic        settings_react_to_cnps_i,
  input  logic [7:0]  settings_algorithm_i,  // 0: ecore; 1: connectx; any other ignores CNPs
  input  logic [31:0] settings_max_rate_i,
  input  logic [31:0] settings_min_rate_i,
  input  logic [31:0] settings_additive_step_i,
  input  logic [31:0] settings_hyper_step_i,
  input  logic [31:0] settings_byte_counter_i,
  input  logic [31:0] settings_alpha_period_us_i,
  input  logic [31:0] settings_increase_period_us_i,
  input  logic [31:0] settings_decrease_period_us_i,
  input  logic [15:0] settings_gain_i,
  input  logic [7:0]  settings_fast_steps_i,

  output logic [31:0] count_charged_bytes_o,
  output logic        count_delays_o,
  output logic        count_received_cnps_o,
  output logic [1:0]  count_cuts_o,
  output logic [1:0]  count_increases_o
);
  localparam int unsigned IndexWidth = Limiters > 1 ? $clog2(Limiters) : 1;
  // Pacing counts time in ticks of 2^-16 cycles, so that rounding errors do not accumulate.
  localparam int unsigned TickBits = 16;
  localparam logic [63:0] TicksPerByteAtOneKbps = 64'd8000 * 64'(CyclesPerMicrosecond) << TickBits;

  // The outcome of this cycle's charge.
  typedef enum logic [1:0] {Idle, Unpaced, PaidFor, Delayed} state_e;

  logic [IndexWidth-1:0] charged, released;
  logic [31:0]           charged_rate, released_rate;
  logic                  serves_timer;
  logic [63:0]           next_timer;

  assign charged = IndexWidth'(32'(charge_limiter_i) % Limiters);

  qed_dcqcn #(
    .Points(Limiters), .IndexWidth(IndexWidth), .MaxRateKbps(MaxRateKbps),
    .CyclesPerMicrosecond(CyclesPerMicrosecond)
  ) i_dcqcn (
    .clk_i, .rst_ni, .now_i, .serves_timer_o(serves_timer), .deadline_o(next_timer),
    .settings_valid_i, .settings_react_to_cnps_i, .settings_algorithm_i, .settings_max_rate_i,
    .settings_min_rate_i, .settings_additive_step_i, .settings_hyper_step_i,
    .settings_byte_counter_i, .settings_alpha_period_us_i, .settings_increase_period_us_i,
    .settings_decrease_period_us_i, .settings_gain_i, .settings_fast_steps_i,
    .cnp_valid_i, .cnp_index_i(IndexWidth'(32'(cnp_limiter_i) % Limiters)),
    .sent_valid_i(charge_valid_i), .sent_index_i(charged), .sent_bytes_i(charge_wire_bytes_i),
    .sent_rate_o(charged_rate), .query_index_i(released), .query_rate_o(released_rate),
    .count_received_cnps_o, .count_cuts_o, .count_increases_o
  );

  // A limiter's time reads as 0 until its first charge, so the memory needs no reset.
  logic [Limiters-1:0] used_q;
  logic [63:0]         paid_until_q[Limiters];  // in ticks
  logic [Limiters-1:0] held, held_q;  // charged, and not yet released

  state_e      state;
  logic [63:0] now_ticks, earliest, cost, paid_until;

  assign now_ticks = now_i << TickBits;
  assign earliest  = now_i > 64'(CatchUpCycles) ? (now_i - 64'(CatchUpCycles)) << TickBits : '0;
  assign cost      = 64'(charge_wire_bytes_i) * TicksPerByteAtOneKbps;

  always_comb begin
    state      = charge_valid_i ? Unpaced : Idle;
    paid_until = used_q[charged] ? paid_until_q[charged] : '0;
    if (charge_valid_i && charged_rate < PortRateKbps) begin
      if (paid_until < earliest) paid_until = earliest;
      if (cost != '0) paid_until = paid_until + (cost - 64'd1) / 64'(charged_rate) + 64'd1;
      state = paid_until > now_ticks ? Delayed : PaidFor;
    end
  end

  // Find the lowest-numbered limiter that can be released, and the time of the next later release.
  logic [63:0] own_paid_until, soonest, next_release;

  assign held = held_q | Limiters'(charge_valid_i) << charged;

  always_comb begin
    release_valid_o = 1'b0;
    released        = '0;
    soonest         = {64{1'b1}};
    own_paid_until  = '0;
    for (int i = Limiters - 1; i >= 0; i--) begin
      if (held[i]) begin
        own_paid_until = charge_valid_i && charged == IndexWidth'(i) ? paid_until : paid_until_q[i];
        if (own_paid_until <= now_ticks) begin
          release_valid_o = 1'b1;
          released        = IndexWidth'(i);
        end else if (own_paid_until < soonest) begin
          soonest = own_paid_until;
        end
      end
    end
  end

  logic releases;

  assign releases          = release_valid_o && release_ready_i;
  assign release_limiter_o = 8'(released);
  assign release_paced_o   = released_rate < PortRateKbps;
  assign charge_ready_o    = 1'b1;
  assign cnp_ready_o       = 1'b1;
  assign settings_ready_o  = 1'b1;

  assign count_charged_bytes_o = state != Idle ? charge_wire_bytes_i : '0;
  assign count_delays_o        = state == Delayed;

  assign next_release = soonest == {64{1'b1}} ? soonest : ((soonest - 64'd1) >> TickBits) + 64'd1;
  assign deadline_o   = next_release < next_timer ? next_release : next_timer;
  assign idle_o = !charge_valid_i && !cnp_valid_i && !settings_valid_i && !serves_timer && !releases;

  always_ff @(posedge clk_i) begin
    if (charge_valid_i) paid_until_q[charged] <= paid_until;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      used_q <= '0;
      held_q <= '0;
    end else begin
      used_q <= used_q | held;
      held_q <= held & ~(Limiters'(releases) << released);
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    assert (!release_valid_o || held[released])
    else $error("a limiter is released that was not charged");
    assert (!charge_valid_i || (charged_rate != '0 && charged_rate <= MaxRateKbps))
    else $error("a charge finds a rate of 0, or one above the ceiling");
    assert (now_i[63-:TickBits] == '0)
    else $error("now_i is too large to be counted in ticks");
  end
`endif
endmodule

// The DCQCN reaction points of qed_rate_limiter, in both variants: twins of transport::EcoreDcqcn
// and transport::ConnectxDcqcn. Rates are in kb/s, alpha is in units of 2^-24, and the gain is in
// units of 2^-16.
//
// Four steps happen in one cycle, and each sees the result of the previous one: new settings reset
// all reaction points; the lowest-numbered point with an expired timer is updated; a CNP is
// processed; and sent bytes are counted.
module qed_dcqcn #(
  parameter int unsigned Points               = 64,
  parameter int unsigned IndexWidth           = 6,
  parameter int unsigned MaxRateKbps          = 100_000_000,
  parameter int unsigned CyclesPerMicrosecond = 375  // below 4096
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic [63:0]           now_i,
  output logic                  serves_timer_o,
  output logic [63:0]           deadline_o,

  input  logic                  settings_valid_i,
  input  logic                  settings_react_to_cnps_i,
  input  logic [7:0]            settings_algorithm_i,
  input  logic [31:0]           settings_max_rate_i,
  input  logic [31:0]           settings_min_rate_i,
  input  logic [31:0]           settings_additive_step_i,
  input  logic [31:0]           settings_hyper_step_i,
  input  logic [31:0]           settings_byte_counter_i,
  input  logic [31:0]           settings_alpha_period_us_i,
  input  logic [31:0]           settings_increase_period_us_i,
  input  logic [31:0]           settings_decrease_period_us_i,
  input  logic [15:0]           settings_gain_i,
  input  logic [7:0]            settings_fast_steps_i,

  input  logic                  cnp_valid_i,
  input  logic [IndexWidth-1:0] cnp_index_i,

  input  logic                  sent_valid_i,
  input  logic [IndexWidth-1:0] sent_index_i,
  input  logic [31:0]           sent_bytes_i,
  output logic [31:0]           sent_rate_o,  // before these bytes are counted

  input  logic [IndexWidth-1:0] query_index_i,
  output logic [31:0]           query_rate_o,  // at the end of this cycle

  output logic                  count_received_cnps_o,
  output logic [1:0]            count_cuts_o,
  output logic [1:0]            count_increases_o
);
  localparam logic [63:0] Never = {64{1'b1}};
  localparam logic [24:0] AlphaOne = 25'h100_0000;
  localparam logic [7:0] Ecore = 8'd0;
  localparam logic [7:0] Connectx = 8'd1;

  typedef struct packed {
    logic        is_ecore;
    logic        is_connectx;
    logic [31:0] max_rate;
    logic [31:0] min_rate;
    logic [31:0] additive_step;
    logic [31:0] hyper_step;
    logic [31:0] byte_counter;  // 0 disables the byte counter
    logic [43:0] alpha_period;  // the three periods are in cycles
    logic [43:0] increase_period;
    logic [43:0] decrease_period;
    logic [15:0] gain;
    logic [15:0] fast_steps;
  } settings_t;

  typedef struct packed {
    logic [31:0] rate;
    logic [31:0] target;
    logic [24:0] alpha;
    logic [63:0] alpha_due;
    logic [63:0] increase_due;
    logic [15:0] timer_stage;
    logic [15:0] byte_stage;  // byte_stage and bytes are for the ecore variant only
    logic [31:0] bytes;
    logic [63:0] decrease_due;  // decrease_due and both flags are for the connectx variant only
    logic        alpha_flag;  // a CNP has arrived since the alpha timer last expired
    logic        decrease_flag;
  } point_t;

  function automatic logic [31:0] clamped(input logic [31:0] rate, input logic [31:0] most);
    clamped = rate == '0 ? 32'd1 : rate > most ? most : rate;
  endfunction

  function automatic logic [43:0] cycles_in(input logic [31:0] microseconds);
    cycles_in = microseconds == '0 ? 44'd1 : 44'(microseconds) * 44'(CyclesPerMicrosecond);
  endfunction

  function automatic logic [63:0] earliest(input logic [63:0] a, input logic [63:0] b,
                                           input logic [63:0] c);
    earliest = a < b && a < c ? a : b < c ? b : c;
  endfunction

  function automatic logic [15:0] counted(input logic [15:0] stage);
    counted = stage + 16'(stage != 16'hffff);
  endfunction

  // alpha = (1 - g) alpha, plus g if congested. The result is rounded down, so that alpha can reach
  // 0.
  function automatic logic [24:0] next_alpha(input logic [24:0] alpha, input logic [15:0] gain,
                                             input logic congested);
    next_alpha = 25'((42'(alpha) * (42'h1_0000 - 42'(gain))) >> 16) +
                 (congested ? {1'b0, gain, 8'd0} : 25'd0);
  endfunction

  // Rc = Rc (1 - alpha / 2).
  function automatic logic [31:0] cut(input logic [31:0] rate, input logic [24:0] alpha,
                                      input logic [31:0] least);
    cut = rate - 32'((57'(rate) * 57'(alpha)) >> 25);
    if (cut < least) cut = least;
  endfunction

  // Rt += step; Rc = (Rt + Rc) / 2, rounded up so that Rc reaches Rt. Returns {Rc, Rt}.
  function automatic logic [63:0] raised(input logic [31:0] rate, input logic [31:0] target,
                                         input logic [47:0] step, input logic [31:0] most);
    logic [31:0] aim;
    aim    = 49'(target) + 49'(step) > 49'(most) ? most : target + step[31:0];
    raised = {32'((33'(aim) + 33'(rate) + 33'd1) >> 1), aim};
  endfunction

  // Returns the step for the timer and byte stage counts `a` and `b`: 0 (fast recovery) until one
  // exceeds `fast`, then additive increase, and hyper increase once both do.
  function automatic logic [47:0] ecore_step(input logic [15:0] a, input logic [15:0] b,
                                             input logic [15:0] fast, input logic [31:0] additive,
                                             input logic [31:0] hyper);
    logic [15:0] beyond;
    beyond = (a < b ? a : b) - fast;
    if (a > fast && b > fast) ecore_step = 48'(beyond) * 48'(hyper);
    else ecore_step = a > fast || b > fast ? 48'(additive) : 48'd0;
  endfunction

  settings_t settings, settings_q;

  always_comb begin
    settings = settings_q;
    if (settings_valid_i) begin
      settings.is_ecore        = settings_react_to_cnps_i && settings_algorithm_i == Ecore;
      settings.is_connectx     = settings_react_to_cnps_i && settings_algorithm_i == Connectx;
      settings.max_rate        = clamped(settings_max_rate_i, MaxRateKbps);
      settings.min_rate        = clamped(settings_min_rate_i, settings.max_rate);
      settings.additive_step   = settings_additive_step_i;
      settings.hyper_step      = settings_hyper_step_i;
      settings.byte_counter    = settings_byte_counter_i;
      settings.alpha_period    = cycles_in(settings_alpha_period_us_i);
      settings.increase_period = cycles_in(settings_increase_period_us_i);
      settings.decrease_period = cycles_in(settings_decrease_period_us_i);
      settings.gain            = settings_gain_i;
      settings.fast_steps      = 16'(settings_fast_steps_i);
    end
  end

  // A point reads as `fresh` until its first CNP, so the memories need no reset.
  point_t                  fresh;
  logic [Points-1:0]       started, started_q;
  logic [$bits(fresh)-1:0] points_q[Points];
  logic [63:0]             due_q   [Points];

  assign started = settings_valid_i ? '0 : started_q;

  always_comb begin
    fresh              = '0;
    fresh.rate         = settings.max_rate;
    fresh.target       = settings.max_rate;
    fresh.alpha_due    = Never;
    fresh.increase_due = Never;
    fresh.decrease_due = Never;
  end

  // Process the timers. A timer stops once it has nothing left to change, so a reaction point that
  // has recovered needs no clock.
  logic [IndexWidth-1:0] timer_index;
  point_t                before_timer, after_timer;
  logic [47:0]           timer_step;

  always_comb begin
    serves_timer_o = 1'b0;
    timer_index    = '0;
    deadline_o     = Never;
    for (int i = Points - 1; i >= 0; i--) begin
      if (started[i] && due_q[i] <= now_i) begin
        serves_timer_o = 1'b1;
        timer_index    = IndexWidth'(i);
      end
      if (started[i] && due_q[i] < deadline_o) deadline_o = due_q[i];
    end
  end

  assign before_timer = serves_timer_o ? points_q[timer_index] : fresh;

  always_comb begin
    after_timer = before_timer;
    timer_step  = '0;
    if (before_timer.alpha_due <= now_i) begin
      after_timer.alpha = next_alpha(before_timer.alpha, settings.gain, before_timer.alpha_flag);
      after_timer.alpha_flag = 1'b0;
      after_timer.alpha_due  = before_timer.alpha_due + 64'(settings.alpha_period);
    end
    if (before_timer.decrease_due <= now_i) begin
      after_timer.decrease_flag = 1'b0;
      after_timer.decrease_due  = before_timer.decrease_due + 64'(settings.decrease_period);
      if (before_timer.decrease_flag) begin
        // Consecutive cuts keep the target rate that was set before the first of them.
        if (before_timer.timer_stage != '0) after_timer.target = before_timer.rate;
        after_timer.rate         = cut(before_timer.rate, after_timer.alpha, settings.min_rate);
        after_timer.timer_stage  = '0;
        after_timer.increase_due = now_i + 64'(settings.increase_period);
      end
    end
    if (after_timer.increase_due <= now_i) begin
      after_timer.timer_stage = counted(before_timer.timer_stage);
      if (settings.is_ecore) begin
        timer_step = ecore_step(after_timer.timer_stage, before_timer.byte_stage,
                                settings.fast_steps, settings.additive_step, settings.hyper_step);
      end else if (before_timer.timer_stage == settings.fast_steps) begin
        timer_step = 48'(settings.additive_step);
      end else if (before_timer.timer_stage > settings.fast_steps) begin
        timer_step = 48'(settings.hyper_step);
      end
      {after_timer.rate, after_timer.target} =
          raised(before_timer.rate, before_timer.target, timer_step, settings.max_rate);
      after_timer.increase_due = after_timer.rate == settings.max_rate
          ? Never : before_timer.increase_due + 64'(settings.increase_period);
    end
    if ((after_timer.alpha == '0 || settings.gain == '0) && (settings.is_ecore
        ? before_timer.alpha_due <= now_i : !after_timer.alpha_flag && !after_timer.decrease_flag))
    begin
      after_timer.alpha_due    = Never;
      after_timer.decrease_due = Never;
    end
  end

  // Process the CNP. If all of the point's timers have stopped, it is treated as a first CNP.
  point_t before_cnp, after_cnp;
  logic   is_first;

  assign count_received_cnps_o = cnp_valid_i && (settings.is_ecore || settings.is_connectx);
  assign before_cnp   = serves_timer_o && timer_index == cnp_index_i ? after_timer
                        : started[cnp_index_i] ? points_q[cnp_index_i] : fresh;
  assign is_first     = before_cnp.alpha_due == Never && before_cnp.increase_due == Never;

  always_comb begin
    after_cnp = before_cnp;
    if (is_first) after_cnp.alpha = AlphaOne;
    if (cnp_valid_i && settings.is_ecore) begin
      after_cnp.target       = before_cnp.rate;
      after_cnp.rate         = cut(before_cnp.rate, after_cnp.alpha, settings.min_rate);
      after_cnp.alpha        = next_alpha(after_cnp.alpha, settings.gain, 1'b1);
      after_cnp.bytes        = '0;
      after_cnp.timer_stage  = '0;
      after_cnp.byte_stage   = '0;
      after_cnp.alpha_due    = now_i + 64'(settings.alpha_period);
      after_cnp.increase_due = now_i + 64'(settings.increase_period);
    end else if (cnp_valid_i) begin
      after_cnp.alpha_flag    = !is_first;
      after_cnp.decrease_flag = 1'b1;
      if (before_cnp.alpha_due == Never) begin
        after_cnp.alpha_due    = now_i + 64'(settings.alpha_period);
        after_cnp.decrease_due = now_i + 64'(settings.decrease_period);
      end
    end
  end

  // Update the byte counter, which only the ecore variant has.
  point_t before_sent, after_sent;
  logic   counts_bytes;

  assign before_sent  = count_received_cnps_o && cnp_index_i == sent_index_i ? after_cnp
                        : serves_timer_o && timer_index == sent_index_i ? after_timer
                        : started[sent_index_i] ? points_q[sent_index_i] : fresh;
  assign sent_rate_o  = before_sent.rate;
  assign counts_bytes = sent_valid_i && settings.is_ecore && settings.byte_counter != '0 &&
                        before_sent.rate != settings.max_rate;

  always_comb begin
    after_sent       = before_sent;
    after_sent.bytes = before_sent.bytes + sent_bytes_i;
    if (counts_bytes && sent_bytes_i >= settings.byte_counter - before_sent.bytes) begin
      after_sent.bytes      = '0;
      after_sent.byte_stage = counted(before_sent.byte_stage);
      {after_sent.rate, after_sent.target} = raised(
          before_sent.rate, before_sent.target,
          ecore_step(before_sent.timer_stage, after_sent.byte_stage, settings.fast_steps,
                     settings.additive_step, settings.hyper_step),
          settings.max_rate);
    end
  end

  /* verilator lint_off UNUSEDSIGNAL */
  point_t queried;
  /* verilator lint_on UNUSEDSIGNAL */

  assign queried      = points_q[query_index_i];
  assign query_rate_o = counts_bytes && sent_index_i == query_index_i ? after_sent.rate
                        : count_received_cnps_o && cnp_index_i == query_index_i ? after_cnp.rate
                        : serves_timer_o && timer_index == query_index_i ? after_timer.rate
                        : started[query_index_i] ? queried.rate : settings.max_rate;

  assign count_cuts_o      = 2'(after_timer.rate < before_timer.rate) +
                             2'(after_cnp.rate < before_cnp.rate);
  assign count_increases_o = 2'(after_timer.rate > before_timer.rate) +
                             2'(after_sent.rate > before_sent.rate);

  // If two writes go to the same point, the later one wins. Its value already includes the earlier.
  always_ff @(posedge clk_i) begin
    if (serves_timer_o) begin
      points_q[timer_index] <= after_timer;
      due_q[timer_index] <=
          earliest(after_timer.alpha_due, after_timer.increase_due, after_timer.decrease_due);
    end
    if (count_received_cnps_o) begin
      points_q[cnp_index_i] <= after_cnp;
      due_q[cnp_index_i] <=
          earliest(after_cnp.alpha_due, after_cnp.increase_due, after_cnp.decrease_due);
    end
    if (counts_bytes) points_q[sent_index_i] <= after_sent;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      settings_q          <= '0;
      settings_q.max_rate <= MaxRateKbps;
      started_q           <= '0;
    end else begin
      settings_q <= settings;
      started_q  <= started | Points'(count_received_cnps_o) << cnp_index_i;
    end
  end
endmodule

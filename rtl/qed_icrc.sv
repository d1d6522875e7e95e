// Twin of nic::Icrc. Fills in the last four bytes of each RoCE frame, 64 bytes a cycle; any other
// frame passes unchanged. Byte 0 of a beat is its lowest 8 bits, and every beat carries the length
// of the whole frame. Latency 0: valid, ready and data all pass through combinationally.
module qed_icrc #(
  parameter int unsigned LengthWidth = 16
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,  // asynchronous, active low
  /* verilator lint_off UNUSEDSIGNAL */
  input  logic [63:0]            now_i,   // this block has no timer
  /* verilator lint_on UNUSEDSIGNAL */
  output logic                   idle_o,
  output logic [63:0]            deadline_o,

  input  logic                   frame_valid_i,
  output logic                   frame_ready_o,
  input  logic [511:0]           frame_data_i,
  input  logic [LengthWidth-1:0] frame_length_i,
  input  logic                   frame_last_i,

  output logic                   sealed_valid_o,
  input  logic                   sealed_ready_i,
  output logic [511:0]           sealed_data_o,
  output logic [LengthWidth-1:0] sealed_length_o,
  output logic                   sealed_last_o,

  output logic                   count_frames_o
);
  localparam logic [31:0] Polynomial = 32'hedb88320;  // CRC-32, least significant bit first
  localparam logic [15:0] TypeIpv4 = 16'h0800;
  localparam logic [15:0] TypeVlan = 16'h8100;
  localparam logic [15:0] TypeIpv6 = 16'h86dd;
  localparam logic [15:0] TypeRoceV1 = 16'h8915;
  localparam logic [7:0] ProtocolUdp = 8'd17;
  localparam logic [15:0] RoceUdpPort = 16'd4791;

  // Which beat comes next. The variant fields, which the ICRC masks, all lie in the first two
  // beats.
  typedef enum logic [1:0] {First, Second, Body} state_e;

  state_e                 state_q;
  logic [LengthWidth-1:0] offset_q;
  logic [31:0]            crc_q, crc_d;
  logic                   is_roce_q;
  logic                   port_is_next_q;  // IPv4 options put the UDP port in the second beat
  logic [5:0]             port_start_q;
  logic [63:0]            second_ones_q;

  // Parse the headers in the first beat.
  logic         has_vlan, is_ipv4, is_v1, is_plausible;
  logic [15:0]  ether_type;
  logic [7:0]   first_ip_byte, protocol;
  logic [6:0]   ip_start, bth_start, port_start;
  logic [127:0] ones;  // one bit for each byte that the ICRC masks to 0xff

  always_comb begin
    has_vlan      = {frame_data_i[8*12+:8], frame_data_i[8*13+:8]} == TypeVlan;
    ether_type    = has_vlan ? {frame_data_i[8*16+:8], frame_data_i[8*17+:8]}
                             : {frame_data_i[8*12+:8], frame_data_i[8*13+:8]};
    first_ip_byte = has_vlan ? frame_data_i[8*18+:8] : frame_data_i[8*14+:8];
    is_ipv4       = first_ip_byte[7:4] == 4'd4;
    is_v1         = ether_type == TypeRoceV1;
    ip_start      = has_vlan ? 7'd18 : 7'd14;
    protocol      = frame_data_i[{ip_start[5:0] + (is_ipv4 ? 6'd9 : 6'd6), 3'b000}+:8];
    bth_start     = ip_start + (is_ipv4 ? {1'b0, first_ip_byte[3:0], 2'b00} : 7'd40)
                             + (is_v1 ? 7'd0 : 7'd8);
    port_start    = state_q == First ? bth_start - 7'd6 : 7'(port_start_q);
    is_plausible  = (is_v1 || ((ether_type == TypeIpv4 || ether_type == TypeIpv6) &&
                               protocol == ProtocolUdp)) && bth_start >= ip_start + 7'd20 &&
                    frame_length_i >= LengthWidth'(bth_start) + LengthWidth'(12 + 4);
    ones          = {64'd0, second_ones_q};
    if (state_q == First) begin
      // The ICRC starts from all ones, and first covers eight 0xff bytes in place of InfiniBand's
      // local route header. That is equivalent to starting from 0 and covering four such bytes.
      ones = 128'hf << (ip_start - 7'd4);
      // Mask IPv4's TOS, TTL and checksum, or IPv6's traffic class, flow label and hop limit (IBTA
      // annex A17).
      ones = ones | (is_ipv4 ? 128'b1101_0000_0010 : 128'b1000_1110) << ip_start;
      // Mask the UDP checksum, and the BTH byte that holds FECN and BECN.
      ones = ones | {121'd0, 5'b10000, {2{is_ipv4 || !is_v1}}} << (bth_start - 7'd2);
    end
  end

  logic has_roce_port, proves_roce, is_roce;

  assign has_roce_port = !port_start[6] && RoceUdpPort == {frame_data_i[{port_start[5:1], 4'd0}+:8],
                                                           frame_data_i[{port_start[5:1], 4'd8}+:8]};
  assign proves_roce   = state_q == First ? is_plausible && (is_v1 || has_roce_port)
                                          : port_is_next_q && has_roce_port;
  assign is_roce       = proves_roce || is_roce_q;

  logic [511:0] invariant;

  always_comb begin
    invariant = frame_data_i;
    if (state_q == First) begin
      invariant[8*14-1:0] = '0;
      if (!is_ipv4 && has_vlan) invariant[8*18+:4] = 4'hf;
      if (!is_ipv4 && !has_vlan) invariant[8*14+:4] = 4'hf;
    end
    if (state_q != Body) begin
      for (int i = 0; i < 64; i++) invariant[8*i+:8] = invariant[8*i+:8] | {8{ones[i]}};
    end
  end

  // The ICRC may lie within one beat or across two.
  logic [LengthWidth-1:0] left;  // bytes from the start of this beat to the frame's end
  logic                   holds_icrc;
  logic [6:0]             covered;  // bytes of this beat that lie before the ICRC

  assign left       = frame_length_i - offset_q;
  assign holds_icrc = left < LengthWidth'(64 + 4);
  assign covered    = !holds_icrc ? 7'd64 : left[6:0] > 7'd4 ? left[6:0] - 7'd4 : 7'd0;

  // Leading zeros do not change a CRC of 0, so a short beat is shifted to the top, and one XOR tree
  // serves all lengths. The bits of the running CRC that this shifts out are added back as
  // `residue`.
  logic [511:0] dividend;
  logic [31:0]  residue;

  always_comb begin
    dividend = invariant ^ {480'd0, crc_q};
    residue  = '0;
    if (holds_icrc) begin
      dividend = dividend << {7'd64 - covered, 3'b000};
      residue  = crc_q >> {covered, 3'b000};
    end
  end

  // Bit j of the result is set if bit j of a beat affects bit `crc_bit` of the CRC. The function
  // runs only during elaboration, where coverage is not recorded.
  /* verilator coverage_off */
  function automatic logic [511:0] taps_of(input logic [4:0] crc_bit);
    logic [31:0] crc;
    crc     = Polynomial;
    taps_of = '0;
    for (int j = 0; j < 512; j++) begin
      taps_of = {taps_of[510:0], crc[crc_bit]};
      crc     = (crc >> 1) ^ (crc[0] ? Polynomial : 32'd0);
    end
  endfunction
  /* verilator coverage_on */

  for (genvar i = 0; i < 32; i++) begin : gen_crc_bit
    localparam logic [511:0] Taps = taps_of(5'(i));
    assign crc_d[i] = ^(dividend & Taps) ^ residue[i];
  end

  // The beat is extended by four bytes at the low end, so that the ICRC's offset is never negative.
  /* verilator lint_off UNUSEDSIGNAL */
  logic [543:0] widened;
  /* verilator lint_on UNUSEDSIGNAL */

  always_comb begin
    widened = {frame_data_i, 32'd0};
    if (is_roce && holds_icrc) begin
      widened = widened & ~(544'hffff_ffff << {left[6:0], 3'b000});
      widened = widened | {512'd0, ~crc_d} << {left[6:0], 3'b000};
    end
  end

  logic moves;

  assign moves           = frame_valid_i && sealed_ready_i;
  assign frame_ready_o   = sealed_ready_i;
  assign sealed_valid_o  = frame_valid_i;
  assign sealed_data_o   = widened[543:32];
  assign sealed_length_o = frame_length_i;
  assign sealed_last_o   = frame_last_i;
  assign count_frames_o  = moves && proves_roce;
  assign idle_o          = !moves;
  assign deadline_o      = {64{1'b1}};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_q        <= First;
      offset_q       <= '0;
      crc_q          <= '0;
      is_roce_q      <= 1'b0;
      port_is_next_q <= 1'b0;
      port_start_q   <= '0;
      second_ones_q  <= '0;
    end else if (moves) begin
      state_q        <= frame_last_i ? First : state_q == First ? Second : Body;
      offset_q       <= frame_last_i ? '0 : offset_q + LengthWidth'(64);
      crc_q          <= frame_last_i ? '0 : crc_d;
      is_roce_q      <= is_roce && !frame_last_i;
      port_is_next_q <= state_q == First && is_plausible && !is_v1 && port_start[6];
      port_start_q   <= port_start[5:0];
      second_ones_q  <= ones[127:64];
    end
  end

`ifndef SYNTHESIS
  qed_offer_check #(.Width(512 + LengthWidth + 1)) i_frame_check (
    .clk_i, .rst_ni, .valid_i(frame_valid_i), .ready_i(frame_ready_o),
    .data_i({frame_data_i, frame_length_i, frame_last_i})
  );

  always @(posedge clk_i) begin
    assert (!frame_valid_i || (left != '0 && frame_last_i == (left <= LengthWidth'(64))))
    else $error("frame_last_i disagrees with frame_length_i");
  end
`endif
endmodule

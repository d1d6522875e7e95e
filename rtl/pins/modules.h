// The five C++ blocks as SystemC modules, for testbenches of your own. Each has the pins that
// `verilator --sc` gives its twin, so one testbench can drive either.
#pragma once

#include "rtl/pins/pin_module.h"

namespace qedsim::rtl {

struct CnqModule final : PinModule {
  explicit CnqModule(const sc_core::sc_module_name& name) : PinModule(name, "cnq") {}

  In<1> cq_event_valid_i{this, "cq_event_valid_i"};
  Out<1> cq_event_ready_o{this, "cq_event_ready_o"};
  In<2> cq_event_kind_i{this, "cq_event_kind_i"};
  In<16> cq_event_cq_i{this, "cq_event_cq_i"};
  In<1> cq_event_solicited_i{this, "cq_event_solicited_i"};
  In<32> cq_event_consumed_i{this, "cq_event_consumed_i"};
  In<8> cq_event_cnq_i{this, "cq_event_cnq_i"};
  In<16> cq_event_timeout_us_i{this, "cq_event_timeout_us_i"};
  In<64> cq_event_handle_i{this, "cq_event_handle_i"};

  In<1> setup_valid_i{this, "setup_valid_i"};
  Out<1> setup_ready_o{this, "setup_ready_o"};
  In<8> setup_cnq_i{this, "setup_cnq_i"};
  In<16> setup_entries_i{this, "setup_entries_i"};
  In<1> setup_is_resize_i{this, "setup_is_resize_i"};

  In<1> host_write_valid_i{this, "host_write_valid_i"};
  Out<1> host_write_ready_o{this, "host_write_ready_o"};
  In<1> host_write_kind_i{this, "host_write_kind_i"};
  In<8> host_write_cnq_i{this, "host_write_cnq_i"};
  In<16> host_write_consumer_i{this, "host_write_consumer_i"};
  In<24> host_write_updates_seen_i{this, "host_write_updates_seen_i"};
  In<1> host_write_record_seen_i{this, "host_write_record_seen_i"};
  In<2> host_write_control_i{this, "host_write_control_i"};

  Out<1> notice_valid_o{this, "notice_valid_o"};
  In<1> notice_ready_i{this, "notice_ready_i"};
  Out<2> notice_kind_o{this, "notice_kind_o"};
  Out<7> notice_cnq_o{this, "notice_cnq_o"};
  Out<16> notice_index_o{this, "notice_index_o"};
  Out<64> notice_value_o{this, "notice_value_o"};

  Out<1> closed_valid_o{this, "closed_valid_o"};
  In<1> closed_ready_i{this, "closed_ready_i"};
  Out<16> closed_entries_o{this, "closed_entries_o"};

  Out<1> count_arms_o{this, "count_arms_o"};
  Out<1> count_entries_o{this, "count_entries_o"};
  Out<1> count_held_back_o{this, "count_held_back_o"};
  Out<1> count_status_blocks_o{this, "count_status_blocks_o"};
  Out<1> count_interrupts_o{this, "count_interrupts_o"};
};

struct PblWalkerModule final : PinModule {
  explicit PblWalkerModule(const sc_core::sc_module_name& name) : PinModule(name, "pbl_walker") {}

  In<1> walk_valid_i{this, "walk_valid_i"};
  Out<1> walk_ready_o{this, "walk_ready_o"};
  In<64> walk_pbl_address_i{this, "walk_pbl_address_i"};
  In<64> walk_origin_i{this, "walk_origin_i"};
  In<32> walk_stamp_i{this, "walk_stamp_i"};
  In<32> walk_last_page_i{this, "walk_last_page_i"};
  In<2> walk_levels_i{this, "walk_levels_i"};
  In<6> walk_page_shift_i{this, "walk_page_shift_i"};
  In<6> walk_table_shift_i{this, "walk_table_shift_i"};
  In<1> walk_zero_based_i{this, "walk_zero_based_i"};
  In<64> walk_address_i{this, "walk_address_i"};
  In<32> walk_length_i{this, "walk_length_i"};
  In<32> walk_tag_i{this, "walk_tag_i"};

  Out<1> piece_valid_o{this, "piece_valid_o"};
  In<1> piece_ready_i{this, "piece_ready_i"};
  Out<64> piece_bus_address_o{this, "piece_bus_address_o"};
  Out<32> piece_length_o{this, "piece_length_o"};
  Out<32> piece_tag_o{this, "piece_tag_o"};
  Out<1> piece_last_o{this, "piece_last_o"};
  Out<1> piece_fault_o{this, "piece_fault_o"};

  Out<1> table_read_valid_o{this, "table_read_valid_o"};
  In<1> table_read_ready_i{this, "table_read_ready_i"};
  Out<64> table_read_address_o{this, "table_read_address_o"};
  Out<4> table_read_entries_o{this, "table_read_entries_o"};
  Out<6> table_read_miss_o{this, "table_read_miss_o"};

  In<1> table_line_valid_i{this, "table_line_valid_i"};
  Out<1> table_line_ready_o{this, "table_line_ready_o"};
  In<512> table_line_entries_i{this, "table_line_entries_i"};
  In<6> table_line_miss_i{this, "table_line_miss_i"};
  In<1> table_line_ok_i{this, "table_line_ok_i"};

  Out<1> count_hits_o{this, "count_hits_o"};
  Out<1> count_misses_o{this, "count_misses_o"};
  Out<1> count_prefetches_o{this, "count_prefetches_o"};
  Out<1> count_root_reads_o{this, "count_root_reads_o"};
  Out<1> count_faults_o{this, "count_faults_o"};
};

struct QpContextModule final : PinModule {
  explicit QpContextModule(const sc_core::sc_module_name& name) : PinModule(name, "qp_context") {}

  In<1> responder_acquire_valid_i{this, "responder_acquire_valid_i"};
  Out<1> responder_acquire_ready_o{this, "responder_acquire_ready_o"};
  In<16> responder_acquire_icid_i{this, "responder_acquire_icid_i"};

  Out<1> responder_grant_valid_o{this, "responder_grant_valid_o"};
  In<1> responder_grant_ready_i{this, "responder_grant_ready_i"};
  Out<16> responder_grant_slot_o{this, "responder_grant_slot_o"};

  In<1> responder_release_valid_i{this, "responder_release_valid_i"};
  Out<1> responder_release_ready_o{this, "responder_release_ready_o"};
  In<16> responder_release_slot_i{this, "responder_release_slot_i"};
  In<1> responder_release_dirty_i{this, "responder_release_dirty_i"};

  In<1> requester_acquire_valid_i{this, "requester_acquire_valid_i"};
  Out<1> requester_acquire_ready_o{this, "requester_acquire_ready_o"};
  In<16> requester_acquire_icid_i{this, "requester_acquire_icid_i"};

  Out<1> requester_grant_valid_o{this, "requester_grant_valid_o"};
  In<1> requester_grant_ready_i{this, "requester_grant_ready_i"};
  Out<16> requester_grant_slot_o{this, "requester_grant_slot_o"};

  In<1> requester_release_valid_i{this, "requester_release_valid_i"};
  Out<1> requester_release_ready_o{this, "requester_release_ready_o"};
  In<16> requester_release_slot_i{this, "requester_release_slot_i"};
  In<1> requester_release_dirty_i{this, "requester_release_dirty_i"};

  Out<1> swap_valid_o{this, "swap_valid_o"};
  In<1> swap_ready_i{this, "swap_ready_i"};
  Out<16> swap_slot_o{this, "swap_slot_o"};
  Out<16> swap_icid_o{this, "swap_icid_o"};
  Out<1> swap_write_back_o{this, "swap_write_back_o"};
  Out<16> swap_evicted_o{this, "swap_evicted_o"};

  In<1> filled_valid_i{this, "filled_valid_i"};
  Out<1> filled_ready_o{this, "filled_ready_o"};
  In<16> filled_slot_i{this, "filled_slot_i"};

  Out<1> count_hits_o{this, "count_hits_o"};
  Out<1> count_misses_o{this, "count_misses_o"};
  Out<1> count_write_backs_o{this, "count_write_backs_o"};
};

struct RateLimiterModule final : PinModule {
  explicit RateLimiterModule(const sc_core::sc_module_name& name)
      : PinModule(name, "rate_limiter") {}

  In<1> charge_valid_i{this, "charge_valid_i"};
  Out<1> charge_ready_o{this, "charge_ready_o"};
  In<8> charge_limiter_i{this, "charge_limiter_i"};
  In<32> charge_wire_bytes_i{this, "charge_wire_bytes_i"};

  Out<1> release_valid_o{this, "release_valid_o"};
  In<1> release_ready_i{this, "release_ready_i"};
  Out<8> release_limiter_o{this, "release_limiter_o"};
  Out<1> release_paced_o{this, "release_paced_o"};

  In<1> cnp_valid_i{this, "cnp_valid_i"};
  Out<1> cnp_ready_o{this, "cnp_ready_o"};
  In<8> cnp_limiter_i{this, "cnp_limiter_i"};

  In<1> settings_valid_i{this, "settings_valid_i"};
  Out<1> settings_ready_o{this, "settings_ready_o"};
  In<1> settings_react_to_cnps_i{this, "settings_react_to_cnps_i"};
  In<8> settings_algorithm_i{this, "settings_algorithm_i"};
  In<32> settings_max_rate_i{this, "settings_max_rate_i"};
  In<32> settings_min_rate_i{this, "settings_min_rate_i"};
  In<32> settings_additive_step_i{this, "settings_additive_step_i"};
  In<32> settings_hyper_step_i{this, "settings_hyper_step_i"};
  In<32> settings_byte_counter_i{this, "settings_byte_counter_i"};
  In<32> settings_alpha_period_us_i{this, "settings_alpha_period_us_i"};
  In<32> settings_increase_period_us_i{this, "settings_increase_period_us_i"};
  In<32> settings_decrease_period_us_i{this, "settings_decrease_period_us_i"};
  In<16> settings_gain_i{this, "settings_gain_i"};
  In<8> settings_fast_steps_i{this, "settings_fast_steps_i"};

  Out<32> count_charged_bytes_o{this, "count_charged_bytes_o"};
  Out<1> count_delays_o{this, "count_delays_o"};
  Out<1> count_received_cnps_o{this, "count_received_cnps_o"};
  Out<2> count_cuts_o{this, "count_cuts_o"};
  Out<2> count_increases_o{this, "count_increases_o"};
};

struct IcrcModule final : PinModule {
  explicit IcrcModule(const sc_core::sc_module_name& name) : PinModule(name, "icrc") {}

  In<1> frame_valid_i{this, "frame_valid_i"};
  Out<1> frame_ready_o{this, "frame_ready_o"};
  In<512> frame_data_i{this, "frame_data_i"};
  In<16> frame_length_i{this, "frame_length_i"};
  In<1> frame_last_i{this, "frame_last_i"};

  Out<1> sealed_valid_o{this, "sealed_valid_o"};
  In<1> sealed_ready_i{this, "sealed_ready_i"};
  Out<512> sealed_data_o{this, "sealed_data_o"};
  Out<16> sealed_length_o{this, "sealed_length_o"};
  Out<1> sealed_last_o{this, "sealed_last_o"};

  Out<1> count_frames_o{this, "count_frames_o"};
};

}  // namespace qedsim::rtl

#pragma once

#include "model/nic/completion/cnq.h"
#include "model/nic/host_if/dma.h"
#include "model/nic/host_if/doorbell.h"
#include "model/nic/host_if/pcie_link.h"
#include "model/nic/iwarp/mpa.h"
#include "model/nic/iwarp/tcp_offload.h"
#include "model/nic/port/parser.h"
#include "model/nic/port/rx_mac.h"
#include "model/nic/port/tx_mac.h"
#include "model/nic/queues/scheduler.h"
#include "model/nic/queues/wqe_fetch.h"
#include "model/nic/roce/requester_params.h"
#include "model/nic/roce/selective_params.h"
#include "model/nic/state/key_table.h"
#include "model/nic/state/qp_context.h"
#include "model/transport/congestion_params.h"
#include "model/transport/dcqcn_params.h"

namespace qedsim::nic {

enum class Model : u8 { kQed, k200g, k400g };
enum class Recovery : u8 { kGoBackN, kSelective };

/// The parameters of each block, under the block's name.
struct NicParams : ParamGroup {
  using ParamGroup::ParamGroup;

  Param<Choice<Model>> model{this, "model", Model::kQed,
                             "A qed, or other defaults for the clock, data path, PCIe and buffers "
                             "that fill a faster link"};
  Param<Hertz> clock{this,
                     "clock",
                     CoreClock().frequency(),
                     {CoreClock::kSlowest, CoreClock::kFastest},
                     "The core clock, in whose cycles the blocks count"};
  Param<Size> data_path{this,
                        "data_path",
                        CoreClock().bytes_per_beat(),
                        {8, 1024, Steps::kPowersOfTwo},
                        "The bytes of a frame that pass a block in one cycle"};
  Param<Choice<Recovery, '-'>> recovery{
      this, "recovery", Recovery::kGoBackN,
      "How RoCE recovers from a lost packet; selective needs both ends, and a qed lacks it"};
  PcieLink pcie{this, "pcie"};
  Doorbell::Params doorbell{this, "doorbell"};
  Dma::Params dma{this, "dma"};
  QpContext::Params qp_context{this, "qp_context"};
  KeyTable::Params key_table{this, "key_table"};
  PblWalker::Params pbl_walker{this, "pbl_walker"};
  Scheduler::Params scheduler{this, "scheduler"};
  WqeFetch::Params wqe_fetch{this, "wqe_fetch"};
  RequesterParams requester{this, "requester"};
  SelectiveParams selective{this, "selective"};
  RateLimiter::Params rate_limiter{this, "rate_limiter"};
  transport::DcqcnParams dcqcn{this, "dcqcn"};
  transport::CongestionParams congestion{this, "congestion"};
  TxMac::Params tx_mac{this, "tx_mac"};
  RxMac::Params rx_mac{this, "rx_mac"};
  Parser::Params parser{this, "parser"};
  Cnq::Params cnq{this, "cnq"};
  TcpOffload::Params tcp_offload{this, "tcp_offload"};
  Mpa::Params mpa{this, "mpa"};

  void validate() const override;

  /// Gives the keys the defaults of `model`, and the limiters the port's rate. Call it once, after
  /// the keys have been set.
  void apply_model();
  /// The keys whose defaults `apply_model` may change.
  [[nodiscard]] std::vector<const ParamBase*> keys_of_models() const;

  [[nodiscard]] CoreClock core_clock() const { return {*clock, *data_path}; }
  /// The rate of the link that `model` is made for.
  [[nodiscard]] BitRate nominal_rate() const;
  /// The fastest link that the port takes: the nominal rate, doubled as often as the data path can
  /// carry it.
  [[nodiscard]] BitRate port_rate() const;

  /// A function has one protocol, for as long as it exists.
  [[nodiscard]] virtual bool is_iwarp() const { return false; }
  /// What the NIC can add to RoCE, and the most bytes by which that makes a packet longer.
  [[nodiscard]] wire::Extensions extensions() const {
    return {*recovery == Recovery::kSelective, congestion.controller() != nullptr};
  }
  [[nodiscard]] u32 extension_bytes() const {
    // No packet has both a repeated RETH and one of IBTA's.
    return congestion.header_bytes() +
           (extensions().selective_repeat ? u32{kSizeOf<wire::Peth>} : 0);
  }
};

}  // namespace qedsim::nic

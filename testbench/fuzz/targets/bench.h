// Two hosts on a cable, which live as long as the process.
#pragma once

#include "sim/checkers/checkers.h"
#include "sim/drivers/verbs/memory_region.h"
#include "sim/drivers/verbs/queue_pair.h"
#include "sim/fabric/strand.h"
#include "sim/host/cpu.h"
#include "testbench/fuzz/targets/targets.h"
#include "testbench/iwarp/peers.h"

namespace qedsim::fuzz {

/// One end of a connection, with a key of each kind.
struct Side {
  static constexpr u32 kBytes = 16_KiB;

  Side(sim::Host& machine, bool privileged, bool shares_receives);

  /// Usually a valid piece of its memory.
  [[nodiscard]] hsi::Sge draw_slice(Dice& dice) const;
  /// A valid WQE of any type.
  hsi::WqeImage draw_wqe(Dice& dice, const Side& peer) const;
  void post_receives(u32 count);
  /// Puts bytes on the send queue behind the driver's back, and returns the doorbell for them.
  hsi::ProducerDoorbell append(ByteView wqe);
  [[nodiscard]] u16 icid() const { return static_cast<u16>(qp.endpoint().qp_number); }

  sim::Host& host;
  verbs::UserContext user;
  verbs::ProtectionDomain domain;
  std::unique_ptr<platform::DmaMemory> memory;
  verbs::MemoryRegion region;
  verbs::FastRegion fast_region;
  verbs::MemoryWindow window;
  hsi::KeyOperation fast_registration;
  hsi::KeyOperation binding;
  verbs::CompletionQueue cq;
  std::unique_ptr<verbs::SharedReceiveQueue> srq;
  verbs::QueuePair qp;
  ByteSpan send_ring;
  u16 wqes_posted = 0;
  /// On iWARP, the side that accepted keeps it.
  std::optional<sim::CmLink> link;
};

struct Connection {
  Connection(sim::Host& one, sim::Host& other, bool privileged, bool shares_receives);

  Side a;
  Side b;
};

class Bench final : private sim::BusListener {
 public:
  struct Ramrod {
    hsi::RamrodId id;
    u32 cid;
    std::vector<u8> data;
  };

  /// Runs `body` on a thread of the hosts. Throws if it is stuck. The first call decides the
  /// protocol and the recovery.
  static void run(const std::function<void(Bench&)>& body,
                  sim::Protocol protocol = sim::Protocol::kRoceV2,
                  nic::Recovery recovery = nic::Recovery::kGoBackN);

  /// Lets `abuse` loose on a new connection, and then throws unless the NICs have kept their rules
  /// and still serve another connection.
  static void survive(Dice& dice, const std::function<void(Bench&, Connection&)>& abuse,
                      sim::Protocol protocol = sim::Protocol::kRoceV2,
                      nic::Recovery recovery = nic::Recovery::kGoBackN);

  void pass_time(Dice& dice) { cpu_.spend(dice.below(64) * Time(100ns)); }
  /// Gives a frame to a NIC as if it had come down the cable.
  void inject(sim::Host& host, wire::Frame frame);

  Connection& bystander() { return *bystander_; }
  /// Those with which the first host was started and the bystander was made.
  [[nodiscard]] const std::vector<Ramrod>& valid_ramrods() const { return valid_ramrods_; }

 private:
  Bench(sim::Protocol protocol, nic::Recovery recovery);

  void ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) override;
  void check_bystander();
  void check_checkers(bool dma_is_confined);

  sim::Cpu cpu_{"cpu"};
  std::deque<sim::Host> hosts_;
  std::deque<sim::Checkers> checkers_;
  std::deque<sim::Strand> strands_;
  std::optional<Connection> bystander_;
  std::vector<Ramrod> valid_ramrods_;
  u64 dma_violations_ = 0;
};

/// A RoCE packet of any kind. Its checksums are right, unless it has been damaged after them.
wire::Frame draw_frame(Dice& dice, wire::Path path, u32 qp_number, const hsi::Sge& target);

/// From the other host to this one.
wire::Path path_to(const Side& receiver, const Side& sender);

}  // namespace qedsim::fuzz

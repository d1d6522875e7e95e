// What a driver may ask of iWARP's firmware, in any order.
#include "firmware/ecore/hwfn.h"
#include "testbench/fuzz/targets/bench.h"

namespace qedsim::fuzz {
namespace {

using hsi::RamrodId;

/// Posts iWARP's ramrods behind ecore's back, for cids and with a handle that ecore does not use.
/// Addresses are never damaged, since the NIC would rightly write to them.
class RawIwarpDriver {
 public:
  RawIwarpDriver(Dice& dice, const Side& side, const wire::TcpPath& path)
      : dice_(dice),
        side_(side),
        path_(path),
        memory_(side.host.memory().allocate_contiguous(kOutput + 8, "fuzzed connection")) {
    encode_into(memory_->bytes().subspan(kSyn), wire::TcpHeader{.header_words = 5, .syn = true});
    encode_into(memory_->bytes().subspan(kOutgoing),
                wire::MpaDepths{dice.one_in(2), dice.one_in(2), 8, true, dice.one_in(2), 8});
  }

  /// Mostly the next step of a connection, and otherwise any ramrod for any of the cids.
  void post_next() {
    constexpr std::array kSteps{RamrodId::kCreateQp,        RamrodId::kTcpOffload,
                                RamrodId::kMpaOffload,      RamrodId::kMpaSendRtr,
                                RamrodId::kQueryQp,         RamrodId::kModifyQp,
                                RamrodId::kAbortTcpOffload, RamrodId::kDestroyQp};
    const bool strays = dice_.one_in(4);
    const RamrodId id = kSteps[(strays ? dice_.below(kSteps.size()) : step_++) % kSteps.size()];
    const u32 usual = id == RamrodId::kTcpOffload ? kTcpCid : kQpCid;
    call(id, strays ? kQpCid + dice_.below(kCids) : usual, data_for(id));
  }

  void clean_up() {
    for (u32 cid = kQpCid; cid < kQpCid + kCids; ++cid) {
      call(RamrodId::kAbortTcpOffload, cid, {});
      call(RamrodId::kDestroyQp, cid, {});
    }
    side_.host.device().cpu().spend(50us);
  }

 private:
  static constexpr u32 kQpCid = 21;
  static constexpr u32 kTcpCid = 22;
  static constexpr u32 kCids = 4;
  // Offsets in `memory_`, which begins with the incoming buffer.
  static constexpr u32 kOutgoing = 512;
  static constexpr u32 kSyn = 1024;
  static constexpr u32 kOutput = 1088;

  void call(RamrodId id, u32 cid, ByteView data) const {
    ecore::SlowPathQueue& queue = side_.host.device().hwfn()->started->slow_path;
    if (queue.call(id, cid, data).status == ECORE_TIMEOUT)
      throw std::logic_error("a ramrod is not answered");
  }

  template <class Data>
  Data damaged(const Data& data) {
    auto bytes = encode(data);
    if (dice_.one_in(2)) dice_.damage(bytes);
    return decode_whole<Data>(bytes);
  }

  hsi::ConnectionReports reports() {
    return {{memory_->bus_address(0), static_cast<u16>(dice_.one_in(8) ? dice_.below(8) : 512)},
            memory_->bus_address(kOutput)};
  }

  hsi::TcpOffloadData tcp_offload() {
    path_.source_port = static_cast<u16>(2000 + dice_.below(4));
    hsi::TcpOffloadData data = damaged(hsi::TcpOffloadData{
        .tcp = hsi::TcpAddresses::of(path_),
        .mss = 1460,
        .side = dice_.one_in(8) ? hsi::TcpSide::kPassive : hsi::TcpSide::kActive,
        .syn_bytes = kSizeOf<wire::TcpHeader>,
        .x_reports_every_end = dice_.one_in(2),
        .mode = hsi::MpaMode::kEnhanced});
    data.syn_address = memory_->bus_address(kSyn);
    data.reports = reports();
    return data;
  }

  hsi::MpaOffloadData mpa_offload() {
    hsi::MpaOffloadData data = damaged(hsi::MpaOffloadData{
        .ird = 8,
        .ord = 8,
        .outgoing = {0, static_cast<u16>(dice_.below(64))},
        .tcp_cid = kTcpCid,
        .mode = dice_.one_in(4) ? hsi::MpaMode::kBasic : hsi::MpaMode::kEnhanced,
        .rtr_types = static_cast<u8>(dice_.below(8))});
    data.outgoing.address = memory_->bus_address(kOutgoing);
    data.reports = reports();
    return data;
  }

  std::vector<u8> data_for(RamrodId id) {
    using State = hsi::IwarpModifyQpData::State;
    constexpr std::array kStates{State::kClosing, State::kError, State::kXTerminate};
    const auto bytes = [](const auto& data) {
      const auto encoded = encode(data);
      return std::vector(encoded.begin(), encoded.end());
    };
    switch (id) {
      case RamrodId::kCreateQp:
        return bytes(damaged(hsi::IwarpCreateQpData{.send_pages = 1,
                                                    .receive_pages = 1,
                                                    .handle = ~u64{0},
                                                    .send_cq = side_.cq.icid(),
                                                    .receive_cq = side_.cq.icid()}));
      case RamrodId::kModifyQp:
        return bytes(damaged(
            hsi::IwarpModifyQpData{.state = kStates[dice_.below(3)], .changes_state = true}));
      case RamrodId::kQueryQp: return bytes(hsi::OutputRequest{memory_->bus_address(kOutput)});
      case RamrodId::kTcpOffload: return bytes(tcp_offload());
      case RamrodId::kMpaOffload: return bytes(mpa_offload());
      default: return {};
    }
  }

  Dice& dice_;
  const Side& side_;
  wire::TcpPath path_;
  std::unique_ptr<platform::DmaMemory> memory_;
  u32 step_ = 0;
};

}  // namespace

void fuzz_iwarp_ramrods(Dice& dice) {
  const auto abuse = [&](Bench& bench, Connection& neighbour) {
    constexpr u32 kMostRamrods = 24;
    auto& [a, b] = neighbour;
    Side server(b.host, false, false);
    cm::EventChannel channel(b.host.cm());
    cm::Id listener(channel);
    listener.listen(0);
    std::unique_ptr<cm::Id> accepted;
    const verbs::PortAddress& from = a.host.spec().address;
    const verbs::PortAddress& to = b.host.spec().address;
    RawIwarpDriver driver(dice, a,
                          {from.mac, to.mac, 0, from.gid, to.gid, 0, listener.local().port});
    for (u32 step = 0; step < kMostRamrods && !dice.spent(); ++step) {
      driver.post_next();
      // A request that is not accepted is rejected, as its id is destroyed.
      platform::Cpu& cpu = b.host.device().cpu();
      auto event = channel.wait(cpu.now() + (dice.one_in(4) ? 0us : 30us));
      if (event && event->request && !accepted && !dice.one_in(4)) {
        accepted = std::move(event->request);
        accepted->accept(server.qp, {});
        cpu.spend(30us);
      }
      bench.pass_time(dice);
    }
    driver.clean_up();
  };
  Bench::survive(dice, abuse, sim::Protocol::kIwarp);
}

}  // namespace qedsim::fuzz

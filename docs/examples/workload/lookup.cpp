// An example of a new kind of workload. A client looks keys up in a server's memory, with one READ
// of the index and a second READ of the value that the index points to. The server's CPU takes no
// part.
#include <cstring>

#include "hal/base/random.h"
#include "sim/drivers/verbs/memory_region.h"
#include "sim/drivers/verbs/queue_pair.h"
#include "sim/host/host.h"
#include "sim/workloads/pairing.h"

namespace {

using namespace qedsim;

/// Each parameter is a scenario key, and is checked, listed and recorded like the built-in ones.
struct LookupSpec final : sim::PairedSpec {
  Param<Count> count{this, "count", 1, {1, 1'000'000}, "Lookups"};
  Param<Count> keys{this, "keys", 64, {1, 4096}, "Keys in the store"};
  Param<Size> value_size{this, "value_size", 64, {8, 4_KiB}, "Of each value"};

  void plan(sim::Plan& plan) override {
    const std::vector<sim::HostPair> pairs = pair_hosts(plan);
    if (pairs.size() != 1) from.refuse("a lookup has one client and one server");
    hosts = pairs.front();
    seed = plan.seed;
    for (const u32 host : {hosts.from, hosts.to}) plan.claim_qps(host, 1, from);
  }
  [[nodiscard]] double planned_messages() const override { return *count; }
  [[nodiscard]] std::unique_ptr<sim::Workload> instantiate(const sim::Site& site) const override;

  sim::HostPair hosts{};
  u64 seed = 0;
};

struct End {
  End(sim::Host& host, u64 bytes)
      : user(host.device()),
        memory(host.memory().allocate(bytes, 12, "store")),
        region(domain, *memory, {.remote_read = true}) {}

  verbs::UserContext user;
  verbs::ProtectionDomain domain{user};
  std::unique_ptr<platform::DmaMemory> memory;
  verbs::MemoryRegion region;
  verbs::CompletionQueue cq{user, 16};
  verbs::QueuePair qp{domain, cq, cq};
};

class Lookup final : public sim::Workload {
 public:
  Lookup(const LookupSpec& spec, sim::Site site) : spec_(spec), site_(std::move(site)) {
    result_.flows.push_back({.from = *spec.from, .to = *spec.to});
  }

  void set_up() override {
    try {
      client_.emplace(*site_.hosts[spec_.hosts.from], *spec_.value_size);
      server_.emplace(*site_.hosts[spec_.hosts.to], value_at(*spec_.keys));
      client_->qp.connect(server_->qp.endpoint());
      server_->qp.connect(client_->qp.endpoint());
      fill_store();
    } catch (const verbs::Error&) {
      result_.status = "setup_failed";
    }
  }

  void run() override {
    Random random(spec_.seed, *spec_.name);
    sim::FlowResult& flow = result_.flows.front();
    flow.start = site_.cpu.now();
    while (result_.status.empty() && result_.messages < *spec_.count && !is_winding_down_) {
      if (!look_up(static_cast<u32>(random.below(*spec_.keys)))) break;
      flow.bytes = result_.bytes;
      flow.finish = site_.cpu.now();
    }
    if (result_.status.empty() && !site_.cpu.halted()) result_.status = "ok";
  }

  void tear_down() override {
    client_.reset();
    server_.reset();
  }
  void wind_down() override { is_winding_down_ = true; }
  void close_files() override {}
  [[nodiscard]] const sim::WorkloadResult& result() const override { return result_; }

 private:
  /// Returns the offset of a key's value. The store begins with the index, which lists these
  /// offsets.
  [[nodiscard]] u64 value_at(u32 key) const {
    return *spec_.keys * sizeof(u64) + u64{key} * *spec_.value_size;
  }

  void fill_store() {
    const ByteSpan store = server_->region.bytes();
    for (u32 key = 0; key < *spec_.keys; ++key) {
      const u64 offset = value_at(key);
      std::memcpy(&store[key * sizeof offset], &offset, sizeof offset);
      std::ranges::fill(store.subspan(offset, *spec_.value_size), static_cast<u8>(key));
    }
  }

  bool look_up(u32 key) {
    const Time began = site_.cpu.now();
    const ByteView found = client_->region.bytes().first(*spec_.value_size);
    u64 offset = 0;
    if (!read(key * sizeof offset, sizeof offset)) return false;
    std::memcpy(&offset, found.data(), sizeof offset);
    if (!read(offset, *spec_.value_size)) return false;

    for (const u8 byte : found) result_.mismatched_bytes += byte != static_cast<u8>(key) ? 1 : 0;
    ++result_.messages;
    result_.bytes += found.size();
    result_.latency.add(site_.cpu.now() - began);
    return true;
  }

  /// Posts a READ and blocks in simulated time until it completes. Returns false if the READ has
  /// failed or the run has ended.
  bool read(u64 offset, u32 length) {
    const hsi::Sge local = client_->region.slice(0, length);
    client_->qp.post_send({.opcode = verbs::Opcode::kRead,
                           .local = {&local, 1},
                           .remote = server_->region.slice(offset, length)});
    const auto done = client_->cq.wait();
    if (!done.empty() && !done.front().ok()) result_.status = done.front().status;
    return !done.empty() && done.front().ok();
  }

  const LookupSpec& spec_;
  sim::Site site_;
  std::optional<End> client_;
  std::optional<End> server_;
  sim::WorkloadResult result_;
  bool is_winding_down_ = false;
};

std::unique_ptr<sim::Workload> LookupSpec::instantiate(const sim::Site& site) const {
  return std::make_unique<Lookup>(*this, site);
}

const sim::WorkloadKind kLookupKind("lookup", []() -> std::unique_ptr<sim::WorkloadSpec> {
  return std::make_unique<LookupSpec>();
});

}  // namespace

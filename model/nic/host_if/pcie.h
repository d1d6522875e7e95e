#pragma once

#include "model/nic/host_if/pcie_link.h"
#include "model/nic/host_if/transfer.h"
#include "model/nic/waits_for.h"

namespace qedsim::nic {

/// The far end of the link, in SystemC time.
class PcieUpstream {
 public:
  virtual ~PcieUpstream() = default;
  /// The burst's last TLP reaches the root complex at `arrival`.
  virtual void forward(Burst&& burst, Time arrival) = 0;
  /// The completion of the host's oldest read reaches the root complex at `arrival`.
  virtual void complete_read(u32 value, Time arrival) = 0;
};

/// Times both directions of the PCIe link by their TLPs. Bursts go up in order.
class Pcie : public Block {
 public:
  /// The answer to a read burst. It is delivered with the time of its first bit.
  struct Completion {
    u64 address;
    u32 length;
    u32 tag;
    bool ok;

    static void fields(auto& completion, auto&& field) {
      field("address", completion.address);
      field("size", completion.length);
      field("tag", completion.tag);
      field("ok", completion.ok);
    }
  };

  Pcie(const sc_core::sc_module_name& name, ClockDomain& domain, const PcieLink& link,
       PcieUpstream& upstream);

  Input<Burst> bursts{this, "in_burst"};
  Output<BurstDone> reads_done{this};
  Output<BurstDone> writes_done{this};

  Inbox<Completion> completions{this, "in_completion"};
  Inbox<HostAccess> host_writes{this, "in_host_access"};
  Output<HostAccess> doorbells{this};
  Output<HostAccess> registers{this};
  Input<u32> read_data{this, "in_read_data"};

 private:
  struct TagRelease {
    Cycle at;
    u32 count;
  };

  void step(Cycle now) override;
  void show_state(Fields& field) const override;
  void receive_host_write();
  void receive_completion();
  Cycle occupy_downstream(Time arrival, u32 bytes);
  void send(Cycle now);
  Time occupy_upstream(u32 bytes);
  [[nodiscard]] bool has_tags(u32 count) const;
  bool claim_tags(u32 count);

  const PcieLink& link_;
  PcieUpstream& upstream_;
  BitRate rate_;
  Time upstream_free_{};
  Time downstream_free_{};
  Ring<TagRelease> tag_releases_;

  Counter upstream_bytes_{this, "upstream_bytes", "TLP bytes toward the host, overheads included"};
  Counter downstream_bytes_{this, "downstream_bytes",
                            "TLP bytes from the host, overheads included"};
  Traced<u16> tags_in_use_{this, "tags_in_use", "Read TLPs that await their data"};
};

}  // namespace qedsim::nic

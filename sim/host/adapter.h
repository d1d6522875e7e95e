#pragma once

#include "firmware/storm/storm.h"
#include "sim/drivers/cm/manager.h"
#include "sim/drivers/sockets/socket.h"
#include "sim/host/firmware_socket.h"
#include "sim/host/params.h"
#include "sim/host/root_complex.h"

namespace qedsim::sim {

class Host;

/// One of a host's NICs, with its firmware, its root complex and usually qedsim's drivers.
struct Adapter final : private platform::MilestoneObserver {
  /// Construct it while the host's `sc_module` is being constructed. `number` is the N of `nicN`.
  Adapter(Host& owner, u32 number, platform::Cpu& cpu, const KernelOptions& options);
  ~Adapter() override;

  /// What results call a workload's end on this NIC: `HOST` for nic0, and else `HOST.nicN`.
  [[nodiscard]] std::string name() const;
  /// Returns the name of a per-NIC part of the host: `part` for nic0, and else `part` followed by
  /// the NIC's index.
  [[nodiscard]] std::string numbered(std::string_view part) const;
  /// Adds to the taps of the NIC's port.
  void tap(platform::FrameTap& tap);

  /// Counts the objects that the host's own software holds for the whole run, which are therefore
  /// not leaks. The keys are the leak checker's names for the kinds of object.
  [[nodiscard]] std::map<std::string_view, u32> residents() const;

  /// Reports the milestones of one QP's requests to `observer`. A null `observer` ends the reports.
  void observe(u16 icid, platform::MilestoneObserver* observer);
  /// Null if the QP has no observer.
  [[nodiscard]] platform::MilestoneObserver* observer_of(u16 icid) const;

  /// Passes each frame to several taps, because a NIC accepts only one.
  struct Taps final : platform::FrameTap {
    void sent(const wire::Frame& frame, Time time) override;
    void received(const wire::Frame& frame, Time time) override;

    std::vector<platform::FrameTap*> all;
  };

  Host& host;
  u32 index;
  verbs::PortAddress address;
  Taps taps;
  storm::Storm storm;
  FirmwareSocket firmware{storm};
  nic::Nic nic;
  RootComplex root_complex;
  // These three are empty if the host runs a user's driver in place of the verbs driver.
  std::optional<verbs::Device> device;
  std::optional<cm::Manager> cm;
  std::unique_ptr<sockets::Stack> sockets;
  /// The PCI function of a user's driver that has ended successfully, and so should have freed all
  /// its resources.
  ecore_hwfn* released = nullptr;

 private:
  void passed(u16 icid, platform::Milestone milestone, u16 wqes, Time time) override;

  std::vector<platform::MilestoneObserver*> observers_;  ///< Indexed by QP.
};

}  // namespace qedsim::sim

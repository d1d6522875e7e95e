// The verbs driver. Objects are made by their constructors, which block and throw verbs::Error,
// and given back by their destructors. Each must outlive those that were made from it.
#pragma once

#include <stdexcept>

#include "firmware/ecore/extensions.h"
#include "firmware/ecore/hwfn.h"
#include "hal/base/component.h"
#include "hal/base/param.h"
#include "sim/drivers/verbs/frame_port.h"
#include "sim/drivers/verbs/page_list.h"

namespace qedsim::verbs {

class CompletionQueue;
class DatagramQp;
class MemoryRegion;
class QueuePair;
class SharedReceiveQueue;

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws an Error that names `call`, unless it has succeeded.
void require(ecore::Status status, std::string_view call);

/// The CPU time that the driver is charged.
struct CpuCosts : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Duration> post{this, "post", 64ns, {0ns, 1ms}, "To post one work request"};
  Param<Duration> batched_post{this,
                               "batched_post",
                               24ns,
                               {0ns, 1ms},
                               "To post each further request that shares its doorbell"};
  Param<Duration> poll{this, "poll", 32ns, {0ns, 1ms}, "For a poll that finds completions"};
  Param<Duration> interrupt{
      this, "interrupt", 2us, {0ns, 1ms}, "From an MSI-X message until the waiting thread runs"};
};

/// How a port is known on the network.
struct PortAddress {
  wire::RoceMode mode;  ///< On iWARP it only tells the IP version.
  wire::MacAddress mac;
  wire::Gid gid;
  u16 vlan = 0;
  bool is_iwarp = false;
  /// A live peer may remember an earlier run from this address, so with one this is random. It goes
  /// into the names that must not be taken for that run's: IDs, XIDs, PSNs and ports.
  u32 boot_id = 0;
};

/// What each end of a connection must learn of the other.
struct Endpoint {
  PortAddress port;
  u32 qp_number;
  u32 first_psn;
};

/// One NIC, with one CNQ.
class Device : public Component {
 public:
  /// Does not block. It starts the NIC, and then serves its interrupts, on a thread of its own.
  Device(Component* nic, const platform::Host& host, const CpuCosts& costs, PortAddress address,
         u16 ethernet_mtu, ecore::CongestionSetup congestion = {},
         const ecore_iwarp_params& iwarp = {});

  [[nodiscard]] Time local_time() const override { return cpu().now(); }
  [[nodiscard]] const PortAddress& address() const { return address_; }
  [[nodiscard]] platform::Cpu& cpu() const { return hwfn_.host.cpu; }
  [[nodiscard]] platform::Memory& memory() const { return hwfn_.host.memory; }
  ecore_hwfn* hwfn() { return &hwfn_; }
  /// Throws an Error if the NIC would not start.
  void await_start();
  /// For destructors. `destroy` is tried again if the firmware refuses. If the object stays on the
  /// device all the same, the memory that it could reach is put in quarantine, so its owners may
  /// free it as usual.
  void give_back(ObjectId object, const std::function<ecore::Status()>& destroy);
  /// Tags differ from one registration to the next, so that a stale key stops working.
  u8 next_key_tag() { return key_tag_++; }
  u32 next_address_handle() { return address_handles_++; }

  [[nodiscard]] u16 ethernet_mtu() const { return ethernet_mtu_; }
  /// The largest that fits in the Ethernet MTU; 0 if none does.
  [[nodiscard]] u32 path_mtu() const;
  void set_ethernet_mtu(u16 mtu);
  [[nodiscard]] bool port_is_up();
  /// Called as from an interrupt, so it must not block. It stays for as long as the device.
  void on_event(std::function<void(hsi::DeviceEvent)> handler) {
    event_handlers_.push_back(std::move(handler));
  }

  /// For frames that are not RoCE. It is opened on first use, which blocks, and then stays open.
  FramePort& ethernet_port();

 private:
  friend class CompletionQueue;
  friend class DatagramQp;
  friend class MemoryRegion;
  friend class QueuePair;
  friend class SharedReceiveQueue;
  friend class UserContext;

  static constexpr u32 kCnqEntries = 0x4000;

  void run();
  void start();
  void serve_interrupt();
  void acknowledge(u32 updates_seen);
  void on_async_event(hsi::AsyncEvent event, u64 handle);
  FramePort& datagram_port();
  void on_datagram(ByteView frame);

  ecore_hwfn hwfn_;
  const CpuCosts& costs_;
  PortAddress address_;
  u16 ethernet_mtu_;
  ecore::CongestionSetup congestion_;
  ecore_iwarp_params iwarp_;
  u8 key_tag_ = 0;
  u32 address_handles_ = 0;
  std::vector<std::function<void(hsi::DeviceEvent)>> event_handlers_;
  std::optional<FramePort> datagram_port_;
  std::optional<FramePort> ethernet_port_;
  std::optional<ecore::Status> start_status_;
  platform::WaitQueue started_;

  std::optional<PagedRing> cnq_;
  std::unique_ptr<platform::DmaMemory> status_block_;
  u64 cnq_consumed_ = 0;
  std::optional<Time> interrupted_at_;
  platform::WaitQueue interrupted_;

  // Handles are never used twice, so a late entry for a dead object finds nothing.
  u64 last_handle_ = 0;
  std::map<u64, CompletionQueue*> cqs_;
  std::map<u64, QueuePair*> qps_;
  std::map<u64, SharedReceiveQueue*> srqs_;
  std::map<u32, DatagramQp*> datagram_qps_;
  std::map<u32, const MemoryRegion*> regions_;

  Counter posts_{this, "posts", "Send requests posted"};
  Counter completions_{this, "completions", "Work completions polled"};
  Counter interrupts_{this, "interrupts", "CNQ interrupts served"};
  Counter async_events_{this, "async_events", "Asynchronous events received"};
  Counter dropped_no_datagram_qp_{this, "dropped_no_datagram_qp",
                                  "UD packets for another address, or for a QP that is absent"};
  Counter dropped_datagram_key_{this, "dropped_datagram_key",
                                "UD packets with the wrong Q_Key or P_Key"};
  Counter dropped_no_receive_{this, "dropped_no_receive",
                              "UD packets that found no receive posted"};
};

/// One user of a device, with a doorbell page of its own. Waits for the device to start.
class UserContext {
 public:
  explicit UserContext(Device& device);
  UserContext(const UserContext&) = delete;
  UserContext& operator=(const UserContext&) = delete;
  ~UserContext();

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] u16 dpi() const { return user_.dpi; }
  void ring(u32 doorbell, ByteView payload) const;

 private:
  friend class Doorbell;

  Device& device_;
  ecore_rdma_add_user_out_params user_{};
};

/// One queue's doorbell, with the value that ecore rings again if the device has lost any.
class Doorbell {
 public:
  Doorbell(const UserContext& user, u32 offset, ByteView value);
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  ~Doorbell();

  void remember(ByteView value) { std::ranges::copy(value, last_.begin()); }
  void ring(ByteView value) {
    remember(value);
    user_.ring(offset_, value);
  }

 private:
  const UserContext& user_;
  u32 offset_;
  Bytes<sizeof(u64)> last_{};
};

class ProtectionDomain {
 public:
  explicit ProtectionDomain(UserContext& user);
  ProtectionDomain(const ProtectionDomain&) = delete;
  ProtectionDomain& operator=(const ProtectionDomain&) = delete;
  ~ProtectionDomain();

  [[nodiscard]] UserContext& user() const { return user_; }
  [[nodiscard]] Device& device() const { return user_.device(); }
  [[nodiscard]] u16 id() const { return id_; }

 private:
  UserContext& user_;
  u16 id_ = 0;
};

}  // namespace qedsim::verbs

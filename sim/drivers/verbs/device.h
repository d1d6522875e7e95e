// The verbs driver. Each object's constructor creates it on the device, blocks, and throws
// verbs::Error on failure. Its destructor destroys it on the device. An object must outlive the
// objects that were created from it.
#pragma once

#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

#include "firmware/ecore/extensions.h"
#include "firmware/ecore/hwfn.h"
#include "hal/base/component.h"
#include "hal/base/param.h"
#include "sim/drivers/verbs/extension_terms.h"
#include "sim/drivers/verbs/frame_port.h"
#include "sim/drivers/verbs/page_list.h"

namespace qedsim::verbs {

class CompletionQueue;
class DatagramQp;
class MemoryRegion;
class QueuePair;
class ReservedKey;
class ReservedQpNumbers;
class SharedReceiveQueue;

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws an Error that names `call`, unless `status` is ECORE_SUCCESS.
void require(ecore::Status status, std::string_view call);

/// The simulated CPU time that the driver's operations take.
struct CpuCosts : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Duration> post{this, "post", 64ns, {0ns, 1ms}, "CPU time to post one work request"};
  Param<Duration> batched_post{this,
                               "batched_post",
                               24ns,
                               {0ns, 1ms},
                               "CPU time to post each further request that shares a doorbell"};
  Param<Duration> poll{
      this, "poll", 32ns, {0ns, 1ms}, "CPU time for a poll that finds completions"};
  Param<Duration> interrupt{this,
                            "interrupt",
                            2us,
                            {0ns, 1ms},
                            "Time from an MSI-X message until the waiting thread runs"};
};

/// A port's network addresses.
struct PortAddress {
  wire::RoceMode mode;  ///< On iWARP, this gives only the IP version.
  wire::MacAddress mac;
  wire::Gid gid;
  u16 vlan = 0;
  bool is_iwarp = false;
  /// This value is mixed into CM IDs, XIDs, PSNs and port numbers. It is random when there is a
  /// live peer (a real machine), which may still hold state from an earlier run at this address.
  u32 boot_id = 0;
  /// RoCEv1's GID is link-local, but Linux starts SMC-R only from a TCP connection on a routable
  /// address. Beside a Linux host, such a port therefore has an IPv4 address too.
  std::optional<wire::Gid> ipv4;

  /// The address of the host's TCP.
  [[nodiscard]] wire::Gid ip() const { return ipv4.value_or(gid); }
};

/// The address of a QP, which the two ends of a connection must exchange.
struct Endpoint {
  PortAddress port;
  u32 qp_number;
  u32 first_psn;
};

/// The driver's instance for one NIC. It uses one CNQ (completion notification queue).
class Device : public Component {
 public:
  /// Does not block. A new thread starts the NIC, and then handles its interrupts.
  Device(Component* nic, const platform::Host& host, const CpuCosts& costs, PortAddress address,
         u16 ethernet_mtu, ecore::CongestionSetup congestion = {},
         const ecore_iwarp_params& iwarp = {}, ExtensionSetup extensions = {});

  [[nodiscard]] Time local_time() const override { return cpu().now(); }
  [[nodiscard]] const PortAddress& address() const { return address_; }
  [[nodiscard]] platform::Cpu& cpu() const { return hwfn_.host.cpu; }
  [[nodiscard]] platform::Memory& memory() const { return hwfn_.host.memory; }
  ecore_hwfn* hwfn() { return &hwfn_; }
  ExtensionTerms& extensions() { return extensions_; }
  /// Blocks until the NIC has started. Throws an Error if the start failed.
  void await_start();
  /// Adds a step that runs once the NIC has started, and before `await_start` returns to anybody.
  void on_start(std::function<void()> step) { start_steps_.push_back(std::move(step)); }
  /// Whether an RC QP has had that number, or it is reserved for one.
  [[nodiscard]] bool knows_qp(u32 number) const { return known_qps_.contains(number); }
  /// Calls `destroy` on behalf of a destructor, and retries once if the firmware refuses. If the
  /// object still exists on the device after that, the memory that it could reach is quarantined,
  /// so that its owners may free it as usual.
  void destroy_object(ObjectId object, const std::function<ecore::Status()>& destroy);
  /// Returns the low byte of a new memory key. It changes with each registration, so that a stale
  /// key stops working.
  u8 next_key_tag() { return key_tag_++; }
  u32 next_address_handle() { return address_handles_++; }

  [[nodiscard]] u16 ethernet_mtu() const { return ethernet_mtu_; }
  /// Returns the largest path MTU that fits in the Ethernet MTU, or 0 if none fits.
  [[nodiscard]] u32 path_mtu(wire::Service service = wire::Service::kRc) const;
  void set_ethernet_mtu(u16 mtu);
  [[nodiscard]] bool port_is_up();
  /// Adds a handler for device events, for the life of the device. The handler runs in interrupt
  /// context, so it must not block.
  void on_event(std::function<void(hsi::DeviceEvent)> handler) {
    event_handlers_.push_back(std::move(handler));
  }

  /// Returns the LL2 port for frames that are not RoCE. The first call opens the port and blocks.
  /// The port then stays open.
  FramePort& ethernet_port();

 private:
  friend class CompletionQueue;
  friend class DatagramQp;
  friend class MemoryRegion;
  friend class QueuePair;
  friend class ReservedQpNumbers;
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
  std::vector<std::function<void()>> start_steps_;
  platform::WaitQueue started_;

  std::optional<PagedRing> cnq_;
  std::unique_ptr<platform::DmaMemory> status_block_;
  u64 cnq_consumed_ = 0;
  std::optional<Time> interrupted_at_;
  platform::WaitQueue interrupted_;

  // Handles are never reused, so a late event or CQE for a destroyed object matches nothing.
  u64 last_handle_ = 0;
  std::map<u64, CompletionQueue*> cqs_;
  std::unordered_map<u64, QueuePair*> qps_;
  std::unordered_set<u32> known_qps_;
  std::map<u64, SharedReceiveQueue*> srqs_;
  std::map<u32, DatagramQp*> datagram_qps_;
  std::map<u32, const MemoryRegion*> regions_;

  Counter posts_{this, "posts", "Send requests posted"};
  Counter completions_{this, "completions", "Work completions polled"};
  Counter interrupts_{this, "interrupts", "CNQ interrupts served"};
  Counter async_events_{this, "async_events", "Asynchronous events received"};
  Counter dropped_no_datagram_qp_{
      this, "dropped_no_datagram_qp",
      "UD packets for another address, or for a QP that does not exist"};
  Counter dropped_datagram_key_{this, "dropped_datagram_key",
                                "UD packets with the wrong Q_Key or P_Key"};
  Counter dropped_no_receive_{this, "dropped_no_receive",
                              "UD packets that found no receive posted"};
  ExtensionTerms extensions_;
};

/// One user of a device, with its own doorbell page. The constructor waits for the device to start.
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

/// One queue's doorbell. It keeps the latest value, which ecore's doorbell recovery writes again if
/// the device has dropped doorbells.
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

/// The XRC targets of a domain deliver requests to the XRC SRQs of that domain. It belongs to no
/// user, since its purpose is to be shared.
class XrcDomain {
 public:
  explicit XrcDomain(Device& device);
  XrcDomain(const XrcDomain&) = delete;
  XrcDomain& operator=(const XrcDomain&) = delete;
  ~XrcDomain();

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] u16 id() const { return id_; }

 private:
  Device& device_;
  u16 id_ = 0;
};

}  // namespace qedsim::verbs

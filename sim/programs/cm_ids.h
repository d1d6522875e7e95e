// A process's rdma_cm ids and their events.
#pragma once

#include <netinet/in.h>
// After the C library's, whose definitions it then leaves alone.
#include <rdma/rdma_user_cm.h>

#include "sim/programs/user_qp.h"

namespace qedsim::programs {

/// `enum rdma_cm_event_type`.
enum class CmEvent : u8 {
  kAddressResolved,
  kAddressError,
  kRouteResolved,
  kConnectRequest = 4,
  kConnectResponse,
  kConnectError,
  kUnreachable,
  kRejected,
  kEstablished,
  kDisconnected,
  kTimewaitExit = 15,
};

class CmIds;

struct CmId final : UserQp::Connection {
  CmId(CmIds& all, u32 number) : ids(all), handle(number) {}

  void close() override;
  void abandon() override;
  /// Throws a Refusal once it has been abandoned.
  [[nodiscard]] cm::Id& connection() const;

  CmIds& ids;
  u32 handle;
  std::unique_ptr<cm::Id> id;
  /// Where its events are read.
  File* file = nullptr;
  /// What the library knows it by; 0 for a request that is not yet accepted.
  u64 user_handle = 0;
  u32 events_reported = 0;

  /// An id that listens on the wildcard address belongs to no device.
  bool has_device = false;
  bool has_route = false;
  bool is_connected = false;
  bool has_ended = false;
  u16 family = AF_UNSPEC;
  u8 type_of_service = 0;
  std::optional<u8> ack_timeout;
};

/// All share one channel of the connection manager, so that any can move to another file.
class CmIds {
 public:
  explicit CmIds(cm::Manager& manager);
  CmIds(const CmIds&) = delete;
  CmIds& operator=(const CmIds&) = delete;

  CmId& create(File& file, u64 user_handle);
  /// Throws a Refusal if there is none.
  [[nodiscard]] const std::shared_ptr<CmId>& at(u32 handle) const;
  /// Takes back its unread events, and rejects a listener's unread requests.
  void destroy(u32 handle);
  /// Those of one file, or all.
  void clear(const File* file = nullptr);
  void move(CmId& id, File& file);

  void post(CmId& id, CmEvent type) {
    post(id, {.id = id.handle, .event = static_cast<u32>(type)});
  }
  /// Throws a Refusal with EAGAIN if the file has none.
  rdma_ucm_event_resp take_event(File& file);

 private:
  struct Pending {
    CmId* owner;  ///< Of a request, the listener.
    rdma_ucm_event_resp event;
  };

  CmId& adopt(std::unique_ptr<cm::Id> id, File& file);
  void on_event(cm::Event event);
  void post(CmId& owner, const rdma_ucm_event_resp& event);
  [[nodiscard]] std::deque<Pending>::iterator first_event_of(const File& file);
  void refresh(File& file);

  cm::EventChannel channel_;
  u32 last_handle_ = 0;
  std::map<u32, std::shared_ptr<CmId>> ids_;
  std::deque<Pending> events_;
};

}  // namespace qedsim::programs

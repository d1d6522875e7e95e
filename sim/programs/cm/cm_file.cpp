// CmFile's table of commands, and the commands for ids, their options and their events.
#include "sim/programs/cm/cm_file.h"

namespace qedsim::programs {
namespace {

/// Returns the port space of a new id, and the type of its QP.
std::pair<cm::PortSpace, CmQpType> kind_of(const rdma_ucm_create_id& request) {
  const CmQpType type{request.qp_type};
  switch (request.ps) {
    case RDMA_PS_TCP: return {cm::PortSpace::kConnected, CmQpType::kRc};
    case RDMA_PS_UDP: return {cm::PortSpace::kDatagram, CmQpType::kUd};
    case RDMA_PS_IPOIB: throw SyscallError::unsupported("rdma_create_id with RDMA_PS_IPOIB");
    case RDMA_PS_IB: break;
    default:
      throw SyscallError(EINVAL,
                         fmt::format("rdma_create_id: there is no port space {:#x}", request.ps));
  }
  using enum CmQpType;
  if (type != kAny && type != kRc && type != kXrcSend && type != kXrcReceive) {
    throw SyscallError::unsupported(fmt::format("RDMA_PS_IB with the QP type {}", request.qp_type));
  }
  return {cm::PortSpace::kInfiniband, type};
}

[[noreturn]] void refuse_cm_command(u32 number) {
  switch (number) {
    // librdmacm sends this once, to find out whether there are AF_IB addresses. If there are none,
    // it sends neither this nor the next two again.
    case RDMA_USER_CM_CMD_BIND: throw SyscallError(EAFNOSUPPORT);
    case RDMA_USER_CM_CMD_RESOLVE_ADDR:
    case RDMA_USER_CM_CMD_QUERY: throw SyscallError::unsupported("rdma_cm's commands for AF_IB");
    case RDMA_USER_CM_CMD_JOIN_IP_MCAST:
    case RDMA_USER_CM_CMD_JOIN_MCAST: throw SyscallError::unsupported("rdma_join_multicast");
    case RDMA_USER_CM_CMD_LEAVE_MCAST:
      throw SyscallError(ENOENT, "rdma_leave_multicast: the id is in no group");
    case RDMA_USER_CM_CMD_GET_OPTION:
      throw SyscallError(ENOSYS, "rdma_cm's options cannot be read");
    default: throw SyscallError(EINVAL, fmt::format("rdma_cm has no command {}", number));
  }
}

}  // namespace

void require_id_state(bool is_allowed, const CmId& id, std::string_view call) {
  if (is_allowed) return;
  std::string_view state = name_of(id.state());
  if (id.state() == cm::IdState::kIdle && id.is_bound()) state = "bound";
  if (id.state() == cm::IdState::kResolved) state = id.route ? "routed" : "without a route";
  throw SyscallError(EINVAL, fmt::format("{}: the id is {}", call, state));
}

CmFile::CmFile(Process& process, CmIds& ids)
    : DeviceFile(process, FileKind::kCm), device_(*process.adapter().device), ids_(ids) {}

void CmFile::execute(Command& command) {
  struct Handler {
    void (CmFile::*run)(Command&);
    /// The size of the response in the oldest library, which lacks the later fields.
    std::size_t least_room = 0;
  };
  static const std::map<u32, Handler> handlers{
      {RDMA_USER_CM_CMD_CREATE_ID, {&CmFile::create_id, sizeof(rdma_ucm_create_id_resp)}},
      {RDMA_USER_CM_CMD_DESTROY_ID, {&CmFile::destroy_id, sizeof(rdma_ucm_destroy_id_resp)}},
      {RDMA_USER_CM_CMD_BIND_IP, {&CmFile::bind_ip}},
      {RDMA_USER_CM_CMD_RESOLVE_IP, {&CmFile::resolve_ip}},
      {RDMA_USER_CM_CMD_RESOLVE_ROUTE, {&CmFile::resolve_route}},
      {RDMA_USER_CM_CMD_QUERY_ROUTE,
       {&CmFile::query_route, offsetof(rdma_ucm_query_route_resp, ibdev_index)}},
      {RDMA_USER_CM_CMD_LISTEN, {&CmFile::listen}},
      {RDMA_USER_CM_CMD_CONNECT, {&CmFile::connect}},
      {RDMA_USER_CM_CMD_ACCEPT, {&CmFile::accept}},
      {RDMA_USER_CM_CMD_REJECT, {&CmFile::reject}},
      {RDMA_USER_CM_CMD_DISCONNECT, {&CmFile::disconnect}},
      {RDMA_USER_CM_CMD_INIT_QP_ATTR, {&CmFile::init_qp_attr, sizeof(ib_uverbs_qp_attr)}},
      {RDMA_USER_CM_CMD_GET_EVENT, {&CmFile::get_event, offsetof(rdma_ucm_event_resp, reserved)}},
      {RDMA_USER_CM_CMD_SET_OPTION, {&CmFile::set_option}},
      {RDMA_USER_CM_CMD_NOTIFY, {&CmFile::notify}},
      {RDMA_USER_CM_CMD_MIGRATE_ID, {&CmFile::migrate_id}}};

  const auto header = command.take<rdma_ucm_cmd_hdr>();
  const auto handler = handlers.find(header.cmd);
  if (handler == handlers.end()) refuse_cm_command(header.cmd);
  if (header.out < handler->second.least_room) {
    throw SyscallError(ENOSPC, "rdma_cm: the response does not fit in its buffer");
  }
  command.limit_answer(header.out);
  try {
    (this->*handler->second.run)(command);
  } catch (const cm::PortInUse& error) {
    throw SyscallError(error.has_same_address ? EADDRINUSE : EADDRNOTAVAIL,
                       fmt::format("rdma_cm: {}", error.what()));
  }
}

const std::shared_ptr<CmId>& CmFile::find(u32 handle) const {
  const std::shared_ptr<CmId>& id = ids_.at(handle);
  if (id->file != this) throw SyscallError(EINVAL, "rdma_cm: the id belongs to another channel");
  return id;
}

const std::shared_ptr<CmId>& CmFile::find_on_device(u32 handle, std::string_view call) const {
  const std::shared_ptr<CmId>& id = find(handle);
  if (!id->has_device)
    throw SyscallError(EINVAL, fmt::format("{}: the id is not bound to a device", call));
  return id;
}

void CmFile::create_id(Command& command) {
  const auto request = command.take<rdma_ucm_create_id>();
  const auto [space, qp_type] = kind_of(request);
  CmId& id = ids_.create(*this, request.uid, space);
  id.qp_type = qp_type;
  command.answer(request.response, rdma_ucm_create_id_resp{id.handle});
}

void CmFile::destroy_id(Command& command) {
  const auto request = command.take<rdma_ucm_destroy_id>();
  command.answer(request.response, rdma_ucm_destroy_id_resp{find(request.id)->events_reported});
  ids_.destroy(request.id);
}

void CmFile::migrate_id(Command& command) {
  const auto request = command.take<rdma_ucm_migrate_id>();
  CmId& id = *ids_.at(request.id);
  ids_.move(id, *this);
  command.answer(request.response, rdma_ucm_migrate_resp{id.events_reported});
}

void CmFile::get_event(Command& command) {
  command.answer(command.take<rdma_ucm_get_event>().response, ids_.take_event(*this));
}

void CmFile::set_option(Command& command) {
  const auto request = command.take<rdma_ucm_set_option>();
  CmId& id = *find(request.id);
  if (request.level == RDMA_OPTION_IB && request.optname == RDMA_OPTION_IB_PATH)
    return set_path(id, request);
  if (request.level == RDMA_OPTION_ID && request.optname <= RDMA_OPTION_ID_ACK_TIMEOUT)
    return set_id_option(id, request);
  throw SyscallError(ENOSYS, fmt::format("rdma_set_option: level {} has no option {}",
                                         request.level, request.optname));
}

template <class Value>
Value CmFile::read_option(const rdma_ucm_set_option& request) {
  Bytes<sizeof(Value)> bytes{};
  if (request.optlen != bytes.size()) {
    throw SyscallError(EINVAL, fmt::format("rdma_set_option: the length of option {} is {}, not {}",
                                           request.optname, bytes.size(), request.optlen));
  }
  process_.memory().read(request.optval, bytes);
  return std::bit_cast<Value>(bytes);
}

void CmFile::set_id_option(CmId& id, const rdma_ucm_set_option& request) {
  if (request.optname == RDMA_OPTION_ID_TOS) {
    id.type_of_service = read_option<u8>(request);
    // Linux reports success here too.
    if (!port().is_iwarp && id.route && id.route->traffic_class != id.type_of_service) {
      process_.warn_once("RDMA_OPTION_ID_TOS has no effect once the id has a route");
    }
  } else if (request.optname == RDMA_OPTION_ID_REUSEADDR) {
    const bool reuses = read_option<int>(request) != 0;
    require_id_state(reuses ? id.state() != cm::IdState::kListening : !id.is_bound(), id,
                     "RDMA_OPTION_ID_REUSEADDR");
    id.connection().binding().reuses_port = reuses;
  } else if (request.optname == RDMA_OPTION_ID_AFONLY) {
    const bool is_one_family = read_option<int>(request) != 0;
    require_id_state(id.state() == cm::IdState::kIdle, id, "RDMA_OPTION_ID_AFONLY");
    id.is_one_family = is_one_family;
    if (id.is_bound()) apply_family(id, id.source.sin6_family);
  } else {
    const u8 timeout = read_option<u8>(request);
    if (id.qp_type != CmQpType::kRc && id.qp_type != CmQpType::kXrcSend) {
      throw SyscallError(EINVAL, "RDMA_OPTION_ID_ACK_TIMEOUT needs an id whose QP awaits ACKs");
    }
    id.ack_timeout = timeout;
  }
}

}  // namespace qedsim::programs

// Dispatches a context's commands and doorbells.
#include "sim/programs/verbs/verbs_file.h"

#include "hal/hsi/doorbell.h"
#include "sim/programs/program.h"

namespace qedsim::programs {

static_assert(kDoorbellPageBytes == hsi::kDpiBytes);

VerbsFile::VerbsFile(Process& process)
    : DeviceFile(process, FileKind::kVerbs), device_(*process.adapter().device) {}

VerbsFile::~VerbsFile() = default;

const VerbsFile::Handler& VerbsFile::handler_of(u32 command) {
  constexpr u32 kExtended = IB_USER_VERBS_CMD_FLAG_EXTENDED;
  static const std::map<u32, Handler> handlers{
      {IB_USER_VERBS_CMD_GET_CONTEXT,
       {"ibv_open_device",
        &VerbsFile::get_context,
        {sizeof(ib_uverbs_get_context), sizeof(ib_uverbs_get_context_resp)}}},
      {IB_USER_VERBS_CMD_QUERY_DEVICE,
       {"ibv_query_device",
        &VerbsFile::query_device,
        {sizeof(ib_uverbs_query_device), sizeof(ib_uverbs_query_device_resp)}}},
      {IB_USER_VERBS_CMD_QUERY_PORT,
       {"ibv_query_port",
        &VerbsFile::query_port,
        {sizeof(ib_uverbs_query_port), sizeof(ib_uverbs_query_port_resp)}}},
      {IB_USER_VERBS_CMD_ALLOC_PD,
       {"ibv_alloc_pd",
        &VerbsFile::alloc_pd,
        {sizeof(ib_uverbs_alloc_pd), sizeof(ib_uverbs_alloc_pd_resp)}}},
      {IB_USER_VERBS_CMD_DEALLOC_PD,
       {"ibv_dealloc_pd", &VerbsFile::dealloc_pd, {sizeof(ib_uverbs_dealloc_pd), 0}}},
      {IB_USER_VERBS_CMD_REG_MR,
       {"ibv_reg_mr",
        &VerbsFile::reg_mr,
        {sizeof(ib_uverbs_reg_mr), sizeof(ib_uverbs_reg_mr_resp)}}},
      {IB_USER_VERBS_CMD_DEREG_MR,
       {"ibv_dereg_mr", &VerbsFile::dereg_mr, {sizeof(ib_uverbs_dereg_mr), 0}}},
      {IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL,
       {"ibv_create_comp_channel",
        &VerbsFile::create_comp_channel,
        {sizeof(ib_uverbs_create_comp_channel), sizeof(ib_uverbs_create_comp_channel_resp)}}},
      {IB_USER_VERBS_CMD_CREATE_CQ,
       {"ibv_create_cq",
        &VerbsFile::create_cq,
        {sizeof(ib_uverbs_create_cq), sizeof(ib_uverbs_create_cq_resp)}}},
      {IB_USER_VERBS_CMD_DESTROY_CQ,
       {"ibv_destroy_cq",
        &VerbsFile::destroy_cq,
        {sizeof(ib_uverbs_destroy_cq), sizeof(ib_uverbs_destroy_cq_resp)}}},
      {IB_USER_VERBS_CMD_CREATE_SRQ,
       {"ibv_create_srq",
        &VerbsFile::create_srq,
        {sizeof(ib_uverbs_create_srq), sizeof(ib_uverbs_create_srq_resp)}}},
      {IB_USER_VERBS_CMD_MODIFY_SRQ,
       {"ibv_modify_srq", &VerbsFile::modify_srq, {sizeof(ib_uverbs_modify_srq), 0}}},
      {IB_USER_VERBS_CMD_QUERY_SRQ,
       {"ibv_query_srq",
        &VerbsFile::query_srq,
        {sizeof(ib_uverbs_query_srq), sizeof(ib_uverbs_query_srq_resp)}}},
      {IB_USER_VERBS_CMD_DESTROY_SRQ,
       {"ibv_destroy_srq",
        &VerbsFile::destroy_srq,
        {sizeof(ib_uverbs_destroy_srq), sizeof(ib_uverbs_destroy_srq_resp)}}},
      {IB_USER_VERBS_CMD_CREATE_QP,
       {"ibv_create_qp",
        &VerbsFile::create_qp,
        {sizeof(ib_uverbs_create_qp), sizeof(ib_uverbs_create_qp_resp)}}},
      {IB_USER_VERBS_CMD_QUERY_QP,
       {"ibv_query_qp",
        &VerbsFile::query_qp,
        {sizeof(ib_uverbs_query_qp), sizeof(ib_uverbs_query_qp_resp)}}},
      {IB_USER_VERBS_CMD_MODIFY_QP,
       {"ibv_modify_qp", &VerbsFile::modify_qp, {sizeof(ib_uverbs_modify_qp), 0}}},
      {IB_USER_VERBS_CMD_DESTROY_QP,
       {"ibv_destroy_qp",
        &VerbsFile::destroy_qp,
        {sizeof(ib_uverbs_destroy_qp), sizeof(ib_uverbs_destroy_qp_resp)}}},
      {IB_USER_VERBS_CMD_CREATE_XSRQ,
       {"ibv_create_srq_ex",
        &VerbsFile::create_srq_ex,
        {sizeof(ib_uverbs_create_xsrq), sizeof(ib_uverbs_create_srq_resp)}}},
      {IB_USER_VERBS_CMD_OPEN_XRCD,
       {"ibv_open_xrcd",
        &VerbsFile::open_xrcd,
        {sizeof(ib_uverbs_open_xrcd), sizeof(ib_uverbs_open_xrcd_resp)}}},
      {IB_USER_VERBS_CMD_CLOSE_XRCD,
       {"ibv_close_xrcd", &VerbsFile::close_xrcd, {sizeof(ib_uverbs_close_xrcd), 0}}},
      {IB_USER_VERBS_CMD_OPEN_QP,
       {"ibv_open_qp",
        &VerbsFile::open_qp,
        {sizeof(ib_uverbs_open_qp), sizeof(ib_uverbs_create_qp_resp)}}},

      // An extended command needs only the fields that its first version had.
      {kExtended | IB_USER_VERBS_EX_CMD_QUERY_DEVICE,
       {"ibv_query_device_ex",
        &VerbsFile::query_device_ex,
        {sizeof(ib_uverbs_ex_query_device), offsetof(ib_uverbs_ex_query_device_resp, odp_caps)}}},
      {kExtended | IB_USER_VERBS_EX_CMD_CREATE_CQ,
       {"ibv_create_cq_ex",
        &VerbsFile::create_cq_ex,
        {sizeof(ib_uverbs_ex_create_cq), sizeof(ib_uverbs_ex_create_cq_resp)}}},
      {kExtended | IB_USER_VERBS_EX_CMD_CREATE_QP,
       {"ibv_create_qp_ex",
        &VerbsFile::create_qp_ex,
        {offsetof(ib_uverbs_ex_create_qp, create_flags), sizeof(ib_uverbs_ex_create_qp_resp)}}},
      {kExtended | IB_USER_VERBS_EX_CMD_MODIFY_QP,
       {"ibv_modify_qp",
        &VerbsFile::modify_qp_ex,
        {sizeof(ib_uverbs_modify_qp), sizeof(ib_uverbs_ex_modify_qp_resp)}}},

      {IB_USER_VERBS_CMD_CREATE_AH, {"ibv_create_ah"}},
      {IB_USER_VERBS_CMD_REREG_MR, {"ibv_rereg_mr"}},
      {IB_USER_VERBS_CMD_ALLOC_MW, {"ibv_alloc_mw"}},
      {IB_USER_VERBS_CMD_RESIZE_CQ, {"ibv_resize_cq"}},
      {IB_USER_VERBS_CMD_ATTACH_MCAST, {"ibv_attach_mcast"}},
      {IB_USER_VERBS_CMD_DETACH_MCAST, {"ibv_detach_mcast"}},
      {kExtended | IB_USER_VERBS_EX_CMD_MODIFY_CQ, {"ibv_modify_cq"}},
      {kExtended | IB_USER_VERBS_EX_CMD_CREATE_FLOW, {"ibv_create_flow"}},
      {kExtended | IB_USER_VERBS_EX_CMD_CREATE_WQ, {"ibv_create_wq"}}};

  const auto found = handlers.find(command);
  if (found == handlers.end()) {
    const bool is_well_formed = (command & ~kExtended) <= IB_USER_VERBS_CMD_COMMAND_MASK;
    throw SyscallError(is_well_formed ? EOPNOTSUPP : EINVAL,
                       fmt::format("the verbs command {:#x} is not supported", command));
  }
  if (found->second.run == nullptr) throw SyscallError::unsupported(found->second.name);
  return found->second;
}

void VerbsFile::execute(Command& command) {
  const auto header = command.take<ib_uverbs_cmd_hdr>();
  const Handler& handler = handler_of(header.command);
  try {
    Verb verb(command, header, handler.sizes);
    if (user_.has_value() == (header.command == IB_USER_VERBS_CMD_GET_CONTEXT)) {
      throw SyscallError(EINVAL, user_ ? "the file has a context" : "the file has no context");
    }
    (this->*handler.run)(verb);
  } catch (const SyscallError& failure) {
    throw SyscallError(failure.error, fmt::format("{}: {}", handler.name, failure.what()));
  } catch (const verbs::Error& failure) {
    throw SyscallError(EINVAL, fmt::format("{}: {}", handler.name, failure.what()));
  }
}

/// A queue's doorbells go through its driver object, so that the driver can ring them again later.
void VerbsFile::ring(u32 offset, ByteView bytes) {
  const auto producer = decode<hsi::ProducerDoorbell>(bytes);
  if (!user_ || !producer || offset + bytes.size() > hsi::kDpiBytes) return;
  if (offset == hsi::kCqDoorbell && bytes.size() == kSizeOf<hsi::CqDoorbell>) {
    if (Cq* cq = cqs_.find(producer->icid)) return cq->queue->relay(bytes);
  } else if (offset == 0 || offset == hsi::kSqDoorbell || offset == hsi::kRoceRqDoorbell ||
             offset == hsi::kIwarpRqDoorbell) {
    if (const Qp* held =
            qps_.find(is_iwarp() ? producer->icid : hsi::qp_index_of(producer->icid))) {
      return held->qp->queue_pair().relay(offset, bytes);
    }
  }
  user_->ring(offset, bytes);
}

UserQp* VerbsFile::find_qp(u32 number) const {
  const Qp* held = qps_.find(hsi::qp_index_of(hsi::icid_of_qp_number(number)));
  const bool matches = held != nullptr && held->qp->queue_pair().endpoint().qp_number == number;
  return matches ? held->qp.get() : nullptr;
}

const ecore_rdma_device& VerbsFile::limits() const {
  return *ecore_rdma_query_device(device_.hwfn());
}

void VerbsFile::warn(const std::string& text) const { process_.warn_once(text); }

verbs::UserMemory VerbsFile::pin_ring(u64 address, u64 size, ProcessMemory::Use use) {
  const std::string ring = fmt::format("the queue of {} bytes at {:#x}", size, address);
  if (address % hsi::kRingPageBytes != 0 || size % hsi::kRingPageBytes != 0 ||
      size / hsi::kRingPageBytes > std::numeric_limits<u16>::max()) {
    throw SyscallError(EINVAL, ring + " must be at most 65535 whole pages");
  }
  try {
    return {process_.memory().pin(address, size, use), size};
  } catch (const SyscallError& failure) {
    throw SyscallError(failure.error, ring + " is not writable memory");
  }
}

}  // namespace qedsim::programs

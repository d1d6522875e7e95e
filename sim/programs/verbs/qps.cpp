// The verbs commands for QPs.
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/qedr-abi.h>

#include "hal/hsi/doorbell.h"
#include "hal/hsi/iwarp.h"
#include "sim/programs/verbs/verbs_file.h"

namespace qedsim::programs {
namespace {

/// Returns a pointer to the owner's queue that shares ownership of the whole `owner`.
template <class Owner>
auto queue_of(const std::shared_ptr<Owner>& owner) {
  return std::shared_ptr<typename decltype(Owner::queue)::value_type>(owner, &*owner->queue);
}

/// What verbs define and qedr lacks is EOPNOTSUPP. Anything else is EINVAL.
void check_qp_type(u8 type, bool is_iwarp) {
  switch (type) {
    case IB_UVERBS_QPT_RC: return;
    case IB_UVERBS_QPT_UC: throw SyscallError::unsupported("qp_type UC");
    case IB_UVERBS_QPT_UD: throw SyscallError::unsupported("qp_type UD");
    case IB_UVERBS_QPT_RAW_PACKET: throw SyscallError::unsupported("qp_type RAW_PACKET");
    case IB_UVERBS_QPT_XRC_INI:
    case IB_UVERBS_QPT_XRC_TGT:
      if (is_iwarp) throw SyscallError::unsupported("qp_type XRC on iWARP");
      return;
    case IB_UVERBS_QPT_DRIVER: throw SyscallError::unsupported("qp_type DRIVER");
    default: throw SyscallError(EINVAL, fmt::format("qp_type {} is unknown", type));
  }
}

bool has_receive_queue(const ib_uverbs_ex_create_qp& request) {
  return request.qp_type == IB_UVERBS_QPT_RC && request.is_srq == 0;
}

void check_create_flags(u32 flags) {
  constexpr u32 kDefined = 0xf1e;  // Bits 1 to 4 and 8 to 11.
  if (flags == 0) return;
  throw SyscallError((flags & ~kDefined) == 0 ? EOPNOTSUPP : EINVAL,
                     fmt::format("create_flags is {:#x}, but qedr supports none", flags));
}

}  // namespace

void VerbsFile::create_qp(Verb& verb) {
  const auto plain = verb.request<ib_uverbs_create_qp>();
  add_qp(verb, {plain.user_handle, plain.pd_handle, plain.send_cq_handle, plain.recv_cq_handle,
                plain.srq_handle, plain.max_send_wr, plain.max_recv_wr, plain.max_send_sge,
                plain.max_recv_sge, plain.max_inline_data, plain.sq_sig_all, plain.qp_type,
                plain.is_srq});
}

void VerbsFile::create_qp_ex(Verb& verb) {
  const auto request = verb.request<ib_uverbs_ex_create_qp>();
  require_at_most("comp_mask", request.comp_mask, IB_UVERBS_CREATE_QP_SUP_COMP_MASK);
  require_at_most("reserved", request.reserved, 0);
  if ((request.comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE) != 0) {
    throw SyscallError(ENOENT, "the context has no rwq_ind_tbl");
  }
  check_create_flags(request.create_flags);
  add_qp(verb, request);
}

void VerbsFile::add_qp(Verb& verb, const ib_uverbs_ex_create_qp& request) {
  check_qp_type(request.qp_type, is_iwarp());
  const ib_uverbs_qp_cap granted = grant_capacities(request);
  // A target's request has its XRCD in place of a PD.
  Qp made = request.qp_type == IB_UVERBS_QPT_XRC_TGT ? make_xrc_target(request.pd_handle)
                                                     : make_qp(verb, request, granted);
  const u32 number = made.qp->queue_pair().endpoint().qp_number;
  const u16 icid = made.qp->queue_pair().icid();
  hold(hsi::qp_index_of(icid), request.user_handle, std::move(made));
  verb.answer(
      ib_uverbs_ex_create_qp_resp{
          .base = {hsi::qp_index_of(icid), number, granted.max_send_wr, granted.max_recv_wr,
                   granted.max_send_sge, granted.max_recv_sge, granted.max_inline_data},
          .response_length = verb.response_length<ib_uverbs_ex_create_qp_resp>()},
      qedr_create_qp_uresp{
          .qp_id = number,
          .atomic_supported = is_iwarp() ? 0U : 1U,
          .sq_db_offset = hsi::kSqDoorbell,
          .sq_icid = is_iwarp() ? static_cast<u16>(number) : hsi::requester_of(icid),
          .rq_db_offset = is_iwarp() ? hsi::kIwarpRqDoorbell : hsi::kRoceRqDoorbell,
          .rq_icid = static_cast<u16>(number),
          .rq_db2_offset = hsi::kIwarpRqFlagsDoorbell});
}

VerbsFile::Qp VerbsFile::make_qp(Verb& verb, const ib_uverbs_ex_create_qp& request,
                                 const ib_uverbs_qp_cap& granted) {
  UserQp::Parts parts{.domain = domains_.at(request.pd_handle),
                      .send_cq = queue_of(cqs_.at(request.send_cq_handle))};
  if (request.qp_type == IB_UVERBS_QPT_RC) {
    parts.receive_cq = queue_of(cqs_.at(request.recv_cq_handle));
    if (request.is_srq != 0) {
      const std::shared_ptr<Srq>& srq = srqs_.at(request.srq_handle);
      if (srq->xrcd) throw SyscallError(EINVAL, "an RC QP cannot use an XRC SRQ");
      parts.srq = queue_of(srq);
    }
  }
  const verbs::UserQueues queues = pin_queues(verb, request);
  return {.qp = failing_with(ENOMEM, [&] {
            return std::make_shared<UserQp>(std::move(parts), granted, queues,
                                            process_.adapter().cm->resolver());
          })};
}

VerbsFile::Qp VerbsFile::make_xrc_target(u32 xrcd_handle) {
  Qp made{.xrcd = xrcd_at(xrcd_handle)};
  const std::shared_ptr<SharedXrcDomain>& shared = made.xrcd->shared;
  made.qp = failing_with(ENOMEM, [&] {
    return std::make_shared<UserQp>(std::shared_ptr<verbs::XrcDomain>(shared, &shared->domain),
                                    process_.adapter().cm->resolver());
  });
  shared->targets[made.qp->queue_pair().endpoint().qp_number] = made.qp;
  return made;
}

void VerbsFile::open_qp(Verb& verb) {
  const auto request = verb.request<ib_uverbs_open_qp>();
  Qp opened{.xrcd = xrcd_at(request.pd_handle)};
  if (request.qp_type != IB_UVERBS_QPT_XRC_TGT) {
    throw SyscallError(EINVAL, "only an XRC target can be opened");
  }
  const auto& targets = opened.xrcd->shared->targets;
  if (const auto found = targets.find(request.qpn); found != targets.end()) {
    opened.qp = found->second.lock();
  }
  if (!opened.qp) {
    throw SyscallError(EINVAL,
                       fmt::format("the domain has no target with qp_num {:#x}", request.qpn));
  }
  const u32 handle = next_shared_handle_++;
  hold(handle, request.user_handle, std::move(opened));
  verb.answer(ib_uverbs_create_qp_resp{handle, request.qpn});
}

void VerbsFile::hold(u32 handle, u64 user_handle, Qp held) {
  held.listener = std::make_shared<UserQp::Listener>(async_events_, user_handle);
  held.qp->add_listener(held.listener);
  qps_.add(handle, std::make_shared<Qp>(std::move(held)));
}

ib_uverbs_qp_cap VerbsFile::grant_capacities(const ib_uverbs_ex_create_qp& request) const {
  const bool has_rq = has_receive_queue(request);
  require_at_most("max_send_wr", request.max_send_wr, limits().max_wqe);
  if (has_rq) require_at_most("max_recv_wr", request.max_recv_wr, limits().max_wqe);
  require_at_most("max_send_sge", request.max_send_sge, limits().max_sge);
  if (request.qp_type != IB_UVERBS_QPT_XRC_INI) {
    require_at_most("max_recv_sge", request.max_recv_sge, limits().max_sge);
  }
  // perftest asks an iWARP QP for more inline data than it sends, so RoCE's limit is tolerated.
  const u32 max_inline = limits().max_inline;
  if (request.max_inline_data > hsi::kMaxInlineBytes) {
    require_at_most("max_inline_data", request.max_inline_data, max_inline);
  } else if (request.max_inline_data > max_inline) {
    warn(
        fmt::format("ibv_create_qp: max_inline_data {} is cut to the device's {}; Linux refuses it",
                    request.max_inline_data, max_inline));
  }
  return {request.max_send_wr, has_rq ? request.max_recv_wr : 0, request.max_send_sge,
          has_rq ? request.max_recv_sge : 0, std::min(request.max_inline_data, max_inline)};
}

verbs::UserQueues VerbsFile::pin_queues(Verb& verb, const ib_uverbs_ex_create_qp& request) {
  const auto rings = verb.driver_request<qedr_create_qp_ureq>();
  const auto pin = [&](std::string_view field, u64 address, u64 size, u64 elements) {
    require_at_most(field, size,
                    round_up(hsi::kMaxWqes * elements * hsi::kElementBytes, hsi::kRingPageBytes));
    return pin_ring(address, size, ProcessMemory::Use::kQueue);
  };
  constexpr u64 kMaxIwarpSqBytes = u64{hsi::kMaxIwarpSendPages} * hsi::kRingPageBytes;
  if (is_iwarp() && rings.sq_len > kMaxIwarpSqBytes) {
    throw SyscallError(ENOMEM,
                       fmt::format("max_send_wr {} is above the {} that fit in an iWARP send queue",
                                   request.max_send_wr,
                                   kMaxIwarpSqBytes / hsi::kMaxSendElements / hsi::kElementBytes));
  }
  return {.send = pin("sq_len", rings.sq_addr, rings.sq_len, hsi::kMaxSendElements),
          .receive = !has_receive_queue(request)
                         ? verbs::UserMemory{}
                         : pin("rq_len", rings.rq_addr, rings.rq_len, hsi::kMaxReceiveElements),
          .handle = u64{rings.qp_handle_hi} << 32 | rings.qp_handle_lo,
          .signal_all = request.sq_sig_all != 0};
}

/// Like qedr, this gives every attribute, whatever the request's mask.
void VerbsFile::query_qp(Verb& verb) {
  verb.answer(qps_.at(verb.request<ib_uverbs_query_qp>().qp_handle)->qp->query());
}

void VerbsFile::modify_qp(Verb& verb) { change_qp(verb.request<ib_uverbs_modify_qp>()); }

void VerbsFile::change_qp(const ib_uverbs_modify_qp& request) {
  qps_.at(request.qp_handle)->qp->modify(request, [&](const std::string& text) {
    warn("ibv_modify_qp: " + text);
  });
}

/// The extended command adds only the rate limit, which qedr refuses by its bit of the mask.
void VerbsFile::modify_qp_ex(Verb& verb) {
  change_qp(verb.request<ib_uverbs_ex_modify_qp>().base);
  verb.answer(ib_uverbs_ex_modify_qp_resp{.response_length =
                                              verb.response_length<ib_uverbs_ex_modify_qp_resp>()});
}

void VerbsFile::destroy_qp(Verb& verb) {
  const auto held = qps_.remove(verb.request<ib_uverbs_destroy_qp>().qp_handle);
  verb.answer(ib_uverbs_destroy_qp_resp{held->listener->events.reported()});
}

}  // namespace qedsim::programs

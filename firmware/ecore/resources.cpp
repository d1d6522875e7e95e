#include "firmware/ecore/resources.h"

#include "firmware/ecore/registers.h"

namespace qedsim::ecore {
namespace {

/// Returns nothing for a QP's events, which on iWARP go to the handler of the QP's connection.
std::optional<u8> iwarp_code_of(hsi::AsyncEvent event) {
  switch (event) {
    case hsi::AsyncEvent::kCqError:
    case hsi::AsyncEvent::kCqOverflow: return ECORE_IWARP_EVENT_CQ_OVERFLOW;
    case hsi::AsyncEvent::kSrqLimit: return ECORE_IWARP_EVENT_SRQ_LIMIT;
    case hsi::AsyncEvent::kSrqEmpty: return ECORE_IWARP_EVENT_SRQ_EMPTY;
    default: return std::nullopt;
  }
}

}  // namespace

ByteSpan ContextPool::provide(u32 index) {
  const u32 number = table_.page_of(index);
  auto& page = pages_[number];
  if (!page) {
    page = host_.memory.allocate_contiguous(hsi::kContextPageBytes, "contexts");
    write_internal(host_.function, hsi::grc::kIlt, first_line_ + number,
                   hsi::ilt_line_for(page->bus_address(0)));
  }
  return page->bytes().subspan(table_.offset_of(index), table_.context_bytes);
}

Resources::Resources(const platform::Host& host, const ecore_rdma_start_in_params& params,
                     bool is_iwarp)
    : device(describe_device(params, is_iwarp)),
      port{.max_msg_size = hsi::kMaxMessageBytes,
           .pkey_table_len = 1,
           .pkey_table_ptr = &partition_key,
           .capability = static_cast<ecore_roce_capability>(ECORE_ROCE_V1 | ECORE_ROCE_V2)},
      port_mbps(read_internal(host.function, hsi::mailbox::kPortMbps)),
      mac(std::to_array(params.mac_addr)),
      ethernet_mtu(params.max_mtu),
      cnqs(params.desired_cnq),
      connection_contexts(host, hsi::kConnectionContexts, 0),
      tid_contexts(host, hsi::kTidContexts, kFirstTidLine),
      slow_path(host, is_iwarp, connection_contexts.provide(hsi::kFirstCoreCid),
                [this](const hsi::Event& event) { on_async_event(event); }),
      doorbells(host.function, slow_path) {
  tids.acquire();  // TID 0 is reserved.
  if (!is_iwarp) return;
  port.capability = {};
  iwarp = std::make_unique<IwarpEndpoints>(host, slow_path, params, ethernet_mtu);
}

void Resources::on_async_event(hsi::Event event) {
  if (event.protocol == hsi::Protocol::kIwarp) {
    return iwarp->on_event(hsi::StreamEvent{event.opcode}, hsi::stream_in(event.data),
                           hsi::cause_in(event.data));
  }
  // The completion of DESTROY_QP has already said that the cid is free.
  if (event.protocol == hsi::Protocol::kRoce &&
      hsi::AsyncEvent{event.opcode} == hsi::AsyncEvent::kDestroyQpDone)
    return;
  const ecore_rdma_events& events = device.events;
  if (event.protocol != hsi::Protocol::kCommon) {
    const std::optional<u8> code =
        iwarp ? iwarp_code_of(hsi::AsyncEvent{event.opcode}) : event.opcode;
    if (code && events.affiliated_event != nullptr)
      events.affiliated_event(events.context, *code, &event.data);
    return;
  }
  switch (hsi::DeviceEvent{event.opcode}) {
    case hsi::DeviceEvent::kPortUp: set_port_state(true); break;
    case hsi::DeviceEvent::kPortDown: set_port_state(false); break;
    case hsi::DeviceEvent::kDoorbellOverflow: doorbells.recover(); break;
    case hsi::DeviceEvent::kMtuChanged: break;
  }
  if (events.unaffiliated_event != nullptr) events.unaffiliated_event(events.context, event.opcode);
}

void Resources::set_port_state(bool up) {
  up = up && port_mbps != 0;
  port.port_state = up ? ECORE_RDMA_PORT_UP : ECORE_RDMA_PORT_DOWN;
  port.link_speed = up ? static_cast<int>(port_mbps) : 0;
}

}  // namespace qedsim::ecore

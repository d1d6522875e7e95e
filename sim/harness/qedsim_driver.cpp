// Implements qedsim_driver.h. Any call into the Session may end the calling thread by a long jump,
// so no local variable that owns memory may be alive during such a call.
#include <cstdarg>

#include "firmware/ecore/gid.h"
#include "firmware/ecore/registers.h"
#include "hal/base/file.h"
#include "hal/hsi/doorbell.h"
#include "sim/harness/driver_host.h"

namespace qedsim::harness {
namespace {

static_assert(QEDSIM_DB_SQ == hsi::kSqDoorbell && QEDSIM_DB_CQ == hsi::kCqDoorbell &&
              QEDSIM_DB_RQ == hsi::kRoceRqDoorbell && QEDSIM_DB_IWARP_RQ == hsi::kIwarpRqDoorbell);
static_assert(decode_whole<hsi::Word>(encode(hsi::CqDoorbell{0, true, true})).value ==
              (QEDSIM_DB_CQ_ARM_SOLICITED | QEDSIM_DB_CQ_ARM | QEDSIM_DB_CQ_SET));
static_assert(sizeof(qedsim_status_block) == kSizeOf<hsi::StatusBlock>);
static_assert(QEDSIM_LOG_ERROR == static_cast<int>(LogLevel::kError));

/// The values of `qedsim_publish`, by host and key. They can be global because a process runs only
/// one simulation.
struct PublishedValues {
  std::map<std::pair<std::string, std::string>, std::vector<u8>> entries;
  platform::WaitQueue changed;

  const std::vector<u8>* find(const char* host, const char* key) const {
    const auto entry = entries.find({host, key});
    return entry != entries.end() ? &entry->second : nullptr;
  }
} published;

/// Longer than any run can last.
constexpr u64 kLongestNanoseconds = std::chrono::nanoseconds(48h).count();

Time deadline_after(const qedsim_host& host, u64 timeout_ns) {
  if (timeout_ns > kLongestNanoseconds) return kForever;
  return host.local_time() + std::chrono::nanoseconds(timeout_ns);
}

/// Calls `Session::await`. It passes the lambda by reference, so that the std::function allocates
/// nothing that a long jump could leak.
template <class Describe>
bool await(qedsim_host& host, platform::WaitQueue& queue, Time deadline, const Describe& what) {
  return host.await(queue, deadline, std::cref(what));
}

template <class Allocate>
qedsim_memory allocate_for(qedsim_host& host, u64 size, const Allocate& allocate) {
  host.enter();
  if (size == 0 || size > physical_memory_bytes()) return {};
  try {
    std::unique_ptr<platform::DmaMemory> memory = allocate(host.host().memory());
    const qedsim_memory given{memory->bytes().data(), memory->bus_address(0),
                              memory->virtual_address()};
    host.allocations[memory->bytes().data()] = std::move(memory);
    return given;
  } catch (const std::bad_alloc&) {
    return {};
  }
}

platform::DmaMemory& allocation_at(qedsim_host& host, const void* cpu, const char* caller) {
  host.enter();
  const auto* byte = static_cast<const u8*>(cpu);
  if (const auto next = host.allocations.upper_bound(byte); next != host.allocations.begin()) {
    platform::DmaMemory& memory = *std::prev(next)->second;
    if (std::less()(byte, std::to_address(memory.bytes().end()))) return memory;
  }
  host.reject("{}: the pointer is in no memory from qedsim_alloc_coherent or qedsim_alloc_pages",
              caller);
}

qedsim_host::Vector& attached_vector(qedsim_host& host, u32 sb_id, const char* caller) {
  host.enter();
  if (!host.vectors.contains(sb_id)) {
    host.reject("{}: status block {} has not been attached", caller, sb_id);
  }
  return host.vectors.at(sb_id);
}

template <class Value>
void write_value(qedsim_host& host, u64 address, Value value) {
  host.enter();
  host.write_bar(address, ByteView(encode(hsi::Word{value})).first(sizeof value));
}

}  // namespace
}  // namespace qedsim::harness

using namespace qedsim;
using namespace qedsim::harness;

ecore_hwfn* qedsim_hwfn(qedsim_host* host) { return &host->hwfn(); }

const char* qedsim_host_name(qedsim_host* host) { return host->name().c_str(); }

qedsim_port qedsim_get_port(qedsim_host* host) {
  const verbs::PortAddress& address = host->adapter().address;
  qedsim_port port{.roce_mode = static_cast<roce_mode>(address.mode),
                   .gid = ecore::from_wire(address.gid, address.mode == wire::RoceMode::kV2Ipv4),
                   .mtu = host->host().ethernet_mtu()};
  std::ranges::copy(address.mac, std::begin(port.mac));
  return port;
}

qedsim_memory qedsim_alloc_coherent(qedsim_host* host, u64 size) {
  return allocate_for(*host, size, [&](platform::Memory& memory) {
    return memory.allocate_contiguous(size, sim::HostMemory::kDriverMemory);
  });
}

qedsim_memory qedsim_alloc_pages(qedsim_host* host, u64 size, u32 page_size_log) {
  if (page_size_log < hsi::kMinPageShift || page_size_log > hsi::kMaxPageShift) {
    host->reject("qedsim_alloc_pages: page_size_log is {}, and must be from {} to {}",
                 page_size_log, hsi::kMinPageShift, hsi::kMaxPageShift);
  }
  return allocate_for(*host, size, [&](platform::Memory& memory) {
    return memory.allocate(size, page_size_log, sim::HostMemory::kApplicationBuffer);
  });
}

dma_addr_t qedsim_bus_address(qedsim_host* host, const void* cpu) {
  const platform::DmaMemory& memory = allocation_at(*host, cpu, __func__);
  return memory.bus_address(static_cast<u64>(static_cast<const u8*>(cpu) - memory.bytes().data()));
}

void qedsim_free(qedsim_host* host, void* cpu) {
  if (cpu == nullptr) return;
  platform::DmaMemory& memory = allocation_at(*host, cpu, __func__);
  if (memory.bytes().data() != cpu)
    host->reject("qedsim_free: the pointer is inside an allocation");
  host->cpu().wake_all(memory.written());
  host->allocations.erase(static_cast<const u8*>(cpu));
}

void qedsim_write16(qedsim_host* host, u64 address, u16 value) {
  write_value(*host, address, value);
}

void qedsim_write32(qedsim_host* host, u64 address, u32 value) {
  write_value(*host, address, value);
}

void qedsim_write64(qedsim_host* host, u64 address, u64 value) {
  write_value(*host, address, value);
}

u32 qedsim_read32(qedsim_host* host, u64 address) {
  host->enter();
  const u32 value = host->function().read(address);
  host->enter();
  return value;
}

void qedsim_sb_attach(qedsim_host* host, u32 sb_id, dma_addr_t status_block) {
  host->enter();
  if (sb_id - hsi::kFirstCnqStatusBlock >= hsi::kMaxCnqs) {
    host->reject("qedsim_sb_attach: {} is not from ecore_rdma_get_sb_id", sb_id);
  }
  host->function().on_interrupt(static_cast<u16>(sb_id), [host, &vector = host->vectors[sb_id]] {
    vector.pending = true;
    host->cpu().wake_all(vector.fired);
  });
  ecore::attach_status_block(host->function(), sb_id, status_block);
  qedsim_sb_ack(host, sb_id, 0);
}

void qedsim_sb_ack(qedsim_host* host, u32 sb_id, u32 updates) {
  attached_vector(*host, sb_id, __func__);
  host->write_bar(hsi::reg::kInterruptAck.at(sb_id),
                  encode(hsi::InterruptAck{updates, true, hsi::VectorControl::kEnable}));
}

u64 qedsim_now_ns(qedsim_host* host) {
  host->enter();
  return static_cast<u64>(host->local_time() / 1ns);
}

void qedsim_sleep_ns(qedsim_host* host, u64 nanoseconds) {
  static platform::WaitQueue nobody_wakes;
  host->enter();
  await(*host, nobody_wakes, deadline_after(*host, nanoseconds),
        [] { return "the end of a sleep"; });
}

bool qedsim_wait_interrupt(qedsim_host* host, u32 sb_id, u64 timeout_ns) {
  qedsim_host::Vector& vector = attached_vector(*host, sb_id, __func__);
  const Time deadline = deadline_after(*host, timeout_ns);
  const auto what = [&] { return fmt::format("an interrupt from status block {}", sb_id); };
  while (!vector.pending) {
    if (!await(*host, vector.fired, deadline, what)) return false;
  }
  vector.pending = false;
  host->sleep(*host->host().params().cpu.interrupt);
  return true;
}

bool qedsim_wait_dma(qedsim_host* host, const void* cpu, u64 timeout_ns) {
  platform::DmaMemory& memory = allocation_at(*host, cpu, __func__);
  return await(*host, memory.written(), deadline_after(*host, timeout_ns),
               [bus = memory.bus_address(0)] {
                 return fmt::format("the NIC to write the memory at bus address {:#x}", bus);
               });
}

void qedsim_spawn(qedsim_host* host, void (*body)(void*), void* argument) {
  host->enter();
  host->cpu().spawn([body, argument] { body(argument); });
}

void qedsim_publish(qedsim_host* host, const char* key, const void* data, size_t size) {
  host->enter();
  const auto* bytes = static_cast<const u8*>(data);
  published.entries[{qedsim_host_name(host), key}].assign(bytes, bytes + size);
  host->cpu().wake_all(published.changed);
}

bool qedsim_lookup(qedsim_host* host, const char* peer, const char* key, void* data, size_t size,
                   u64 timeout_ns) {
  host->enter();
  const Time deadline = deadline_after(*host, timeout_ns);
  const auto what = [&] { return fmt::format("host '{}' to publish '{}'", peer, key); };
  while (published.find(peer, key) == nullptr) {
    if (!await(*host, published.changed, deadline, what)) return false;
  }
  const std::vector<u8>& bytes = *published.find(peer, key);
  if (bytes.size() != size) {
    host->reject("qedsim_lookup: '{}' of host '{}' has {} bytes, not {}", key, peer, bytes.size(),
                 size);
  }
  std::ranges::copy(bytes, static_cast<u8*>(data));
  return true;
}

void qedsim_log(qedsim_host* host, qedsim_log_level level, const char* format, ...) {
  host->enter();
  const auto severity = static_cast<LogLevel>(std::min<u32>(level, QEDSIM_LOG_ERROR));
  if (!host->may_log(severity)) return;
  std::array<char, 1024> text{};
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  host->log(severity, "{}", trim(text.data()));
}

void qedsim_count_message(qedsim_host* host, u64 bytes) {
  host->enter();
  ++host->messages;
  host->bytes += bytes;
}

#include "sim/output/recorders/pcap_writer.h"

#include <pcap/pcap.h>

namespace qedsim::sim {
namespace {

/// libpcap writes only to a FILE. This returns one that appends to `bytes` and has no descriptor.
std::FILE* stream_into(std::string& bytes) {
  const auto append = [](void* cookie, const char* data, std::size_t size) {
    static_cast<std::string*>(cookie)->append(data, size);
    return static_cast<ssize_t>(size);
  };
  std::FILE* stream = fopencookie(&bytes, "w", {.write = append});
  if (stream == nullptr) throw std::bad_alloc();
  std::setvbuf(stream, nullptr, _IONBF, 0);
  return stream;
}

}  // namespace

PcapWriter::PcapWriter(std::filesystem::path path)
    : file_(std::move(path)),
      capture_(pcap_open_dead_with_tstamp_precision(DLT_EN10MB, 0xffff, PCAP_TSTAMP_PRECISION_NANO),
               &pcap_close),
      dumper_(nullptr, &pcap_dump_close) {
  if (capture_) dumper_.reset(pcap_dump_fopen(capture_.get(), stream_into(encoded_)));
  if (!dumper_) throw std::bad_alloc();
  flush_encoded();
}

void PcapWriter::write_before(Time time) {
  drain_before(frames_, time, &Captured::is_sent, [&](const Captured& captured) {
    const pcap_pkthdr header{.ts = {captured.time / 1s, captured.time % 1s / 1ns},
                             .caplen = captured.frame.size(),
                             .len = captured.frame.size()};
    pcap_dump(reinterpret_cast<u_char*>(dumper_.get()), &header, captured.frame.bytes().data());
    flush_encoded();
  });
}

void PcapWriter::close() { file_.close(); }

void PcapWriter::flush_encoded() {
  file_.write(encoded_);
  encoded_.clear();
}

}  // namespace qedsim::sim

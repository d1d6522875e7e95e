#pragma once

#include <filesystem>

#include "hal/base/file.h"
#include "hal/platform/ethernet.h"
#include "sim/output/recorders/recorder.h"

struct pcap;
struct pcap_dumper;

namespace qedsim::sim {

/// Writes the frames at one port to a pcap file, without FCS and with nanosecond timestamps.
class PcapWriter final : public Recorder, public platform::FrameTap {
 public:
  explicit PcapWriter(std::filesystem::path path);

  void sent(const wire::Frame& frame, Time time) override {
    frames_.push_back({time, true, frame});
  }
  void received(const wire::Frame& frame, Time time) override {
    frames_.push_back({time, false, frame});
  }

  void write_before(Time time) override;
  void close() override;

 private:
  struct Captured {
    Time time;
    bool is_sent;
    wire::Frame frame;
  };

  void flush_encoded();

  OutputFile file_;
  std::string encoded_;  ///< libpcap's output since the last write to the file.
  std::unique_ptr<pcap, void (*)(pcap*)> capture_;
  std::unique_ptr<pcap_dumper, void (*)(pcap_dumper*)> dumper_;
  std::vector<Captured> frames_;
};

}  // namespace qedsim::sim

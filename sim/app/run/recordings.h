#pragma once

#include <deque>

#include "sim/app/run/recording_options.h"
#include "sim/app/run/simulation.h"
#include "sim/output/recorders/frame_digest.h"
#include "sim/output/recorders/series_writer.h"
#include "sim/output/report/history.h"
#include "sim/output/report/ladder.h"
#include "sim/output/report/load_probe.h"
#include "sim/output/report/request_tracker.h"

namespace qedsim::sim {

/// The recorders of a run's ports, queues and requests. Only the requested recorders are attached,
/// so the others cost nothing. This object must outlive the simulation, whose parts still report to
/// it while they are destroyed. All its calls are collective.
class Recordings final : public Recorder {
 public:
  /// The names of the files that these options produce.
  static std::vector<std::string> file_names(const Scenario& scenario,
                                             const RecordingOptions& options);

  Recordings(const Simulation& simulation, const RecordingOptions& options,
             std::filesystem::path folder);

  /// A `time` of `kForever` means that the run has ended.
  void write_before(Time time) override;
  void close() override;
  /// Writes the files that summarize the run: the frame digests and the report.
  void conclude(const Json& results);

 private:
  template <class Kind, class... Arguments>
  Kind* add_recorder(Arguments&&... arguments);
  void watch_nic(u32 node, const RecordingOptions& options);
  void sample(u32 position, Domain& domain, std::optional<Time> interval);
  void write_digests();
  void write_report(const Json& results);

  const Simulation& simulation_;
  std::filesystem::path folder_;
  std::vector<std::unique_ptr<Recorder>> recorders_;
  SeriesWriter* series_ = nullptr;
  Timeline* timeline_ = nullptr;
  Ladder* ladder_ = nullptr;
  WireMisses* misses_ = nullptr;
  std::optional<History> history_;

  bool has_digests_;
  // These two are by the NICs' nodes.
  std::map<u32, FrameDigest> digests_;
  std::map<u32, RequestTracker> trackers_;
  std::vector<Domain*> sampled_;
  std::deque<SeriesSource> sources_;
  std::map<const Domain*, LoadProbe> probes_;
};

}  // namespace qedsim::sim

#pragma once

#include "hal/base/map_param.h"
#include "sim/programs/child.h"
#include "sim/workloads/workload.h"

namespace qedsim::sim {

/// A workload that runs a command of the real machine on each of its hosts.
class CommandSpec : public WorkloadSpec {
 public:
  Param<Text> host{this, "host", std::nullopt,
                   "Required: the host, group or NIC that runs the program"};
  ListParam<Text> command{
      this, "command",
      "Required: the program and its arguments; @NAME@ is that host's or NIC's address"};
  MapParam env{this, "env", "Variables to add to its environment; @NAME@ works here too"};
  Param<Text> cwd{this, "cwd", std::nullopt, "Its working folder; by default the scenario's"};

  [[nodiscard]] double planned_messages() const override { return 0; }

  /// The key that makes the command wait for gdb.
  [[nodiscard]] virtual const Param<Flag>& debugger_key() const = 0;
  [[nodiscard]] const std::vector<u32>& hosts() const { return hosts_; }
  /// `on` is the name of one of `hosts()`.
  [[nodiscard]] programs::Invocation invocation(const std::string& on,
                                                const std::filesystem::path& output_folder) const;
  /// The name that the host's output files have before their extensions.
  [[nodiscard]] std::string file_stem(const std::string& on) const;

 protected:
  /// Finds a program, as `programs::find_executable` does.
  using Finder = std::filesystem::path (*)(const std::string& name,
                                           const std::filesystem::path& folder,
                                           const std::string& search_path);

  /// Claims a file with each extension for each of `hosts_`.
  void claim_files(Plan& plan, std::initializer_list<const char*> extensions) const;
  /// Resolves the folder, the words and the variables. `usual_path` is the PATH unless `env` has
  /// one.
  void plan_command(const Plan& plan, const std::string& usual_path, Finder find);

  std::vector<u32> hosts_;

 private:
  void plan_folder(const Plan& plan);

  programs::Invocation invocation_;
};

}  // namespace qedsim::sim

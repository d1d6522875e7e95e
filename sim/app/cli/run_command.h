#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace qedsim::cli {

enum ExitStatus : int {
  kPassed = 0,
  kFailed = 1,
  kBadInput = 2,
  kInternalFault = 3,
  kFailedOnRanks = 64,  ///< Only between ranks and the qedsim that has started them.
  kInterrupted = 130,
};

/// The arguments of `qedsim run`, as typed. An empty string means that the option was not given.
struct RunArguments {
  std::string scenario;
  std::vector<std::string> overrides;
  std::string seed;
  std::string output_folder;
  bool pcap = false;
  bool vcd = false;
  bool fst = false;
  std::vector<std::string> vcd_scopes;
  std::string vcd_window;
  std::string series;
  bool timeline = false;
  bool report = false;
  bool digest = false;
  std::vector<std::string> log_rules;
  bool quiet = false;
  std::string wall_limit;
  std::vector<std::string> rtl;
  std::string lockstep;
  std::string vectors;
  bool coverage = false;
  std::vector<std::string> kernel;
  std::string ranks = "1";
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  /// All the words after the program's name, with which ranks are started.
  std::vector<std::string> command_line;
};

ExitStatus run_command(const RunArguments& arguments);
ExitStatus check_command(const RunArguments& arguments);
ExitStatus list_command();

}  // namespace qedsim::cli

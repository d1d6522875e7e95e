// The man page and the bash completion, both made from what `--help` shows.
#pragma once

#include <string>
#include <vector>

namespace qedsim::cli {

struct Usage {
  struct Option {
    std::vector<std::string> flags;  ///< Empty for a positional argument.
    std::string value;               ///< The value's placeholder; empty for a plain flag.
    std::string help;
  };

  std::string name;  ///< The subcommand, such as `rtl export`.
  std::string help;
  std::vector<Option> options;
};

std::string man_page(const std::string& summary, const std::vector<Usage>& commands);
std::string bash_completion(const std::vector<Usage>& commands);

}  // namespace qedsim::cli

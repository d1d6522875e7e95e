// The man page and the bash completion, both made from what `--help` shows.
#pragma once

#include <string>
#include <vector>

namespace qedsim::cli {

struct Usage {
  struct Option {
    std::vector<std::string> flags;  ///< None for a word that goes by its position.
    std::string value;               ///< Empty if it takes none.
    std::string help;
  };

  std::string name;  ///< The words after `qedsim`.
  std::string help;
  std::vector<Option> options;
};

std::string man_page(const std::string& summary, const std::vector<Usage>& commands);
std::string bash_completion(const std::vector<Usage>& commands);

}  // namespace qedsim::cli

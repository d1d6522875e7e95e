#include "sim/app/cli/manual.h"

#include <fmt/format.h>

#include <set>

#include "hal/base/text.h"
#include "rtl/pins/block_kind.h"
#include "sim/scenario/built_in.h"

namespace qedsim::cli {
namespace {

std::string roff(std::string text) {
  replace_all(text, "\\", "\\e");
  replace_all(text, "-", "\\-");
  replace_all(text, "'", "\\(aq");
  return "\\&" + text;
}

std::string man_section(const Usage& command) {
  std::string heading = command.name;
  std::string entries;
  for (const Usage::Option& option : command.options) {
    if (option.flags.empty()) heading += " " + option.value;
    if (option.help.empty()) continue;
    entries += fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}.\n",
                           roff(fmt::to_string(fmt::join(option.flags, ", "))),
                           option.flags.empty() ? "" : " ", roff(option.value), roff(option.help));
  }
  return fmt::format(".SS {}\n{}.\n{}", roff(heading), roff(command.help), entries);
}

/// The completions for a command's positional arguments, other than file names.
std::string arguments_of(const Usage& command) {
  std::vector<std::string> words;
  for (const Usage::Option& option : command.options) {
    if (!option.flags.empty()) continue;
    if (option.value == "BLOCK") {
      words = {"export", "all"};
      for (const rtl::BlockKind& kind : rtl::block_kinds()) words.push_back(kind.name());
    } else if (option.value == "SCENARIO" || option.value == "NAME" || option.value == "PATH") {
      for (const auto& [name, text] : sim::built_in_scenarios()) words.push_back(name);
    }
  }
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace

std::string man_page(const std::string& summary, const std::vector<Usage>& commands) {
  std::string sections;
  for (const Usage& command : commands) sections += man_section(command);
  return fmt::format(R"(.TH QEDSIM 1 "" "qedsim {}" "User Commands"
.SH NAME
qedsim \- {}
.SH SYNOPSIS
.B qedsim
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
A scenario is a YAML file of hosts, workloads and faults.
The same scenario and seed give the same output, bit for bit.
Begin with
.BR "qedsim run hello" .
.SH COMMANDS
{}.SH EXIT STATUS
0 if it passed, 1 if it failed, 2 for bad input or unwritable output, 3 for a fault in qedsim
itself, and 130 if it was interrupted.
.SH ENVIRONMENT
.TP
.B QEDSIM_CACHE
The folder in which compiled SystemVerilog and the kernel of Linux hosts are kept.
.SH SEE ALSO
The manual, which begins at
.I share/doc/qedsim/README.md
under the installation prefix.
)",
                     QEDSIM_VERSION, roff(summary), sections);
}

std::string bash_completion(const std::vector<Usage>& commands) {
  std::set<std::string> names;
  std::set<std::string> flags_with_values;
  std::string cases;
  for (const Usage& command : commands) {
    std::vector<std::string> flags{"--help"};
    for (const Usage::Option& option : command.options) {
      flags.insert(flags.end(), option.flags.begin(), option.flags.end());
      if (!option.value.empty()) flags_with_values.insert(option.flags.begin(), option.flags.end());
    }
    const std::string name = split(command.name, ' ').front();
    names.insert(name);
    cases += fmt::format("    {}) flags='{}' words='{}' ;;\n", name, fmt::join(flags, " "),
                         arguments_of(command));
  }
  return fmt::format(R"bash(# Bash completion for qedsim.
_qedsim() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} flags='' words=''
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((COMP_CWORD == 1)); then
    flags='--help --version' words='{}'
  elif [[ ' {} ' == *" ${{COMP_WORDS[COMP_CWORD - 1]}} "* ]]; then
    words=''
  fi
  [[ $word != -* ]] || words=$flags
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word"; ((COMP_CWORD == 1)) || compgen -f -- "$word")
}}
complete -o filenames -F _qedsim qedsim
)bash",
                     cases, fmt::join(names, " "), fmt::join(flags_with_values, " "));
}

}  // namespace qedsim::cli

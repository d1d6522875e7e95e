#include "sim/app/batch/slurm.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "hal/base/error.h"
#include "hal/base/random.h"
#include "hal/base/text.h"
#include "sim/app/batch/console.h"
#include "sim/app/batch/files.h"
#include "sim/output/plain_text.h"

namespace qedsim::batch {
namespace {

/// Slurm's default `MaxArraySize` allows no more tasks, so one task may have to do several runs.
constexpr std::size_t kMaxTasks = 1000;
constexpr Time kAnswerLimit = 2min;

/// The script writes a receipt for each finished run: a file with the exit status and the duration
/// in nanoseconds, followed by the run's output.
constexpr std::string_view kRunsPreamble = R"sh(# The runs of each task of the array.
cd {} || exit 2
run() {{
  receipt={}/$1
  shift
  started=$(date +%s%N)
  output=$("$@" 2>&1)
  status=$?
  printf '%s\n' "$status $(($(date +%s%N) - started))" "$output" >"$receipt.part" &&
    mv "$receipt.part" "$receipt"
}}
case $1 in
)sh";

/// The runs are not listed in the job script, because Slurm limits that script's size and parses
/// its comments.
std::string runs_script(std::span<const Command> commands, std::size_t tasks,
                        const std::filesystem::path& receipts) {
  std::string script =
      fmt::format(kRunsPreamble, sim::shell_word(std::filesystem::current_path().string()),
                  sim::shell_word(receipts.string()));
  for (std::size_t task = 0; task < tasks; ++task) {
    script += fmt::format("{})\n", task);
    for (std::size_t run = task; run < commands.size(); run += tasks) {
      script += fmt::format("  run {} {}\n", run, sim::shell_command(commands[run]));
    }
    script += "  ;;\n";
  }
  return script + "esac\n";
}

/// Escapes a path for `--output`. Slurm expands `%j` and the like unless the name has a backslash.
std::string escape_slurm_patterns(const std::filesystem::path& file) {
  std::string escaped;
  for (const char letter : file.string()) {
    if (letter == '%' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

Exit read_receipt(const std::filesystem::path& file) {
  // A shell reports death by a signal as 128 plus the signal's number.
  constexpr int kSignalled = 128;
  std::ifstream receipt(file);
  Exit exit;
  i64 nanoseconds = 0;
  receipt >> exit.status >> nanoseconds;
  if (exit.status > kSignalled) exit.signal = std::exchange(exit.status, -1) - kSignalled;
  exit.seconds = std::chrono::duration<double>(std::chrono::nanoseconds(nanoseconds)).count();
  exit.output = trim(std::string(std::istreambuf_iterator<char>(receipt), {}));
  return exit;
}

/// Variables such as SQUEUE_PARTITION and SCANCEL_STATE are filters, which would hide the job.
void drop_filters_from_environment() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("SQUEUE_") || variable.starts_with("SCANCEL_")) {
      names.emplace_back(variable.substr(0, variable.find('=')));
    }
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

/// The clusters to which sbatch may send the job. They are the only clue to where the job is if the
/// sweep was killed before sbatch replied.
std::string clusters_asked_for(const Command& options) {
  const char* variable = std::getenv("SBATCH_CLUSTERS");
  std::string clusters = variable != nullptr ? variable : "";
  for (std::size_t i = 0; i < options.size(); ++i) {
    for (const std::string_view flag : {"--clusters", "--cluster", "-M"}) {
      const std::string joined = fmt::format("{}{}", flag, flag == "-M" ? "" : "=");
      if (options[i] == flag && i + 1 < options.size()) {
        clusters = options[i + 1];
      } else if (options[i].starts_with(joined)) {
        clusters = options[i].substr(joined.size());
      }
    }
  }
  return clusters;
}

struct Submitted {
  std::string number;
  std::string cluster;
};

/// `sbatch --parsable` prints `NUMBER` or `NUMBER;CLUSTER`, perhaps among warnings.
std::optional<Submitted> parse_submitted(std::string_view output) {
  std::optional<Submitted> job;
  for (const std::string& line : split(output, '\n')) {
    const std::vector<std::string> parts = split(trim(line), ';');
    if (parts.empty() || parts[0].empty() ||
        parts[0].find_first_not_of("0123456789") != std::string::npos) {
      continue;
    }
    job = Submitted{parts[0], parts.size() > 1 ? parts[1] : ""};
  }
  return job;
}

/// Each submission gets a new folder, so that its tasks overwrite no file.
std::filesystem::path make_receipts_folder(const std::filesystem::path& parent) {
  for (u32 number = 1;; ++number) {
    std::filesystem::path folder = parent / fmt::format("ended{}", number);
    if (mkdir(folder.c_str(), 0777) == 0) return folder;
    if (errno != EEXIST) throw_file_error("make the folder", folder);
  }
}

}  // namespace

SlurmArray::SlurmArray(Processes& processes, const std::filesystem::path& folder,
                       const Ledger& ledger, Command options)
    : processes_(processes),
      ledger_(ledger),
      options_(std::move(options)),
      folder_(folder / "slurm"),
      shared_folder_(std::filesystem::canonical(folder) / "slurm"),
      name_(fmt::format("qedsim-{:08x}",
                        static_cast<u32>(Random(0, shared_folder_.string()).next()))),
      clusters_(clusters_asked_for(options_)) {
  drop_filters_from_environment();
}

Command SlurmArray::job_command(const std::string& program) const {
  Command command{program, "--name=" + name_, fmt::format("--user={}", getuid())};
  if (!clusters_.empty()) command.push_back("--clusters=" + clusters_);
  return command;
}

SlurmArray::Queue SlurmArray::ask_queue() {
  Command query = job_command("squeue");
  // Without --all, squeue omits hidden partitions, and jobs that a federation has moved.
  query.insert(query.end(), {"--all", "--noheader", "--format=%j"});
  last_answer_ = processes_.run(query, kAnswerLimit);
  if (last_answer_.status != 0) return Queue::kSilent;
  return last_answer_.output.find(name_) != std::string::npos ? Queue::kHasJob : Queue::kLacksJob;
}

bool SlurmArray::has_earlier_job() {
  std::optional<Submitted> earlier;
  if (ledger_.owns(job_file())) earlier = parse_submitted(read_text(job_file()));
  if (earlier) clusters_ = earlier->cluster;
  const Queue queue = ask_queue();
  return queue == Queue::kHasJob || (queue == Queue::kSilent && earlier);
}

std::string SlurmArray::submit(std::span<const Command> commands, u32 at_once, u32 cores) {
  const std::size_t tasks = std::min(commands.size(), kMaxTasks);
  make_folder(folder_);
  receipts_ = make_receipts_folder(shared_folder_);
  for (std::size_t index = 0; index < commands.size(); ++index) {
    awaited_[std::to_string(index)] = index;
  }
  const std::string array =
      fmt::format("--array=0-{}{}", tasks - 1, at_once != 0 ? fmt::format("%{}", at_once) : "");
  replace_file(folder_ / "runs.sh", runs_script(commands, tasks, receipts_));
  replace_file(folder_ / "job.sh",
               fmt::format("#!/bin/sh\n#SBATCH {}\n#SBATCH --open-mode=append\n"
                           "exec /bin/sh {} \"$SLURM_ARRAY_TASK_ID\"\n",
                           array, sim::shell_word((shared_folder_ / "runs.sh").string())));
  // Repeat the script's options on the command line, since SBATCH_ variables override the script.
  Command sbatch{"sbatch", array, "--open-mode=append", "--output=" + escape_slurm_patterns(log())};
  if (cores != 1) sbatch.push_back(fmt::format("--cpus-per-task={}", cores));
  sbatch.insert(sbatch.end(), options_.begin(), options_.end());
  sbatch.insert(sbatch.end(), {"--parsable", "--ignore-pbs", "--job-name=" + name_,
                               "--chdir=" + shared_folder_.string(), shared_folder_ / "job.sh"});
  ledger_.remove_if_owned(job_file());
  clusters_ = clusters_asked_for(options_);
  const Exit answer = processes_.run(sbatch, kForever);
  const std::optional<Submitted> job = parse_submitted(answer.output);
  if (answer.status != 0 || !job) {
    if (processes_.interrupted()) return {};
    throw InputError("--slurm", answer.status != 0 ? answer.output
                                                   : "sbatch has named no job: " + answer.output);
  }
  if (!job->cluster.empty()) clusters_ = job->cluster;
  const bool is_local = clusters_.empty();
  replace_file(job_file(), fmt::format("{}{}{}\n", job->number, is_local ? "" : ";", clusters_));
  return is_local ? job->number : fmt::format("{} on {}", job->number, clusters_);
}

/// This lists the folder instead of probing for each receipt, because NFS caches failed lookups.
bool SlurmArray::gather(const Processes::Done& done) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(receipts_, unreadable)) {
    if (const auto ended = awaited_.extract(entry.path().filename())) {
      done(ended.mapped(), read_receipt(entry.path()));
    }
  }
  return awaited_.empty();
}

void SlurmArray::wait(const std::function<bool()>& is_done) {
  // The controller serves a whole site, so polling backs off. It may also be down for a restart.
  constexpr Time kShortestPause = 500ms;
  constexpr Time kLongestPause = 15s;
  constexpr auto kLongestSilence = 1h;
  // A shared file system may show the last receipts late, so the job counts as ended only after it
  // has been missing from several polls.
  constexpr u32 kAbsencesUntilEnded = 3;
  using Clock = std::chrono::steady_clock;

  Time pause = kShortestPause;
  u32 absences = 0;
  std::optional<Clock::time_point> silent_since;
  while (!processes_.interrupted() && !is_done()) {
    const Queue queue = ask_queue();
    if (processes_.interrupted()) break;
    absences = queue == Queue::kLacksJob ? absences + 1 : 0;
    if (absences == kAbsencesUntilEnded) break;
    if (queue != Queue::kSilent) {
      silent_since.reset();
    } else if (last_answer_.status == kCannotExecute ||
               Clock::now() - silent_since.value_or(Clock::now()) > kLongestSilence) {
      throw InputError(
          "--slurm",
          fmt::format("{}; the job {} may still run, and the same command finds it again",
                      last_answer_.output, name_));
    } else if (!silent_since) {
      silent_since = Clock::now();
      print_notice("waiting for Slurm, which does not answer: " + last_answer_.output);
    }
    processes_.sleep(absences != 0 ? kShortestPause : pause);
    pause = std::min(pause * 5 / 4, kLongestPause);
  }
  if (processes_.interrupted()) return cancel();
  ledger_.remove_if_owned(job_file());
}

void SlurmArray::cancel() {
  if (const Exit answer = processes_.run(job_command("scancel"), 5s); answer.status != 0) {
    print_notice(fmt::format("the job {} could not be cancelled: {}", name_, answer.output));
  }
}

}  // namespace qedsim::batch

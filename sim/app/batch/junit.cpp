#include "sim/app/batch/junit.h"

#include "hal/base/ledger.h"
#include "sim/output/plain_text.h"

namespace qedsim::batch {
namespace {

/// The name of the JUnit element that reports this outcome. A run that passed has none.
std::string_view element_for(Outcome outcome) {
  if (outcome == Outcome::kPassed) return {};
  return outcome == Outcome::kFailed || outcome == Outcome::kWallLimit ? "failure" : "error";
}

std::string case_xml(const Case& one) {
  using sim::markup_text;
  const Run& run = one.run;
  std::string xml =
      fmt::format(R"(    <testcase classname="qedsim" name="{}" file="{}" time="{:.3f}">)",
                  markup_text(one.title()), markup_text(run.scenario), run.seconds);
  if (const std::string_view element = element_for(run.outcome); !element.empty()) {
    const std::string reason = run.reason.empty() ? "it has not run to its end" : run.reason;
    xml += fmt::format("\n      <{0} type=\"{1}\" message=\"{2}\">{3}\nrepeat: {4}</{0}>", element,
                       name_of(run.outcome), markup_text(reason.substr(0, reason.find('\n'))),
                       markup_text(reason), markup_text(one.repeat));
  }
  if (!one.description.empty()) {
    xml += fmt::format("\n      <system-out>{}</system-out>", markup_text(one.description));
  }
  return xml + "\n    </testcase>\n";
}

}  // namespace

std::string Case::title() const {
  return run.folder.empty() ? name : fmt::format("{} seed {}", name, run.seed);
}

std::string junit_xml(std::span<const Case> cases) {
  std::string body;
  std::map<std::string_view, std::size_t> counts;
  double seconds = 0;
  for (const Case& one : cases) {
    body += case_xml(one);
    ++counts[element_for(one.run.outcome)];
    seconds += one.run.seconds;
  }
  return seal(fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites {0}>\n  <testsuite {0}>\n{1}  </testsuite>\n</testsuites>\n<!-- {2} -->\n",
      fmt::format(R"(name="qedsim" tests="{}" failures="{}" errors="{}" time="{:.3f}")",
                  cases.size(), counts["failure"], counts["error"], seconds),
      body, kBlankSeal));
}

}  // namespace qedsim::batch

#include "sim/output/report/page.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "sim/output/plain_text.h"

namespace qedsim::sim {
namespace {

constexpr std::string_view kPageTemplate = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>{0}: {3}</title>
<style>
{4}</style>
</head>
<body>
<header>
<h1>{0} <span id="verdict" class="{2}">{3}</span></h1>
<p id="description">{1}</p>
<nav></nav>
</header>
<main><noscript>The tables and plots need JavaScript.</noscript></main>
<script id="data" type="application/json">{5}</script>
{6}</body>
</html>
)";

std::string_view web_file(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kFiles{
#include "web_files.inc"
  };
  return kFiles.at(name);
}

/// Serialises `data` with every `<` escaped, so that no string can close the script element.
std::string embedded_json(const Json& data) {
  std::string text;
  for (const char& letter : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    text += letter == '<' ? "\\u003c" : std::string_view(&letter, 1);
  }
  return text;
}

}  // namespace

std::string Page::html(const Json& data) const {
  std::vector<std::string_view> names{"chart.min.js", "page.js"};
  names.insert(names.end(), scripts.begin(), scripts.end());
  std::string code;
  for (const std::string_view name : names) {
    code += fmt::format("<script>\n{}</script>\n", web_file(name));
  }
  return fmt::format(kPageTemplate, markup_text(title), markup_text(description),
                     passed ? "passed" : "failed", markup_text(verdict), web_file("page.css"),
                     embedded_json(data), code);
}

}  // namespace qedsim::sim

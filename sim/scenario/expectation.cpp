#include "sim/scenario/expectation.h"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "hal/base/error.h"
#include "hal/base/quantity.h"
#include "hal/base/text.h"

namespace qedsim::sim {

Expectation::Expectation(const Node& node) : origin_(node.origin), text_(trim(node.text)) {
  node.require(Node::Kind::kValue, "an expectation");
  const std::size_t start = text_.find_first_of("=!<>");
  const std::size_t end = text_.find_first_not_of("=!<>", start);
  if (end != std::string::npos) {
    path_ = trim(text_.substr(0, start));
    operator_ = text_.substr(start, end - start);
    value_ = trim(text_.substr(end));
  }
  if (value_.size() >= 2 && value_.front() == value_.back() && value_.find_first_of("'\"") == 0) {
    value_ = value_.substr(1, value_.size() - 2);
  }
  constexpr std::array<std::string_view, 6> kOperators{"==", "!=", "<", "<=", ">", ">="};
  if (path_.empty() || std::ranges::find(kOperators, operator_) == kOperators.end()) {
    throw InputError(origin_,
                     fmt::format("'{}' is not PATH OP VALUE, with one of == != < <= > >=", text_));
  }
}

void Expectation::check_against(const Json& results) const {
  const Json& left = actual(results);
  const Json right = wanted(results);
  const auto is_numeric = [](const Json& value) { return value.is_number() || value.is_null(); };
  if (is_numeric(left) ? !is_numeric(right) : left.type() != right.type()) {
    throw InputError(origin_, fmt::format("'{}' and '{}' are not of one kind", path_, value_));
  }
  if (!is_numeric(left) && operator_ != "==" && operator_ != "!=") {
    throw InputError(origin_,
                     fmt::format("'{}' is not a number, so it takes only == and !=", path_));
  }
}

bool Expectation::holds(const Json& results) const {
  const Json& left = actual(results);
  const Json right = wanted(results);
  if (left.is_null() || right.is_null()) return false;
  if (left == right) return operator_ == "==" || operator_ == "<=" || operator_ == ">=";
  return operator_ == "!=" || operator_.starts_with(left < right ? '<' : '>');
}

const Json& Expectation::actual(const Json& results) const { return look_up(results, path_); }

bool Expectation::excuses(std::string_view workload, std::string_view status) const {
  return operator_ == "==" && lower_case(value_) == status &&
         path_ == fmt::format("workloads.{}.status", workload);
}

const Json& Expectation::look_up(const Json& results, const std::string& path) const {
  const Json* at = &results;
  std::string reached = "the results";
  for (const std::string& key : split(path, '.')) {
    if (!at->contains(key)) {
      std::vector<std::string> keys;
      if (at->is_object()) {
        for (const auto& item : at->items()) keys.push_back(item.key());
      }
      throw InputError(
          origin_,
          fmt::format("there is no '{}' in {}{}", key, reached,
                      keys.empty() ? "" : "; the nearest is '" + nearest(key, keys) + "'"));
    }
    at = &(*at)[key];
    reached = "'" + key + "'";
  }
  if (at->is_structured())
    throw InputError(origin_, fmt::format("'{}' is not a single value", path));
  return *at;
}

Json Expectation::wanted(const Json& results) const {
  const bool starts_with_letter = std::isalpha(static_cast<unsigned char>(value_[0])) != 0;
  if (starts_with_letter && (value_.find('.') != std::string::npos || results.contains(value_))) {
    return look_up(results, value_);
  }
  const Json& left = actual(results);
  try {
    if (left.is_boolean()) return parse_flag(value_);
    return left.is_string() ? Json(lower_case(value_)) : number();
  } catch (const InputError& error) {
    throw InputError(origin_, fmt::format("{}: {}", path_, error.what()));
  }
}

/// Parses the value as a number. Its unit must suit the path: a time for `_ns`, a rate for `_gbps`,
/// and a size for `bytes`.
Json Expectation::number() const {
  const char* end = value_.data() + value_.size();
  if (u64 whole = 0;
      std::from_chars(value_.data(), end, whole) == std::from_chars_result{end, {}}) {
    return whole;
  }
  if (double real = 0;
      std::from_chars(value_.data(), end, real) == std::from_chars_result{end, {}}) {
    return real;
  }
  if (path_.ends_with("_ns") || path_.find("_ns.") != std::string::npos) {
    return to_nanoseconds(parse_time(value_));
  }
  if (path_.ends_with("_gbps"))
    return static_cast<double>(parse_rate(value_).bits_per_second) / 1e9;
  return path_.substr(path_.rfind('.') + 1).find("bytes") != std::string::npos
             ? parse_size(value_)
             : parse_count(value_);
}

}  // namespace qedsim::sim

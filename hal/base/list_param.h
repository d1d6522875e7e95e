// Parameters that take several values.
#pragma once

#include <fmt/format.h>

#include "hal/base/param.h"

namespace qedsim {

/// Each `read` adds one item. A single value stands for a list of one.
class ListParamBase : public ParamBase {
 public:
  enum class Length : u8 { kAtLeastOne, kAny };

  ListParamBase(ParamGroup* group, std::string_view name, std::string_view description,
                Length length = Length::kAtLeastOne)
      : ParamBase(group, name, description), length_(length) {}

  [[nodiscard]] bool may_be_empty() const { return length_ == Length::kAny; }
  /// The text of each item, in a form that `read` accepts.
  [[nodiscard]] virtual std::vector<std::string> item_texts() const = 0;

  [[nodiscard]] bool is_default() const override { return item_texts().empty(); }
  [[nodiscard]] std::optional<std::string> text() const override {
    const std::vector<std::string> items = item_texts();
    if (items.empty()) return std::nullopt;
    return fmt::format("[{}]", fmt::join(items, ", "));
  }

 private:
  Length length_;
};

template <class Kind>
class ListParam final : public ListParamBase {
 public:
  using ListParamBase::ListParamBase;

  const std::vector<typename Kind::Value>& operator*() const { return items_; }
  const std::vector<typename Kind::Value>* operator->() const { return &items_; }

  [[nodiscard]] std::vector<std::string> item_texts() const override {
    std::vector<std::string> texts;
    for (const auto& item : items_) texts.push_back(Kind::format(item));
    return texts;
  }
  [[nodiscard]] std::string domain() const override {
    return std::string(Kind::kUnit) + ", or a list";
  }
  [[nodiscard]] ValueShape shape() const override { return {Kind::kUnit}; }

 private:
  void parse(std::string_view text) override { items_.push_back(Kind::parse(text)); }

  std::vector<typename Kind::Value> items_;
};

}  // namespace qedsim

// The names of enumerators, taken from the compiler, so that no list is kept in step by hand.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "hal/base/text.h"
#include "hal/base/types.h"

namespace qedsim {

/// Enumerators must be spelled `kCamelCase` and lie below this value.
inline constexpr std::size_t kNamedEnumerators = 48;

template <class E>
concept NamedEnum = std::is_enum_v<E> && std::is_same_v<std::underlying_type_t<E>, u8>;

namespace detail {

/// GCC and Clang end the signature with `Value = scope::kName]`, or with a cast if it has no name.
template <auto Value>
const char* signature_with() {
  return __PRETTY_FUNCTION__;
}

inline std::string enumerator_in(std::string_view signature) {
  const std::string_view value = signature.substr(signature.rfind(" = ") + 3);
  if (value.find(')') != std::string_view::npos && value.rfind(')') > value.rfind("::")) return {};
  const std::size_t start = value.rfind("::k");
  if (start == std::string_view::npos) return {};
  return snake_case(value.substr(start + 3, value.size() - start - 4));
}

}  // namespace detail

/// The `snake_case` name of each value of `E`, empty where there is no enumerator.
template <NamedEnum E>
const std::array<std::string, kNamedEnumerators>& enum_names() {
  static const auto kNames = []<std::size_t... I>(std::index_sequence<I...>) {
    std::array<std::string, kNamedEnumerators> names;
    std::size_t next = 0;
    for (const char* signature : {detail::signature_with<static_cast<E>(I)>()...}) {
      names[next++] = detail::enumerator_in(signature);
    }
    return names;
  }
  (std::make_index_sequence<kNamedEnumerators>{});
  return kNames;
}

template <NamedEnum E>
bool is_named(E value) {
  const auto index = static_cast<std::size_t>(value);
  return index < kNamedEnumerators && !enum_names<E>()[index].empty();
}

template <NamedEnum E>
std::string_view name_of(E value) {
  if (!is_named(value)) return "unknown";
  return enum_names<E>()[static_cast<std::size_t>(value)];
}

}  // namespace qedsim

// How this library takes the place of the C library's functions, and still reaches them.
#pragma once

#include <dlfcn.h>
#include <sys/syscall.h>

#include <bit>
#include <cerrno>

#include "sim/programs/protocol.h"

/// Begins the definition of a function that programs get in place of `name`. Its C++ name differs,
/// so that it need not repeat the attributes of the C library's declaration.
#define INTERPOSE(result, name, ...)                                                   \
  [[gnu::visibility("default")]] result interposed_##name(__VA_ARGS__) __asm__(#name); \
  result interposed_##name(__VA_ARGS__)

/// The function that `name` would be without this library.
#define REAL(name)                                                                          \
  ([] {                                                                                     \
    static auto* const next = reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name)); \
    return next;                                                                            \
  }())

namespace qedsim::programs {

template <class Argument>
i64 as_word(Argument argument) {
  if constexpr (std::is_pointer_v<Argument> || std::is_null_pointer_v<Argument>) {
    return reinterpret_cast<i64>(argument);
  } else {
    return static_cast<i64>(argument);
  }
}

/// A system call that leaves `errno` alone and is no cancellation point. An error is its number,
/// negated.
template <class... Arguments>
i64 kernel(long number, Arguments... arguments) {
  const std::array<i64, 6> words{as_word(arguments)...};
  i64 result = 0;
  asm volatile("mov %5, %%r10; mov %6, %%r8; mov %7, %%r9; syscall"
               : "=a"(result)
               : "a"(number), "D"(words[0]), "S"(words[1]), "d"(words[2]), "g"(words[3]),
                 "g"(words[4]), "g"(words[5])
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return result;
}

/// Fails as a function of the C library does.
inline int fail_with(int error) {
  errno = error;
  return -1;
}

/// From the kernel's convention to the C library's.
inline i64 with_errno(i64 result) {
  return result < 0 ? fail_with(static_cast<int>(-result)) : result;
}

}  // namespace qedsim::programs

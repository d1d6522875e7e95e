// Helpers for interposing C library functions, and for calling the originals.
#pragma once

#include <dlfcn.h>
#include <sys/syscall.h>

#include <bit>
#include <cerrno>

#include "sim/programs/protocol.h"

/// Begins the definition of a function that replaces `name` in the program. Its C++ name is
/// `interposed_NAME`, so that it need not repeat the attributes of the C library's declaration.
#define INTERPOSE(result, name, ...)                                                   \
  [[gnu::visibility("default")]] result interposed_##name(__VA_ARGS__) __asm__(#name); \
  result interposed_##name(__VA_ARGS__)

/// The original function `name`, which this library has interposed.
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

/// Makes a system call without setting `errno` and without being a cancellation point. Returns a
/// negated errno on failure.
template <class... Arguments>
i64 raw_syscall(long number, Arguments... arguments) {
  const std::array<i64, 6> words{as_word(arguments)...};
  i64 result = 0;
  asm volatile("mov %5, %%r10; mov %6, %%r8; mov %7, %%r9; syscall"
               : "=a"(result)
               : "a"(number), "D"(words[0]), "S"(words[1]), "d"(words[2]), "g"(words[3]),
                 "g"(words[4]), "g"(words[5])
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return result;
}

/// Sets `errno` and returns -1, as a failing C library function does.
inline int fail_with(int error) {
  errno = error;
  return -1;
}

/// Converts a negated errno into -1 and `errno`. Other results are returned unchanged.
inline i64 with_errno(i64 result) {
  return result < 0 ? fail_with(static_cast<int>(-result)) : result;
}

}  // namespace qedsim::programs

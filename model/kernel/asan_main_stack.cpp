// SystemC notifies ASan of each stack switch, but passes no bounds for the main stack. ASan then
// cannot clean up after an exception that is thrown on that stack, and reports false errors. This
// file intercepts the call and supplies the bounds. Clang links ASan statically, so the call cannot
// be intercepted there.
#if defined(__SANITIZE_ADDRESS__) && !defined(__clang__)

#include <dlfcn.h>
#include <pthread.h>

#include <cstddef>

extern "C" void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom,
                                               std::size_t size) {
  static const auto announce =
      reinterpret_cast<decltype(&__sanitizer_start_switch_fiber)>(dlsym(RTLD_NEXT, __func__));
  static void* main_bottom = nullptr;
  static std::size_t main_size = 0;
  if (pthread_attr_t thread; main_bottom == nullptr) {
    pthread_getattr_np(pthread_self(), &thread);
    pthread_attr_getstack(&thread, &main_bottom, &main_size);
    pthread_attr_destroy(&thread);
  }
  bottom != nullptr ? announce(fake_stack, bottom, size)
                    : announce(fake_stack, main_bottom, main_size);
}

#endif

// Interposes the functions that create, join and cancel threads.
#include <climits>
#include <cstdlib>

#include "sim/programs/preload/descriptors.h"
#include "sim/programs/preload/waiting.h"

namespace qedsim::programs {
namespace {

struct ThreadStart {
  void* (*body)(void*);
  void* argument;
  int socket;
};

pthread_key_t ending_key;

/// The destructors of other thread-specific keys may still block, so this destructor re-arms itself
/// until the last round.
void on_thread_ending(void* /*value*/) {
  thread_local int rounds = 0;
  if (++rounds == PTHREAD_DESTRUCTOR_ITERATIONS) return Link::own().end_thread();
  pthread_setspecific(ending_key, &ending_key);
}

void report_ending_of_this_thread() {
  [[maybe_unused]] static const int made = pthread_key_create(&ending_key, on_thread_ending);
  pthread_setspecific(ending_key, &ending_key);
}

void* run_thread(void* given) {
  const ThreadStart start = *static_cast<ThreadStart*>(given);
  Link::own().start_thread(start.socket);
  std::free(given);
  report_ending_of_this_thread();
  note_progress();
  return start.body(start.argument);
}

}  // namespace

INTERPOSE(int, pthread_create, pthread_t* thread, const pthread_attr_t* attributes,
          void* (*body)(void*), void* argument) {
  // The main thread, too, may exit before the process does.
  report_ending_of_this_thread();
  const int socket = Link::own().spawn();
  if (socket < 0) return EAGAIN;
  auto* start = static_cast<ThreadStart*>(std::malloc(sizeof(ThreadStart)));
  int error = EAGAIN;
  if (start != nullptr) {
    *start = {body, argument, socket};
    error = REAL(pthread_create)(thread, attributes, run_thread, start);
  }
  if (error != 0) {
    std::free(start);
    close_link(socket);
  }
  return error;
}

INTERPOSE(int, pthread_timedjoin_np, pthread_t thread, void** result, const timespec* deadline) {
  if (pthread_equal(thread, pthread_self()) != 0) return EDEADLK;
  int error = 0;
  const int failure = await({"pthread_join", kLocks, deadline_at(deadline), Interruptible::kNever},
                            [&] { return (error = pthread_tryjoin_np(thread, result)) != EBUSY; });
  return failure != 0 ? failure : error;
}

INTERPOSE(int, pthread_join, pthread_t thread, void** result) {
  return interposed_pthread_timedjoin_np(thread, result, nullptr);
}

INTERPOSE(int, pthread_cancel, pthread_t thread) {
  Link::own().notify_threads(kSignals);
  return REAL(pthread_cancel)(thread);
}

}  // namespace qedsim::programs

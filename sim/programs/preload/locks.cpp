// Interposes mutexes, condition variables, semaphores, barriers and futexes.
#include <linux/futex.h>
#include <semaphore.h>

#include "sim/programs/preload/waiting.h"

namespace qedsim::programs {
namespace {

u32 threads_waiting_for_locks = 0;

/// A hash bucket of the addresses that threads wait on. A waiter checks the bucket, because the
/// object itself may be destroyed once it has been signalled. Addresses that share a bucket cause
/// spurious wake-ups, which both POSIX and futexes allow.
struct Bucket {
  u32 waiters;
  u32 wakes;
};
std::array<Bucket, 1021> buckets;

Bucket& bucket_of(const void* address) {
  return buckets[reinterpret_cast<u64>(address) % buckets.size()];
}

int wait_on(const void* address, const Wait& wait) {
  Bucket& bucket = bucket_of(address);
  const u32 wakes = bucket.wakes;
  ++bucket.waiters;
  const int error = await(wait, [&] { return bucket.wakes != wakes; });
  --bucket.waiters;
  return error;
}

int wake_all_on(const void* address) {
  Bucket& bucket = bucket_of(address);
  ++bucket.wakes;
  if (bucket.waiters != 0) Link::own().notify_threads(kLocks);
  return 0;
}

Wait lock_wait(const char* name, const timespec* deadline = nullptr) {
  return {name, kLocks, deadline_at(deadline), Interruptible::kNever, false};
}

template <class Lock>
int acquire(const char* name, int (*attempt)(Lock*), Lock* lock, const timespec* deadline) {
  int error = attempt(lock);
  if (error != EBUSY) return error;
  ++threads_waiting_for_locks;
  const int failure =
      await(lock_wait(name, deadline), [&] { return (error = attempt(lock)) != EBUSY; });
  --threads_waiting_for_locks;
  return failure != 0 ? failure : error;
}

int after_release(int error) {
  if (threads_waiting_for_locks != 0) Link::own().notify_threads(kLocks);
  return error;
}

i64 futex(const u32* word, int operation, u32 value, const timespec* timeout) {
  const int command = operation & FUTEX_CMD_MASK;
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
    const u32 woken = std::min(bucket_of(word).waiters, value);
    wake_all_on(word);
    return woken;
  }
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
    return unsupported("this futex operation");
  }
  if (*word != value) return fail_with(EAGAIN);
  const Time deadline = command == FUTEX_WAIT ? deadline_after(timeout) : deadline_at(timeout);
  const int error = wait_on(word, {"futex", kLocks, deadline, Interruptible::kAlways, false});
  return error == 0 ? 0 : fail_with(error);
}

}  // namespace

/// This library's barrier state, stored in the program's `pthread_barrier_t`.
struct Barrier {
  u32 count;
  u32 arrived;
  u32 round;
  u32 inside;
};
static_assert(sizeof(Barrier) <= sizeof(pthread_barrier_t));

INTERPOSE(int, pthread_mutex_timedlock, pthread_mutex_t* mutex, const timespec* deadline) {
  return acquire("pthread_mutex_lock", pthread_mutex_trylock, mutex, deadline);
}

INTERPOSE(int, pthread_mutex_clocklock, pthread_mutex_t* mutex, clockid_t /*clock*/,
          const timespec* deadline) {
  return interposed_pthread_mutex_timedlock(mutex, deadline);
}

INTERPOSE(int, pthread_mutex_lock, pthread_mutex_t* mutex) {
  return interposed_pthread_mutex_timedlock(mutex, nullptr);
}

INTERPOSE(int, pthread_mutex_unlock, pthread_mutex_t* mutex) {
  return after_release(REAL(pthread_mutex_unlock)(mutex));
}

INTERPOSE(int, pthread_rwlock_rdlock, pthread_rwlock_t* lock) {
  return acquire("pthread_rwlock_rdlock", pthread_rwlock_tryrdlock, lock, nullptr);
}

INTERPOSE(int, pthread_rwlock_wrlock, pthread_rwlock_t* lock) {
  return acquire("pthread_rwlock_wrlock", pthread_rwlock_trywrlock, lock, nullptr);
}

INTERPOSE(int, pthread_rwlock_unlock, pthread_rwlock_t* lock) {
  return after_release(REAL(pthread_rwlock_unlock)(lock));
}

INTERPOSE(int, pthread_cond_timedwait, pthread_cond_t* condition, pthread_mutex_t* mutex,
          const timespec* deadline) {
  // Other threads may run during the unlock and signal the condition, so read the count first.
  const Bucket& bucket = bucket_of(condition);
  const u32 wakes = bucket.wakes;
  volatile int error = interposed_pthread_mutex_unlock(mutex);
  if (error != 0) return error;
  const auto lock_again = [](void* held) {
    interposed_pthread_mutex_lock(static_cast<pthread_mutex_t*>(held));
  };
  pthread_cleanup_push(lock_again, mutex);
  if (bucket.wakes == wakes) {
    error = wait_on(condition,
                    {"pthread_cond_wait", kLocks, deadline_at(deadline), Interruptible::kNever});
  }
  pthread_cleanup_pop(1);
  return error;
}

INTERPOSE(int, pthread_cond_clockwait, pthread_cond_t* condition, pthread_mutex_t* mutex,
          clockid_t /*clock*/, const timespec* deadline) {
  return interposed_pthread_cond_timedwait(condition, mutex, deadline);
}

INTERPOSE(int, pthread_cond_wait, pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return interposed_pthread_cond_timedwait(condition, mutex, nullptr);
}

INTERPOSE(int, pthread_cond_signal, pthread_cond_t* condition) { return wake_all_on(condition); }

INTERPOSE(int, pthread_cond_broadcast, pthread_cond_t* condition) { return wake_all_on(condition); }

INTERPOSE(int, sem_timedwait, sem_t* semaphore, const timespec* deadline) {
  const int error = await({"sem_wait", kLocks, deadline_at(deadline)},
                          [&] { return sem_trywait(semaphore) == 0; });
  return error == 0 ? 0 : fail_with(error);
}

INTERPOSE(int, sem_clockwait, sem_t* semaphore, clockid_t /*clock*/, const timespec* deadline) {
  return interposed_sem_timedwait(semaphore, deadline);
}

INTERPOSE(int, sem_wait, sem_t* semaphore) { return interposed_sem_timedwait(semaphore, nullptr); }

/// The waiter may be in another process, where it cannot be counted, so this always notifies.
INTERPOSE(int, sem_post, sem_t* semaphore) {
  const int result = REAL(sem_post)(semaphore);
  Link::own().notify_threads(kLocks);
  return result;
}

INTERPOSE(int, pthread_barrier_init, Barrier* barrier, const void* /*attributes*/, unsigned count) {
  *barrier = {count};
  return count == 0 ? EINVAL : 0;
}

INTERPOSE(int, pthread_barrier_wait, Barrier* barrier) {
  const u32 round = barrier->round;
  const bool is_last = ++barrier->arrived == barrier->count;
  if (is_last) {
    barrier->arrived = 0;
    ++barrier->round;
  }
  ++barrier->inside;
  await(lock_wait("pthread_barrier_wait"), [&] { return barrier->round != round; });
  --barrier->inside;
  Link::own().notify_threads(kLocks);
  return is_last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

INTERPOSE(int, pthread_barrier_destroy, Barrier* barrier) {
  return await(lock_wait("pthread_barrier_destroy"), [&] { return barrier->inside == 0; });
}

/// The C++ and Rust standard libraries wait on futexes through `syscall`.
INTERPOSE(long, syscall, long number, i64 a, i64 b, i64 c, i64 d, i64 e, i64 f) {
  if (number != SYS_futex) return with_errno(raw_syscall(number, a, b, c, d, e, f));
  return futex(std::bit_cast<const u32*>(a), static_cast<int>(b), static_cast<u32>(c),
               std::bit_cast<const timespec*>(d));
}

}  // namespace qedsim::programs

#include "testbench/random/forked_ranks.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <memory>
#include <set>
#include <system_error>

#include "hal/base/units.h"

namespace qedsim::sim {
namespace {

constexpr u32 kMostForkedRanks = 5;

struct Pigeonhole {
  void put(const std::string& text) {
    if (text.size() > bytes.size()) throw std::length_error("a parcel is too large for the test");
    size = text.copy(bytes.data(), text.size());
  }
  [[nodiscard]] std::string text() const { return {bytes.data(), size}; }

  std::size_t size;
  std::array<char, 16_MiB> bytes;
};

/// The memory that the ranks share. Exchanges use the two sets of pigeonholes in turn, so that one
/// barrier is enough for each.
struct PostOffice {
  using Row = std::array<Pigeonhole, kMostForkedRanks>;

  pthread_barrier_t barrier;
  std::array<std::array<Row, kMostForkedRanks>, 2> sets;
  Row errors;
};

class ForkedRanks final : public Ranks {
 public:
  ForkedRanks(u32 own, u32 count, PostOffice& office) : office_(office) { take_place(own, count); }

  [[noreturn]] void run(const std::function<void(Ranks&)>& work) {
    // A rank that spins, or waits for one that has ended, is stopped and so fails.
    alarm(600);
    office_.errors[own()].put("it has not ended");
    try {
      work_together([&] { work(*this); });
      office_.errors[own()].put("");
    } catch (const std::exception& error) {
      office_.errors[own()].put(error.what());
    }
    _exit(0);
  }

 private:
  std::vector<Parcel> all_to_all(std::vector<Parcel> parcels) override {
    auto& set = office_.sets[exchanges() % 2];
    for (u32 rank = 0; rank < count(); ++rank) set[own()][rank].put(parcels[rank]);
    pthread_barrier_wait(&office_.barrier);
    for (u32 rank = 0; rank < count(); ++rank) parcels[rank] = set[rank][own()].text();
    return parcels;
  }

  PostOffice& office_;
};

auto open_post_office(u32 ranks) {
  void* memory = mmap(nullptr, sizeof(PostOffice), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  const auto unmap = [](PostOffice* office) { munmap(office, sizeof(PostOffice)); };
  std::unique_ptr<PostOffice, decltype(unmap)> office(static_cast<PostOffice*>(memory));
  pthread_barrierattr_t shared{};
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&office->barrier, &shared, ranks);
  return office;
}

/// A rank that crashes ends the others.
void await_ranks(std::set<pid_t> children) {
  while (!children.empty()) {
    int status = 0;
    children.erase(wait(&status));
    if (status == 0) continue;
    for (const pid_t child : children) kill(child, SIGKILL);
  }
}

}  // namespace

std::vector<std::string> run_on_forked_ranks(u32 count, const std::function<void(Ranks&)>& work) {
  const auto office = open_post_office(count);
  std::set<pid_t> children;
  std::fflush(nullptr);
  for (u32 rank = 0; rank < count; ++rank) {
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "starting a rank");
    if (child == 0) ForkedRanks(rank, count, *office).run(work);
    children.insert(child);
  }
  await_ranks(children);
  std::vector<std::string> errors(count);
  for (u32 rank = 0; rank < count; ++rank) errors[rank] = office->errors[rank].text();
  return errors;
}

}  // namespace qedsim::sim

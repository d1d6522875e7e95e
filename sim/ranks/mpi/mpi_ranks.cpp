#include "sim/ranks/mpi/mpi_ranks.h"

#include <mpi.h>

#include <cstdlib>
#include <thread>

#include "hal/base/units.h"

namespace qedsim::sim {
namespace {

/// MPI counts in `int`, so a larger parcel goes in pieces.
constexpr std::size_t kPieceBytes = 1_GiB;

bool have_ended(std::vector<MPI_Request>& requests) {
  int ended = 0;
  MPI_Testall(static_cast<int>(requests.size()), requests.data(), &ended, MPI_STATUSES_IGNORE);
  return ended != 0;
}

/// `start` is MPI_Isend or MPI_Irecv.
void transfer(auto start, Ranks::Parcel& parcel, u32 rank, std::vector<MPI_Request>& requests) {
  for (std::size_t done = 0; done < parcel.size(); done += kPieceBytes) {
    start(parcel.data() + done, static_cast<int>(std::min(kPieceBytes, parcel.size() - done)),
          MPI_BYTE, static_cast<int>(rank), 0, MPI_COMM_WORLD, &requests.emplace_back());
  }
}

}  // namespace

u64 MpiRanks::launched() {
  if (std::getenv("PMIX_RANK") == nullptr) return 0;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name)) return std::strtoull(value, nullptr, 10);
  }
  return 0;
}

MpiRanks::MpiRanks() {
  MPI_Init(nullptr, nullptr);
  int own = 0;
  int count = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  take_place(static_cast<u32>(own), static_cast<u32>(count));
}

MpiRanks::~MpiRanks() { MPI_Finalize(); }

/// MPI's own wait spins. That is quickest while every rank has a core, but otherwise takes the core
/// from the rank that is awaited. So a rank may spin for as long as it has lately worked, and then
/// sleeps.
void MpiRanks::await(const std::function<bool()>& is_done) {
  constexpr Clock::duration kLeastSpinning = 20us;
  constexpr Clock::duration kMostSpinning = 20ms;
  constexpr Clock::duration kLongestNap = 1ms;
  const Clock::time_point start = Clock::now();
  may_spin_ = std::clamp(may_spin_ + (start - last_wait_ended_), kLeastSpinning, kMostSpinning);
  while (!is_done()) {
    const Clock::duration overdue = Clock::now() - start - may_spin_;
    std::this_thread::sleep_for(std::min(overdue / 16, kLongestNap));
  }
  last_wait_ended_ = Clock::now();
  may_spin_ -= last_wait_ended_ - start;
}

std::vector<Ranks::Parcel> MpiRanks::all_to_all(std::vector<Parcel> outgoing) {
  std::vector<u64> sizes_out;
  for (const Parcel& parcel : outgoing) sizes_out.push_back(parcel.size());
  std::vector<u64> sizes_in(count());
  std::vector<MPI_Request> requests(1);
  MPI_Ialltoall(sizes_out.data(), 1, MPI_UINT64_T, sizes_in.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD,
                requests.data());
  await([&] { return have_ended(requests); });
  requests.clear();

  std::vector<Parcel> incoming(count());
  incoming[own()] = std::move(outgoing[own()]);
  for (u32 rank = 0; rank < count(); ++rank) {
    if (rank == own()) continue;
    incoming[rank].resize(sizes_in[rank]);
    transfer(MPI_Irecv, incoming[rank], rank, requests);
    transfer(MPI_Isend, outgoing[rank], rank, requests);
  }
  await([&] { return have_ended(requests); });
  return incoming;
}

}  // namespace qedsim::sim

#ifdef __SANITIZE_ADDRESS__
/// Open MPI leaks, from plug-ins that are unloaded by the time that a suppression could name them.
extern "C" int __lsan_is_turned_off() {
  int has_started = 0;
  MPI_Initialized(&has_started);
  return has_started;
}
#endif

#include "testbench/random/forked_ranks.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hal/base/process.h"
#include "sim/ranks/gather.h"

namespace qedsim::sim {
namespace {

/// The parcels of one exchange, or else a rank's last word.
struct Relayed {
  void serialize(auto& archive) { archive(parcels, error); }

  std::vector<Ranks::Parcel> parcels;
  std::string error;
};

void send_relayed(int socket, const Relayed& relayed) {
  const std::string bytes = pack(relayed);
  const std::string whole = pack(u64{bytes.size()}) + bytes;
  send(socket, whole.data(), whole.size(), MSG_NOSIGNAL);
}

Relayed receive_relayed(int socket) {
  u64 size = 0;
  if (recv(socket, &size, sizeof size, MSG_WAITALL) != sizeof size) return {.error = "it has died"};
  std::string bytes(size, '\0');
  recv(socket, bytes.data(), size, MSG_WAITALL);
  return unpack<Relayed>(std::move(bytes));
}

class ForkedRanks final : public Ranks {
 public:
  ForkedRanks(u32 own, u32 count, int socket) : socket_(socket) { take_place(own, count); }

  [[noreturn]] void run(const std::function<void(Ranks&)>& work) {
    // A model that spins is stopped, and so fails.
    constexpr rlimit kCpuSeconds{120, 120};
    setrlimit(RLIMIT_CPU, &kCpuSeconds);
    Relayed last;
    try {
      work_together([&] { work(*this); });
    } catch (const std::exception& error) {
      last.error = error.what();
    }
    send_relayed(socket_, last);
    _exit(0);
  }

 private:
  std::vector<Parcel> all_to_all(std::vector<Parcel> outgoing) override {
    send_relayed(socket_, {std::move(outgoing)});
    Relayed incoming = receive_relayed(socket_);
    if (incoming.parcels.empty()) _exit(1);
    return std::move(incoming.parcels);
  }

  int socket_;
};

/// Relays exchanges until a rank says its last word.
std::vector<std::string> relay(const std::vector<int>& sockets) {
  while (true) {
    std::vector<Relayed> from(sockets.size());
    std::ranges::transform(sockets, from.begin(), receive_relayed);
    if (std::ranges::any_of(from, [](const Relayed& one) { return one.parcels.empty(); })) {
      std::vector<std::string> errors(from.size());
      std::ranges::transform(from, errors.begin(), [](const Relayed& one) {
        return one.parcels.empty() ? one.error : "it waits for a rank that has ended";
      });
      return errors;
    }
    for (std::size_t rank = 0; rank < sockets.size(); ++rank) {
      Relayed to;
      for (Relayed& one : from) to.parcels.push_back(std::move(one.parcels[rank]));
      send_relayed(sockets[rank], to);
    }
  }
}

}  // namespace

std::vector<std::string> run_on_forked_ranks(u32 count, const std::function<void(Ranks&)>& work) {
  std::vector<int> sockets;
  std::vector<int> children;
  std::fflush(nullptr);
  for (u32 rank = 0; rank < count; ++rank) {
    std::array<int, 2> ends{};
    const pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 ? fork() : -1;
    if (child < 0) throw std::system_error(errno, std::generic_category(), "starting a rank");
    sockets.push_back(ends[0]);
    if (child == 0) {
      std::ranges::for_each(sockets, close);
      ForkedRanks(rank, count, ends[1]).run(work);
    }
    close(ends[1]);
    children.push_back(child);
  }
  std::vector<std::string> errors = relay(sockets);
  std::ranges::for_each(sockets, close);
  std::ranges::for_each(children, reap_process);
  return errors;
}

}  // namespace qedsim::sim

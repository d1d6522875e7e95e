#include "sim/ranks/ranks.h"

#include <algorithm>

#include "hal/base/error.h"

namespace qedsim::sim {

Ranks& Ranks::alone() {
  static Ranks ranks;
  return ranks;
}

std::vector<Ranks::Parcel> Ranks::exchange(std::vector<Parcel> outgoing) {
  return count_ == 1 ? std::move(outgoing) : exchange(std::move(outgoing), Seal::kData);
}

std::vector<Ranks::Parcel> Ranks::exchange(std::vector<Parcel> outgoing, Seal seal) {
  ++exchanges_;
  for (Parcel& parcel : outgoing) {
    sent_bytes_ += parcel.size();
    parcel.push_back(static_cast<char>(seal));
  }
  const auto start = std::chrono::steady_clock::now();
  std::vector<Parcel> incoming = all_to_all(std::move(outgoing));
  time_in_exchanges_ += std::chrono::steady_clock::now() - start;
  for (Parcel& parcel : incoming) {
    const auto found = static_cast<Seal>(parcel.back());
    parcel.pop_back();
    if (found == Seal::kData) continue;
    has_failed_ = true;
    if (found == Seal::kBadInput) throw InputError(parcel);
    throw std::runtime_error(parcel);
  }
  return incoming;
}

bool Ranks::any(bool value) {
  if (count_ == 1) return value;
  const std::vector<Parcel> votes = exchange(std::vector<Parcel>(count_, value ? "y" : ""));
  return !std::ranges::all_of(votes, &Parcel::empty);
}

void Ranks::work_together(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    if (count_ == 1 || has_failed_) throw;
    const bool is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
    exchange(std::vector<Parcel>(count_, error.what()),
             is_bad_input ? Seal::kBadInput : Seal::kFault);
  }
  meet();
}

}  // namespace qedsim::sim

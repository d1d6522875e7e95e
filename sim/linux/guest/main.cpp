#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <exception>

#include "sim/linux/guest/contract.h"
#include "sim/linux/guest/tools.h"

int main(int argc, char** argv) {
  using namespace qedsim::uml;
  if (getpid() == 1) guest::init();

  // These are in the order of their names in kGuestTools.
  constexpr std::array<void (*)(const guest::Words&), kGuestTools.size()> kTools{
      guest::iser_login, guest::nfs_serve, guest::nic_up, guest::smc_cat, guest::smc_pnet};
  const auto* const name = std::ranges::find(kGuestTools, program_invocation_short_name);
  try {
    kTools.at(static_cast<std::size_t>(name - kGuestTools.begin()))({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.what());
    return 1;
  }
  return 0;
}

// The guest's init and its tools are one program, which acts by the name that it is called with.
// Each function takes the words after that name, and throws if it fails.
#pragma once

#include "sim/linux/guest/system.h"

namespace qedsim::uml::guest {

[[noreturn]] void init();

void iser_login(const Words& words);
void nfs_serve(const Words& words);
void nic_up(const Words& words);
void smc_cat(const Words& words);
void smc_pnet(const Words& words);

}  // namespace qedsim::uml::guest

// The firmware file that Linux's qed driver loads. The model's firmware is built in, so the file
// holds no code. It is a script by which the driver copies the settings that it has computed, its
// "run-time values", into the device's registers.
#pragma once

#include <string_view>
#include <vector>

#include "hal/base/types.h"

namespace qedsim::management {

/// The file's path below `/lib/firmware`.
inline constexpr std::string_view kInitValuesName = "qed/qed_init_values_zipped-8.59.1.0.bin";

std::vector<u8> init_values_file();

}  // namespace qedsim::management

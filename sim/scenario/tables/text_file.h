// Text as editors, spreadsheets and Windows save it.
#pragma once

#include <string>

#include "hal/base/types.h"

namespace qedsim {

/// UTF-8 whose lines end in `\n`, from UTF-8, UTF-16, UTF-32 or Windows-1252 with any line ending.
/// Byte-order marks and zero-width spaces are dropped. Throws an InputError, at `file`, if the
/// bytes are not text.
std::string decode_text(const std::string& file, ByteView bytes);

}  // namespace qedsim

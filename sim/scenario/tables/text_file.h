// Decodes text files as editors, spreadsheets and Windows save them.
#pragma once

#include <string>

#include "hal/base/types.h"

namespace qedsim {

/// Converts UTF-8, UTF-16, UTF-32 or Windows-1252 with any line ending to UTF-8 with `\n`.
/// Byte-order marks and zero-width spaces are dropped. Throws an InputError that names `file` if
/// the bytes are not text.
std::string decode_text(const std::string& file, ByteView bytes);

}  // namespace qedsim

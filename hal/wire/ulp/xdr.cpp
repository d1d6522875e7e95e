#include "hal/wire/ulp/xdr.h"

namespace qedsim::xdr {

std::vector<u8> Stream::reduced(std::span<const Extent> removed) const {
  std::vector<u8> result;
  auto next = bytes.begin();
  for (const Extent extent : removed) {
    result.insert(result.end(), next, bytes.begin() + extent.offset);
    next = bytes.begin() + extent.offset + static_cast<i64>(padded(extent.length));
  }
  result.insert(result.end(), next, bytes.end());
  return result;
}

std::vector<u8> Stream::aligned(const Alignment& alignment) const {
  std::vector<u8> result;
  auto next = bytes.begin();
  for (const Extent extent : bulk) {
    result.insert(result.end(), next, bytes.begin() + extent.offset);
    result.resize(result.size() + alignment.gap(result.size(), extent.length));
    next = bytes.begin() + extent.offset;
  }
  result.insert(result.end(), next, bytes.end());
  return result;
}

void Writer::put_word(u32 value) {
  for (const u32 shift : {24U, 16U, 8U, 0U})
    stream_.bytes.push_back(static_cast<u8>(value >> shift));
}

void Writer::put_fixed(ByteView bytes) {
  stream_.bytes.insert(stream_.bytes.end(), bytes.begin(), bytes.end());
  stream_.bytes.resize(padded(stream_.bytes.size()));
}

void Writer::put_counted(ByteView bytes) {
  put_word(static_cast<u32>(bytes.size()));
  put_fixed(bytes);
}

void Writer::put(const std::string& text) {
  put_counted({reinterpret_cast<const u8*>(text.data()), text.size()});
}

void Writer::put(const Bulk& bulk) {
  stream_.bulk.push_back(
      {static_cast<u32>(stream_.bytes.size() + kUnit), static_cast<u32>(bulk.bytes.size())});
  put_counted(bulk.bytes);
}

void Reader::fail() {
  ok_ = false;
  rest_ = {};
}

ByteView Reader::get_fixed(u64 length) {
  if (padded(length) > rest_.size()) {
    fail();
    return {};
  }
  const ByteView bytes = rest_.first(length);
  rest_ = rest_.subspan(padded(length));
  return bytes;
}

u32 Reader::get_word() {
  u32 word = 0;
  for (const u8 byte : get_fixed(kUnit)) word = word << 8 | byte;
  return word;
}

void Reader::get(u64& value) {
  value = u64{get_word()} << 32;
  value |= get_word();
}

void Reader::get(std::string& text) {
  const ByteView bytes = get_fixed(get_word());
  text.assign(bytes.begin(), bytes.end());
}

void Reader::get(std::vector<u8>& bytes) {
  const ByteView view = get_fixed(get_word());
  bytes.assign(view.begin(), view.end());
}

void Reader::get(Bulk& bulk) {
  const u32 length = get_word();
  if (placed_.empty()) {
    get_fixed(alignment_.gap(size_ - rest_.size(), length));
    bulk.bytes = get_fixed(length);
    return;
  }
  // A responder that follows RFC 5666 may have included the padding in the chunk's length.
  const ByteView chunk = placed_.front();
  placed_ = placed_.subspan(1);
  if (chunk.size() < length || chunk.size() > padded(length)) return fail();
  bulk.bytes = chunk.first(length);
}

}  // namespace qedsim::xdr

#include "sim/workloads/histogram.h"

#include <algorithm>
#include <bit>
#include <span>

namespace qedsim::sim {
namespace {

constexpr u64 kPrecisionBits = 7;
constexpr u64 kBucketsPerOctave = 1U << kPrecisionBits;

u64 bucket_of(Time sample) {
  const auto value = static_cast<u64>(sample.count());
  const u64 shift = std::max<u64>(std::bit_width(value), kPrecisionBits + 1) - (kPrecisionBits + 1);
  return shift * kBucketsPerOctave + (value >> shift);
}

u64 middle_of(u64 bucket) {
  const u64 shift = std::max<u64>(bucket / kBucketsPerOctave, 1) - 1;
  return ((bucket - shift * kBucketsPerOctave) << shift) + (u64{1} << shift) / 2;
}

}  // namespace

void Histogram::add(Time sample) {
  widen(sample, sample);
  ++buckets_[bucket_of(sample) - bucket_of(min_)];
  ++count_;
}

void Histogram::merge(const Histogram& other) {
  if (other.count_ == 0) return;
  widen(other.min_, other.max_);
  const auto first = std::span(buckets_).subspan(bucket_of(other.min_) - bucket_of(min_)).begin();
  std::transform(other.buckets_.begin(), other.buckets_.end(), first, first, std::plus());
  count_ += other.count_;
}

void Histogram::widen(Time low, Time high) {
  if (count_ != 0 && low < min_)
    buckets_.insert(buckets_.begin(), bucket_of(min_) - bucket_of(low), 0);
  min_ = std::min(min_, low);
  max_ = std::max(max_, high);
  buckets_.resize(bucket_of(max_) - bucket_of(min_) + 1);
}

Time Histogram::value_at(u64 index) const {
  return std::clamp(Time{static_cast<i64>(middle_of(bucket_of(min_) + index))}, min_, max_);
}

Time Histogram::percentile(u32 percent) const {
  const u64 rank = divide_up(count_ * percent, 100);
  u64 bucket = 0;
  for (u64 seen = buckets_[0]; seen < rank;) seen += buckets_[++bucket];
  return value_at(bucket);
}

std::vector<std::pair<Time, u64>> Histogram::distribution() const {
  std::vector<std::pair<Time, u64>> filled;
  for (u64 bucket = 0; bucket < buckets_.size(); ++bucket) {
    if (buckets_[bucket] == 0) continue;
    filled.emplace_back(value_at(bucket), buckets_[bucket]);
  }
  return filled;
}

}  // namespace qedsim::sim

#include "sim/workloads/histogram.h"

#include <algorithm>
#include <bit>

namespace qedsim::sim {
namespace {

constexpr u64 kPrecisionBits = 7;
constexpr u64 kBucketsPerOctave = 1U << kPrecisionBits;

u64 bucket_of(u64 value) {
  const u64 shift = std::max<u64>(std::bit_width(value), kPrecisionBits + 1) - (kPrecisionBits + 1);
  return shift * kBucketsPerOctave + (value >> shift);
}

u64 middle_of(u64 bucket) {
  const u64 shift = std::max<u64>(bucket / kBucketsPerOctave, 1) - 1;
  return ((bucket - shift * kBucketsPerOctave) << shift) + (u64{1} << shift) / 2;
}

}  // namespace

void Histogram::add(Time sample) {
  const u64 bucket = bucket_of(static_cast<u64>(sample.count()));
  if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
  ++buckets_[bucket];
  ++count_;
  min_ = std::min(min_, sample);
  max_ = std::max(max_, sample);
}

void Histogram::merge(const Histogram& other) {
  buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
  std::ranges::transform(other.buckets_, buckets_, buckets_.begin(), std::plus());
  count_ += other.count_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

Time Histogram::percentile(u32 percent) const {
  const u64 rank = divide_up(count_ * percent, 100);
  u64 bucket = 0;
  for (u64 seen = buckets_[0]; seen < rank;) seen += buckets_[++bucket];
  return std::clamp(Time{static_cast<i64>(middle_of(bucket))}, min_, max_);
}

std::vector<std::pair<Time, u64>> Histogram::distribution() const {
  std::vector<std::pair<Time, u64>> filled;
  for (u64 bucket = 0; bucket < buckets_.size(); ++bucket) {
    if (buckets_[bucket] == 0) continue;
    filled.emplace_back(std::clamp(Time{static_cast<i64>(middle_of(bucket))}, min_, max_),
                        buckets_[bucket]);
  }
  return filled;
}

}  // namespace qedsim::sim

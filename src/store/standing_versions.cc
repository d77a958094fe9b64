#include "store/standing_versions.h"

namespace parallax::store {
namespace {

constexpr unsigned kBits = 32;

}  // namespace

StandingVersions::Place StandingVersions::PlaceOf(Sequence version) const {
  const Sequence word = version / kBits;
  return {word % words_.size(), word / words_.size(), Word{1} << version % kBits};
}

void StandingVersions::Add(Sequence version) {
  const auto [index, lap, bit] = PlaceOf(version);
  const Word word = words_[index];
  words_[index].store((word >> kBits == lap ? word : lap << kBits) | bit,
                      std::memory_order_release);
}

void StandingVersions::Remove(Sequence version) {
  const auto [index, lap, bit] = PlaceOf(version);
  const Word word = words_[index];
  if (word >> kBits == lap) words_[index].store(word & ~bit, std::memory_order_release);
}

bool StandingVersions::Has(Sequence version) const {
  const auto [index, lap, bit] = PlaceOf(version);
  const Word word = words_[index];
  return word >> kBits == lap && (word & bit) != 0;
}

}  // namespace parallax::store

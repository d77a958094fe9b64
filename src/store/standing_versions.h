#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "store/types.h"

namespace parallax::store {

// One bit for each of the latest sequences, set while the version written with it has been neither
// replaced nor removed. This spares a reader of the log a lookup for each change.
// One thread at a time may write, and any may read.
class StandingVersions {
 public:
  explicit StandingVersions(std::size_t bytes) : words_(bytes / sizeof(Word) + 1) {}

  // Requires rising sequences.
  void Add(Sequence version);
  void Remove(Sequence version);

  // False if it does not stand, and also if it is too old to be known.
  bool Has(Sequence version) const;

 private:
  // The low half has the bits of 32 sequences, and the high half says which lap of the ring they
  // are from, so one load gives both.
  using Word = std::uint64_t;

  struct Place {
    std::size_t index;
    Word lap;
    Word bit;
  };
  Place PlaceOf(Sequence version) const;

  std::vector<std::atomic<Word>> words_;
};

}  // namespace parallax::store

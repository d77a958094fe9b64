#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <roaring/roaring64map.hh>

#include "base/result.h"
#include "store/store.h"

// What the checks of columns and of indexes have in common.
namespace parallax::verify {

using store::Sequence;
using Versions = roaring::Roaring64Map;

// How something that is made from a container's documents compares with them.
struct Findings {
  bool is_equal() const { return missing.isEmpty() && different.isEmpty() && extra.isEmpty(); }

  std::uint64_t documents = 0;
  std::uint64_t held = 0;      // How many it has, its archive included.
  std::uint64_t archived = 0;  // Rows of expired documents, which have nothing to be compared with.
  Versions missing;
  Versions different;
  Versions extra;
};

// Gives hashes, any number for each version of a document and in any order. It may be run again.
using Emit = std::function<void(Sequence version, std::uint64_t hash)>;
using Side = std::function<Status(const Emit&)>;

// A version is `different` if its hashes on the two sides do not add up to the same. Each side is
// run once if none is, and memory grows only by a few bits for each version.
[[nodiscard]] Result<Findings> Compare(const Side& documents, const Side& held);

// What a container's log says of versions, as far as trimming has left it.
struct Fates {
  [[nodiscard]] static Result<Fates> Read(const store::Store& store, store::ContainerId container,
                                          Sequence through, const std::stop_token& stop);

  Versions standing;
  Versions expired;
  Versions superseded;
};

// A sentence for each of the first few differences. `thing` is what a document should have there.
[[nodiscard]] Result<std::vector<std::string>> Describe(const store::Store& store,
                                                        const store::Container& container,
                                                        const Findings& findings,
                                                        std::string_view thing, std::size_t most);

[[nodiscard]] Status CheckNotStopped(const std::stop_token& stop);

}  // namespace parallax::verify

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/encoding.h"
#include "lang/nosql/access.h"
#include "store/types.h"

// A *term* is what an index sorts by. It starts with a PathId, big-endian:
//
//   a path       the sort key of a value there (see lang/nosql/access.h)
//   a composite  the sort keys at each of its paths, some with their bits flipped
//   kDirectory   a version, big-endian, and then its document's key
//
// The first two are cut short at kTermBytes.
namespace parallax::index {

inline constexpr std::size_t kTermBytes = 128;

// A hash, so that a map with a million keys needs no dictionary, and a long name costs no more.
using PathId = std::uint64_t;
inline constexpr PathId kDirectory = 0;
inline constexpr PathId kRoot = 1;

PathId PropertyId(PathId parent, std::string_view name);
PathId ElementId(PathId parent);
PathId IdOf(const lang::nosql::Path& path);
PathId CompositeId(std::size_t number);

std::string PrefixOf(PathId path);
inline PathId PathOf(std::string_view term) { return LoadBigEndian<PathId>(term); }

std::string UndefinedTerm(PathId path);
std::string DirectoryPrefix(store::Sequence version);

// The terms from `low` to just before `high`.
struct TermRange {
  std::string low;
  std::string high;

  // Those whose next sort key after `prefix` may be in the interval, or is any at all.
  static TermRange Of(const std::string& prefix, const lang::nosql::Interval& interval);
  static TermRange All(const std::string& prefix) { return {prefix, prefix + '\xFF'}; }
};

// The first bytes of a document key, which never fall as keys rise. With it, entries can be put in
// key order, or confined to a partition, without looking up every key.
using Rank = std::uint32_t;
Rank RankOf(std::string_view key);

}  // namespace parallax::index

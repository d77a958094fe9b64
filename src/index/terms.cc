#include "index/terms.h"

#include <array>
#include <bit>

#include "base/murmur.h"

namespace parallax::index {
namespace {

// Never kDirectory or kRoot.
PathId Combine(PathId parent, std::uint64_t step) {
  constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
  return (std::rotl(parent * kOdd, 31) + step) * kOdd | 2;
}

}  // namespace

PathId PropertyId(PathId parent, std::string_view name) {
  return Combine(parent, Murmur128(name).first);
}

PathId ElementId(PathId parent) { return PropertyId(parent, "\xFF"); }  // No name has that byte.

PathId IdOf(const lang::nosql::Path& path) {
  PathId id = kRoot;
  for (const lang::nosql::Step& step : path)
    id = step.is_any_element ? ElementId(id) : PropertyId(id, step.property);
  return id;
}

// The root is never an array, so these are free.
PathId CompositeId(std::size_t number) { return Combine(ElementId(kRoot), number); }

std::string PrefixOf(PathId path) {
  std::string prefix;
  AppendBigEndian(prefix, path);
  return prefix;
}

std::string UndefinedTerm(PathId path) {
  std::string term = PrefixOf(path);
  lang::nosql::AppendSortKey(term, document::Value());
  return term;
}

std::string DirectoryPrefix(store::Sequence version) {
  std::string prefix = PrefixOf(kDirectory);
  AppendBigEndian(prefix, version);
  return prefix;
}

TermRange TermRange::Of(const std::string& prefix, const lang::nosql::Interval& interval) {
  const auto cut = [&](std::string_view bound) {
    return prefix + std::string(bound.substr(0, kTermBytes - prefix.size()));
  };
  TermRange range{cut(interval.low), cut(interval.high)};
  if (prefix.size() + interval.high.size() > kTermBytes) range.high += '\xFF';
  return range;
}

Rank RankOf(std::string_view key) {
  std::array<char, sizeof(Rank)> bytes{};
  key.copy(bytes.data(), bytes.size());
  return LoadBigEndian<Rank>({bytes.data(), bytes.size()});
}

}  // namespace parallax::index

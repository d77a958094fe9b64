#include "lang/nosql/read_ahead.h"

namespace parallax::lang::nosql {

void ReadAhead::Keep(std::string_view name, SortedRows sorted) {
  const std::size_t bytes = sorted.bytes;
  const std::scoped_lock lock(mutex_);
  kept_.Put(name, std::make_shared<SortedRows>(std::move(sorted)), bytes);
}

std::optional<SortedRows> ReadAhead::Take(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const auto* found = kept_.Find(name);
  if (found == nullptr) return std::nullopt;
  SortedRows sorted = std::move(**found);
  kept_.Erase(name);
  return sorted;
}

}  // namespace parallax::lang::nosql

#include "lang/kql/table.h"

#include <algorithm>

namespace parallax::lang::kql {

const Value* Table::Find(std::string_view column) const {
  const auto found = std::ranges::find(columns, column, &Value::name);
  return found == columns.end() ? nullptr : &*found;
}

void Table::Put(Value column) {
  const auto found = std::ranges::find(columns, column.name, &Value::name);
  (found == columns.end() ? columns.emplace_back() : *found) = std::move(column);
}

plan::Expressions Table::SubtableKeys() const {
  return subtables.key ? plan::Expressions{subtables.key} : plan::Expressions();
}

Names::Names(const Values& taken) {
  for (const Value& each : taken) taken_.insert(each.name);
}

std::string Names::Take(std::string_view name) {
  std::string free(name);
  int& number = last_numbers_[free];
  while (free.empty() || !taken_.insert(free).second) {
    free = std::string(name.empty() ? "Column" : name) + std::to_string(++number);
  }
  return free;
}

bool MatchesPattern(std::string_view name, std::string_view pattern) {
  const std::size_t first = pattern.find('*');
  if (first == std::string_view::npos) return name == pattern;
  if (!name.starts_with(pattern.substr(0, first))) return false;
  name.remove_prefix(first);
  pattern.remove_prefix(first + 1);
  for (std::size_t star = 0; (star = pattern.find('*')) != std::string_view::npos;) {
    const std::size_t found = name.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return name.ends_with(pattern);
}

}  // namespace parallax::lang::kql

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/format.h"
#include "document/json_writer.h"
#include "lang/nosql/ast.h"

// For writing one query from the parts of another.
namespace parallax::lang::nosql {

// A client puts a condition of its own here, to resume an ORDER BY.
inline constexpr std::string_view kFilterMark = "{documentdb-formattableorderbyquery-filter}";

inline std::string Quoted(std::string_view text) {
  std::string quoted;
  document::JsonWriter(quoted).String(text);
  return quoted;
}

// `spell` gives the text for an index.
template <typename Spell>
std::string CommaList(std::size_t count, const Spell& spell) {
  std::string list;
  for (std::size_t i = 0; i < count; ++i) list.append(i > 0 ? ", " : "").append(spell(i));
  return list;
}

// The projection as one expression. `spell` gives the text for an item.
template <typename Spell>
std::string SpellProjection(const Select& select, const Spell& spell) {
  const Expression& projection = select.projection;
  if (select.shape != Select::Shape::kList) return std::string(spell(projection));
  const auto member = [&](std::size_t i) {
    return Quoted(projection.keys[i]).append(": ").append(spell(projection.operands[i]));
  };
  return "{" + CommaList(projection.keys.size(), member) + "}";
}

// What a row of a query must pass to be there at all, and `filter`.
inline std::string SpellFilter(const Select& select, std::string_view filter) {
  std::string all = select.where ? Formatted("({}) AND ", select.where->text) : "";
  all += Formatted("({})", filter);
  if (select.shape == Select::Shape::kValue)
    all += Formatted(" AND IS_DEFINED({})", select.projection.text);
  return all;
}

}  // namespace parallax::lang::nosql

#include "lang/tsql/collation.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/format.h"
#include "base/text.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::Collation;
using plan::CollationSource;

// These say nothing that would change a comparison here: text is always kept whole, in UTF-8.
constexpr auto kPassedOver = std::to_array<std::string_view>(
    {"90", "100", "140", "cp1", "cp437", "cp850", "cp1250", "cp1251", "ks", "ws", "sc", "utf8"});

}  // namespace

Result<Collation> FindCollation(std::string_view name) {
  const std::string lower = AsciiLower(name);
  std::vector<std::string_view> words = Split(lower, '_');
  std::erase_if(words,
                [](std::string_view word) { return std::ranges::contains(kPassedOver, word); });
  if (words.size() > 1 && (words.back() == "bin" || words.back() == "bin2"))
    return Collation::kBinary;
  const auto ends = std::span(words).last(words.size() > 2 ? 2 : 0);
  if (ends.empty() || (ends[0] != "ci" && ends[0] != "cs") ||
      (ends[1] != "ai" && ends[1] != "as")) {
    return QueryError(448, "invalid collation '{}'", Abbreviate(name));
  }
  if (!lower.starts_with("latin1_general_") && !lower.starts_with("sql_latin1_general_")) {
    return NotSupported(Formatted("the alphabet of the collation {}", Abbreviate(name)));
  }
  if (ends[0] == "cs")
    return ends[1] == "as" ? Collation::kCaseSensitive : Collation::kAccentInsensitive;
  return ends[1] == "as" ? Collation::kCaseInsensitive : Collation::kCaseAndAccentInsensitive;
}

Result<plan::ExpressionPtr> Collate(const plan::ExpressionPtr& text, Collation collation) {
  const bool is_bare_null = text->type.is(plan::TypeKind::kNull);
  plan::Type type = is_bare_null ? plan::kText : text->type;
  if (!type.is(plan::TypeKind::kText))
    return QueryError(447, "COLLATE cannot take {}", TypeName(type));
  type.collation = collation;
  type.collation_source = CollationSource::kExplicit;
  return is_bare_null ? plan::Null(type) : plan::Retype(type, text);
}

void MergeCollation(plan::Type& type, const plan::Type& other) {
  if (other.collation_source > type.collation_source) {
    type.collation = other.collation;
    type.collation_source = other.collation_source;
  } else if (other.collation_source == type.collation_source && other.collation != type.collation) {
    // Defaults differ when a view brings its own database's. The stricter one wins.
    type.collation = std::max(type.collation, other.collation);
    if (type.collation_source != CollationSource::kDefault)
      type.collation_source = CollationSource::kConflict;
  }
}

Status CheckCollation(const plan::Type& type) {
  if (type.collation_source != CollationSource::kConflict) return {};
  return QueryError(468, "two collations conflict here; choose one with COLLATE");
}

plan::ExpressionPtr Fold(const plan::ExpressionPtr& text, Collation collation) {
  if (collation >= Collation::kCaseSensitive) return text;
  if (collation == Collation::kCaseInsensitive)
    return plan::Call(text->type, plan::Function::kLower, {text});
  return plan::Call(text->type, plan::Function::kFold, {text, plan::Option(collation)});
}

}  // namespace parallax::lang::tsql

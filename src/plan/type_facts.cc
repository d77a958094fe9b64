#include "plan/type_facts.h"

#include <array>
#include <utility>

namespace parallax::plan {
namespace {

struct Facts {
  std::string_view name;
  int bytes = 0;      // With no digits after the second.
  int precision = 0;  // Likewise.
};

// In the order of TypeKind.
constexpr auto kFacts = std::to_array<Facts>({
    {"int", 4, 10},
    {"varbinary"},
    {"varchar"},
    {"uniqueidentifier", 16},
    {"bit", 1, 1},
    {"tinyint", 1, 3},
    {"smallint", 2, 5},
    {"int", 4, 10},
    {"bigint", 8, 19},
    {"smallmoney", 4, 10},
    {"money", 8, 19},
    {"decimal"},
    {"real", 4, 24},
    {"float", 8, 53},
    {"time", 3, 8},
    {"date", 3, 10},
    {"smalldatetime", 4, 16},
    {"datetime", 8, 23},
    {"datetime2", 6, 19},
    {"datetimeoffset", 8, 26},
    {"sql_variant", 8016},
});
static_assert(kFacts.size() == std::to_underlying(TypeKind::kVariant) + 1);

const Facts& FactsOf(const Type& type) { return kFacts[std::to_underlying(type.kind)]; }

}  // namespace

std::string_view BaseTypeName(const Type& type) {
  if (type.is(TypeKind::kText) && type.is_national) return type.is_padded ? "nchar" : "nvarchar";
  if (type.is_padded) return type.is(TypeKind::kText) ? "char" : "binary";
  return type.is_numeric ? "numeric" : FactsOf(type).name;
}

int StorageBytes(const Type& type) {
  if (type.is(TypeKind::kText) || type.is(TypeKind::kBytes)) {
    return type.length * (type.is_national ? 2 : 1);
  }
  if (type.is(TypeKind::kDecimal)) {
    return type.precision <= 19 ? (type.precision <= 9 ? 5 : 9) : (type.precision <= 28 ? 13 : 17);
  }
  if (!type.is_temporal() || type.scale <= 2) return FactsOf(type).bytes;
  return FactsOf(type).bytes + (type.scale <= 4 ? 1 : 2);
}

int PrecisionOf(const Type& type) {
  if (type.is(TypeKind::kDecimal)) return type.precision;
  return FactsOf(type).precision + (type.is_temporal() && type.scale > 0 ? type.scale + 1 : 0);
}

int ScaleOf(const Type& type) { return type.is(TypeKind::kCoarseTime) ? 3 : type.scale; }

std::string_view CollationName(Collation collation) {
  switch (collation) {
    case Collation::kCaseInsensitive: return "Latin1_General_100_CI_AS_SC_UTF8";
    case Collation::kCaseAndAccentInsensitive: return "Latin1_General_100_CI_AI_SC_UTF8";
    case Collation::kAccentInsensitive: return "Latin1_General_100_CS_AI_SC_UTF8";
    case Collation::kCaseSensitive: return "Latin1_General_100_CS_AS_SC_UTF8";
    case Collation::kBinary: return "Latin1_General_100_BIN2_UTF8";
  }
  std::unreachable();
}

}  // namespace parallax::plan

#include "engine/sql_spelling.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/format.h"

namespace parallax::engine {
namespace {

using plan::Expression;
using plan::Function;
using plan::Representation;

struct LiteralSpeller {
  std::string operator()(std::monostate /*null*/) const { return "NULL"; }
  std::string operator()(const auto& value) const { return Formatted("'{}'", value); }
  std::string operator()(const std::string& text) const {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '\'' && c != '\\'; };
    if (std::ranges::all_of(text, is_plain)) return Formatted("'{}'", text);
    return Formatted("decode(from_hex('{}'))", EncodeHex(text));
  }
};

}  // namespace

std::string SqlLiteral(const plan::OwnedValue& value, const plan::Type& type) {
  const auto* bytes = std::get_if<std::string>(&value);
  if (bytes != nullptr && type.representation() == Representation::kBytes) {
    return Formatted("from_hex('{}')", EncodeHex(*bytes));
  }
  return Formatted("{}::{}", std::visit(LiteralSpeller(), value), SqlType(type));
}

std::string_view SqlType(const plan::Type& type) {
  switch (type.representation()) {
    case Representation::kBoolean: return "BOOLEAN";
    case Representation::kInteger: return "BIGINT";
    case Representation::kWide: return "HUGEINT";
    case Representation::kDouble: return "DOUBLE";
    case Representation::kText: return "VARCHAR";
    case Representation::kBytes: return "BLOB";
  }
  std::unreachable();
}

Spelling NativeSpelling(const Expression& call) {
  switch (call.function) {
    case Function::kAnd: return {"(", " AND "};
    case Function::kOr: return {"(", " OR "};
    case Function::kNot: return {"(NOT "};
    case Function::kIsNull: return {.open = "(", .close = " IS NULL)"};
    case Function::kEqual: return {"(", " = "};
    case Function::kNotEqual: return {"(", " <> "};
    case Function::kLess: return {"(", " < "};
    case Function::kLessOrEqual: return {"(", " <= "};
    case Function::kGreater: return {"(", " > "};
    case Function::kGreaterOrEqual: return {"(", " >= "};
    case Function::kIsDistinct: return {"(", " IS DISTINCT FROM "};
    case Function::kGreatest: return {"greatest("};
    case Function::kLeast: return {"least("};
    case Function::kBitAnd: return {"(", " & "};
    case Function::kBitOr: return {"(", " | "};
    case Function::kBitXor: return {"xor("};
    case Function::kCoalesce: return {"coalesce("};
    case Function::kAdd: return {"(", " + "};
    case Function::kSubtract: return {"(", " - "};
    case Function::kMultiply: return {"(", " * "};
    case Function::kDivide: return {"(", call.type.is(plan::TypeKind::kDouble) ? " / " : " // "};
    case Function::kRemainder: return {"(", " % "};
    // DuckDB's minus sign computes a constant operand early, and widens the least bigint.
    case Function::kNegate: return {call.type.is_floating() ? "(-1 * " : "(0 - "};
    case Function::kAbs: return {"abs("};
    case Function::kSign: return {.open = "sign(", .close = ")::BIGINT"};
    case Function::kFloor: return {"floor("};
    case Function::kCeiling: return {"ceil("};
    case Function::kExp: return {"exp("};
    case Function::kSin: return {"sin("};
    case Function::kCos: return {"cos("};
    case Function::kTan: return {"tan("};
    case Function::kAtan: return {"atan("};
    case Function::kByteCount: return {"octet_length("};
    case Function::kNewUuid: return {.open = "upper(uuid(", .close = ")::VARCHAR)"};
    case Function::kRandom: return {"random("};
    case Function::kLength: return {"length("};
    case Function::kLower: return {"lower("};
    case Function::kUpper: return {"upper("};
    case Function::kSimpleLike: return {"(", " LIKE "};
    default: std::unreachable();
  }
}

}  // namespace parallax::engine

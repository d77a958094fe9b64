#include "lang/tsql/ast.h"

#include <algorithm>

#include "base/text.h"

namespace parallax::lang::tsql::ast {

std::string Name::ToString() const {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : ".").append(part);
  return Abbreviate(text);
}

bool Expression::IsQuantified() const {
  return kind == Kind::kComparison &&
         (operands[1].kind == Kind::kAll || operands[1].kind == Kind::kAny);
}

bool Expression::IsLiteral() const {
  if (kind == Kind::kMinus || kind == Kind::kCast) {
    return std::ranges::all_of(operands, &Expression::IsLiteral);
  }
  return kind == Kind::kNull || kind == Kind::kNumber || kind == Kind::kString;
}

bool Select::IsOneRow() const {
  return !top && from.empty() && !where && grouping_sets.empty() && !having && windows.empty();
}

}  // namespace parallax::lang::tsql::ast

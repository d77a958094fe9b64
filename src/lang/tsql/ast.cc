#include "lang/tsql/ast.h"

#include "base/text.h"

namespace parallax::lang::tsql::ast {

std::string Name::ToString() const {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : ".").append(part);
  return Abbreviate(text);
}

}  // namespace parallax::lang::tsql::ast

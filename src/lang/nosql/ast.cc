#include "lang/nosql/ast.h"

#include <algorithm>

namespace parallax::lang::nosql {

bool SameExpression(const Expression& a, const Expression& b) {
  if (a.op != b.op || a.slot != b.slot || a.function != b.function || a.name != b.name ||
      a.keys != b.keys)
    return false;
  if (a.subquery) return a.text == b.text && !a.text.empty();
  return Equal(a.constant, b.constant) &&
         std::ranges::equal(a.operands, b.operands, SameExpression);
}

bool IsNearestLeast(const Expression& call) {
  if (call.operands.size() <= 3) return false;
  const Value name = call.operands[3].constant.Property("distanceFunction");
  return FindVectorMetric(name.string()) == VectorMetric::kEuclidean;
}

bool InputSpansDocuments(const Select& select) {
  if (select.sources.empty() || select.scans) return false;
  const Select& inner = *select.sources.front().collection.subquery;
  return inner.is_grouped() || inner.is_distinct || inner.limit || InputSpansDocuments(inner);
}

}  // namespace parallax::lang::nosql

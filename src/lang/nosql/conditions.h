#pragma once

#include <vector>

#include "lang/nosql/access.h"
#include "lang/nosql/ast.h"

// What a bound query can tell its source.
namespace parallax::lang::nosql {

Condition ConditionOf(const Select& select);

// Whether an index might rule out most documents for one condition of the scanning query's WHERE.
bool MayNarrow(const Expression& predicate);

// Empty unless every key of the ORDER BY is a path of the document's own properties.
std::vector<Ordering> OrderOf(const Select& select);

}  // namespace parallax::lang::nosql

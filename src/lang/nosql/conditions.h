#pragma once

#include <vector>

#include "lang/nosql/access.h"
#include "lang/nosql/ast.h"

// What a bound query can tell its source.
namespace parallax::lang::nosql {

Condition ConditionOf(const Select& select);

// Empty unless every key of the ORDER BY is a path of the document's own properties.
std::vector<Ordering> OrderOf(const Select& select);

}  // namespace parallax::lang::nosql

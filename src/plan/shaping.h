#pragma once

#include "plan/plan.h"

// Operators, built in the shapes that the engine runs well but would not find by itself.
namespace parallax::plan {

// The operands of any nest of kAnd, or else `condition` alone.
Expressions Conjuncts(const ExpressionPtr& condition);

// Whether it is coalesce(text, '').
bool IsOrEmpty(const Expression& value);

// Null for an operator that has no input, or several.
RelationPtr InputOf(const Relation& relation);
// The same operator over another input. Requires that it has one.
RelationPtr WithInput(Relation relation, RelationPtr input);

// A Filter. Conjuncts that need nothing of an Expand in `input` go below it, so that the rows which
// they drop are not expanded, and cannot fail there.
RelationPtr Filtered(RelationPtr input, const ExpressionPtr& condition);

// A lateral Join of kind kCross or kLeft, unless `right` only computes values from each row of
// `left`. `spare` must be the id of no other column.
RelationPtr Applied(JoinKind kind, RelationPtr left, RelationPtr right, ColumnId spare);

}  // namespace parallax::plan

#pragma once

#include <string_view>

#include "base/result.h"
#include "plan/expression.h"

namespace parallax::lang::tsql {

// What a name such as Latin1_General_100_CI_AS_SC_UTF8 means. Ignores case.
[[nodiscard]] Result<plan::Collation> FindCollation(std::string_view name);

// What COLLATE does.
[[nodiscard]] Result<plan::ExpressionPtr> Collate(const plan::ExpressionPtr& text,
                                                  plan::Collation collation);

// Gives `type` the collation that wins where its text meets text of the type `other`.
void MergeCollation(plan::Type& type, const plan::Type& other);

// Fails if text of this type cannot be compared, because two collations met and neither won.
[[nodiscard]] Status CheckCollation(const plan::Type& type);

// Without what its collation ignores, character for character.
plan::ExpressionPtr Fold(const plan::ExpressionPtr& text, plan::Collation collation);

}  // namespace parallax::lang::tsql

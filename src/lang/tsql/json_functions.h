#pragma once

#include <string_view>

#include "plan/expression.h"

namespace parallax::lang::tsql {

// JSON_VALUE and JSON_QUERY, of text and a path as text. Only a capped value is limited to 4,000
// characters.
plan::ExpressionPtr JsonValue(const plan::ExpressionPtr& json, const plan::ExpressionPtr& path,
                              bool is_capped);
plan::ExpressionPtr JsonQuery(const plan::ExpressionPtr& json, const plan::ExpressionPtr& path);

// A value of any type as FOR JSON writes it. Null stays null.
plan::ExpressionPtr ToJson(const plan::ExpressionPtr& value);

// Both give JSON: one with brackets or the like around `text`, and the other "null" for a null.
plan::ExpressionPtr Enclose(std::string_view open, const plan::ExpressionPtr& text,
                            std::string_view close);
plan::ExpressionPtr OrNull(const plan::ExpressionPtr& json);

}  // namespace parallax::lang::tsql

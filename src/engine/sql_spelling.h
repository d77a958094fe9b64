#pragma once

#include <string>
#include <string_view>

#include "plan/plan.h"

// DuckDB's words for the parts of a plan.
namespace parallax::engine {

std::string_view SqlType(const plan::Type& type);

// Text with any character that could mean something inside quotes goes in hexadecimal.
std::string SqlLiteral(const plan::OwnedValue& value, const plan::Type& type);

// The arguments go between `open` and `close`.
struct Spelling {
  std::string_view open;
  std::string_view separator = ", ";
  std::string_view close = ")";
};

// Requires a function that has no kernel, and is not a cast, kIn or kCase.
Spelling NativeSpelling(const plan::Expression& call);

}  // namespace parallax::engine

#pragma once

#include <string>
#include <string_view>

namespace parallax::lang::tsql {

// Any name as one identifier, in square brackets.
inline std::string QuoteName(std::string_view name) {
  std::string quoted = "[";
  for (const char c : name) quoted.append(c == ']' ? 2 : 1, c);
  return quoted + ']';
}

// Any text as one string.
inline std::string QuoteString(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + '\'';
}

}  // namespace parallax::lang::tsql

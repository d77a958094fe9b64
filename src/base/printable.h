#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace parallax {

// Makes text safe for a terminal or a log, with JSON's escapes. A byte that is not UTF-8 becomes
// U+FFFD.
std::string EscapeControls(std::string_view text);

// In a terminal's columns.
std::size_t PrintedWidth(std::string_view text);

}  // namespace parallax

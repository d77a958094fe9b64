#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace parallax::kusto {

// True if it starts with a point, after any blank lines and comments.
bool IsCommand(std::string_view text);

// Each command starts a line, and runs up to the next. Text before the first, unless it is only
// comments, is a piece too.
std::vector<std::string_view> SplitScript(std::string_view script);

// For lists of queries and for histories: without the strings that are marked with an 'h'.
std::string HideMarkedStrings(std::string_view text);

}  // namespace parallax::kusto

#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "import/window.h"

// Questions about the JSON text that lies ahead. None of them moves the window.
namespace parallax::import {

constexpr bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// At a '{': the rest of the line, if the line is what JSON Lines holds: it ends with '}', shows no
// second object, and is followed by '{' or by nothing. Costs far less than matching brackets.
std::optional<std::string_view> PeekRecordLine(Window& text);

// True if the bracket that starts `text` is closed by its last byte.
bool IsOneValue(std::string_view text);

// At a '{': the length up to and including the '[' of {"_rid": ..., "Documents": [, if this is a
// feed page rather than a document with a property of that name.
std::optional<std::size_t> PeekFeedOpening(Window& text);

// After the ']' of a feed page: the length up to and including its '}'.
std::optional<std::size_t> PeekFeedClosing(Window& text);

// After a '}': true if properties or another '}' follow, which shows that it came too early.
bool PeekRestOfObject(Window& text, bool across_lines);

}  // namespace parallax::import

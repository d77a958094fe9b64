#pragma once

#include <algorithm>
#include <string_view>

#include "base/text.h"

// A spreadsheet runs a cell that looks like a formula, unless an apostrophe comes first.
namespace parallax::import {

// Also true of such text after apostrophes of its own, so that adding one can always be undone.
inline bool NeedsApostrophe(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const std::string_view trimmed = TrimWhitespace(text);
  return !trimmed.empty() && std::string_view("=+-@").contains(trimmed[0]);
}

inline bool HasAddedApostrophe(std::string_view cell) {
  return cell.starts_with('\'') && NeedsApostrophe(cell);
}

}  // namespace parallax::import

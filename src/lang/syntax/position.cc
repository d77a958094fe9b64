#include "lang/syntax/position.h"

#include <vector>

#include "base/format.h"
#include "base/text.h"

namespace parallax::lang::syntax {

std::unexpected<Error> At(Position position, std::unexpected<Error> failure) {
  failure.error().message += Formatted(" (line {}, column {})", position.line, position.column);
  return failure;
}

std::optional<Position> TakePosition(std::string_view& message) {
  const std::size_t start = message.rfind(" (line ");
  if (start == std::string_view::npos || !message.ends_with(')')) return std::nullopt;
  const std::vector<std::string_view> words = Split(message.substr(start), ' ');
  if (words.size() != 5) return std::nullopt;
  const auto line = ParseNumber<std::uint32_t>(words[2].substr(0, words[2].size() - 1));
  const auto column = ParseNumber<std::uint32_t>(words[4].substr(0, words[4].size() - 1));
  if (!line || !column) return std::nullopt;
  message = message.substr(0, start);
  return Position{*line, *column};
}

}  // namespace parallax::lang::syntax

#include "kusto/script.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "lang/kql/lexer.h"

namespace parallax::kusto {
namespace {

// A line that starts with a point and another word goes on with a path, or is data.
constexpr auto kVerbs = std::to_array<std::string_view>(
    {"add", "alter", "append", "cancel", "clear", "create", "delete", "disable", "drop", "enable",
     "execute", "export", "ingest", "purge", "rename", "set", "show"});

std::string_view SkipComments(std::string_view text) {
  for (text = TrimWhitespace(text); text.starts_with("//");)
    text = TrimWhitespace(text.substr(std::min(text.find('\n'), text.size())));
  return text;
}

bool StartsCommand(std::string_view line) {
  line = TrimWhitespace(line);
  return line.starts_with('.') &&
         std::ranges::contains(kVerbs, line.substr(1, line.find_first_of(" \t-") - 1));
}

}  // namespace

bool IsCommand(std::string_view text) { return SkipComments(text).starts_with('.'); }

std::vector<std::string_view> SplitScript(std::string_view script) {
  std::vector<std::string_view> pieces;
  const auto* start = script.begin();
  const auto end_piece = [&](const char* end) {
    if (const std::string_view piece = SkipComments({start, end}); !piece.empty())
      pieces.push_back(piece);
    start = end;
  };
  bool is_in_block = false;
  for (const std::string_view line : Split(script, '\n')) {
    if (!is_in_block && StartsCommand(line)) end_piece(line.begin());
    for (std::size_t at = 0; (at = line.find("```", at)) != std::string_view::npos; at += 3)
      is_in_block = !is_in_block;
  }
  end_piece(script.end());
  return pieces;
}

std::string HideMarkedStrings(std::string_view text) {
  const auto is_marked = [&](char quote) {
    return std::ranges::any_of(std::array{"h", "H", "h@", "H@"},
                               [&](std::string mark) { return text.contains(mark += quote); });
  };
  if (!is_marked('\'') && !is_marked('"')) return std::string(text);
  auto tokens = lang::kql::Tokenize(text);
  if (!tokens) return "(hidden)";
  std::string shown;
  while (tokens->Peek().kind != lang::syntax::TokenKind::kEnd) {
    const lang::syntax::Token& token = tokens->Next();
    if (token.kind != lang::syntax::TokenKind::kString || AsciiLower(token.spelling[0]) != 'h')
      continue;
    shown.append(text.begin(), token.spelling.begin()).append("h'***'");
    text = {token.spelling.end(), text.end()};
  }
  return shown.append(text);
}

}  // namespace parallax::kusto

#include "lang/tsql/batch/batch.h"

#include <algorithm>
#include <utility>

#include "lang/tsql/batch/batch_parser.h"
#include "lang/tsql/secrets.h"

namespace parallax::lang::tsql::batch {
namespace {

using syntax::Token;
using syntax::TokenKind;
using syntax::TokenStream;

// A syntax error quotes the token that it is near.
Result<Batch> ParseDiscreetly(TokenStream& tokens, std::string_view text) {
  Result<Batch> batch = BatchParser(tokens).Parse();
  if (batch || tokens.Peek().kind != TokenKind::kString || !MayHoldSecrets(text)) return batch;
  const std::string quoted = Abbreviate(tokens.Peek().spelling);
  std::string& message = batch.error().message;
  if (const std::size_t at = message.find(quoted); at != std::string::npos) {
    message.replace(at, quoted.size(), kHiddenSecret);
  }
  return batch;
}

bool StartsLine(const Token& before, const Token& token) {
  return token.kind == TokenKind::kEnd ||
         std::string_view(before.spelling.end(), token.spelling.begin()).contains('\n');
}

// How many tokens the GO line has that starts `ahead` tokens on, or 0 if none does.
std::size_t SeparatorLength(const TokenStream& tokens, std::size_t ahead) {
  if (!tokens.Sees("GO", ahead)) return 0;
  if (ahead > 0 && !StartsLine(tokens.Peek(ahead - 1), tokens.Peek(ahead))) return 0;
  const Token& next = tokens.Peek(ahead + 1);
  if (StartsLine(tokens.Peek(ahead), next)) return 1;
  const bool is_tail = ParseNumber<std::int32_t>(next.spelling) || next.spelling == ";";
  return is_tail && StartsLine(next, tokens.Peek(ahead + 2)) ? 2 : 0;
}

}  // namespace

std::optional<std::size_t> FindColumn(const TableShape& shape, std::string_view name) {
  const std::string folded = FoldCase(name);
  const auto found = std::ranges::find(shape.columns, folded,
                                       [](const Column& column) { return FoldCase(column.name); });
  if (found == shape.columns.end()) return std::nullopt;
  return found - shape.columns.begin();
}

Result<Batch> ParseBatch(std::string_view text) {
  ASSIGN_OR_RETURN(TokenStream tokens, Parser::Tokenize(text));
  return ParseDiscreetly(tokens, text);
}

Result<std::vector<Declaration>> ParseParameters(std::string_view text) {
  ASSIGN_OR_RETURN(TokenStream tokens, Parser::Tokenize(text));
  return BatchParser(tokens).ParseParameters();
}

Result<std::vector<ScriptPart>> ParseScript(std::string_view text) {
  ASSIGN_OR_RETURN(TokenStream tokens, Parser::Tokenize(text));
  std::vector<ScriptPart> parts;
  while (tokens.Peek().kind != TokenKind::kEnd) {
    std::size_t length = 0;
    while (tokens.Peek(length).kind != TokenKind::kEnd && SeparatorLength(tokens, length) == 0) {
      ++length;
    }
    const std::size_t separator = SeparatorLength(tokens, length);
    const std::string_view own_text(tokens.Peek().spelling.begin(),
                                    tokens.Peek(length).spelling.begin());
    TokenStream part = tokens.Take(length);
    const auto repeats = ParseNumber<std::int32_t>(separator == 2 ? tokens.Peek(1).spelling : "");
    if (length > 0) parts.push_back({ParseDiscreetly(part, own_text), repeats.value_or(1)});
    tokens.Take(separator);
  }
  return parts;
}

std::optional<ast::Name> ParseObjectName(std::string_view text) {
  ast::Name name{.parts = {""}};
  for (char close = 0; !text.empty(); text.remove_prefix(1)) {
    const char c = text[0];
    if (close == 0 && c == '.') {
      name.parts.emplace_back();
    } else if (close == 0 && name.parts.back().empty() && (c == '[' || c == '"')) {
      close = c == '[' ? ']' : '"';
    } else if (close != 0 && c == close && !text.substr(1).starts_with(close)) {
      close = 0;
    } else {
      name.parts.back() += c;
      if (close != 0 && c == close) text.remove_prefix(1);
    }
  }
  if (name.parts.back().empty()) return std::nullopt;
  return name;
}

}  // namespace parallax::lang::tsql::batch

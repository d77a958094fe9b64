#include "lang/tsql/secrets.h"

#include <algorithm>

#include "base/text.h"
#include "lang/tsql/parser.h"

namespace parallax::lang::tsql {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::size_t kNone = std::string_view::npos;

// Where the value starts, if `word`, at `at`, is the name of a setting inside a string.
std::size_t ValueOfSetting(std::string_view text, std::size_t at, std::string_view word) {
  const std::size_t before = at == 0 ? kNone : text.find_last_not_of(kSpaces, at - 1);
  const bool starts_setting = before != kNone && std::string_view(";'?&").contains(text[before]);
  if (!starts_setting && !text.substr(0, at).ends_with("account")) return kNone;
  const std::size_t equals = text.find_first_not_of(kSpaces, at + word.size());
  return equals != kNone && text[equals] == '=' ? equals + 1 : kNone;
}

}  // namespace

std::string HideKeys(std::string_view text) {
  const std::string lower = AsciiLower(text);
  std::string shown;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view word = std::string_view(lower).substr(at, 3);
    const std::size_t value =
        word == "key" || word == "sig" ? ValueOfSetting(lower, at, word) : kNone;
    if (value == kNone) continue;
    shown.append(text.substr(copied, value - copied)).append(kHiddenSecret);
    at = copied = std::min(text.find_first_of(";'&", value), text.size());
  }
  return shown.append(text.substr(copied));
}

bool MayHoldSecrets(std::string_view text) {
  const std::string lower = AsciiLower(text);
  return lower.contains("password") || lower.contains("secret") || HideKeys(text) != text;
}

std::string HideSecrets(std::string_view text) {
  if (!MayHoldSecrets(text)) return std::string(text);
  Result<syntax::TokenStream> tokens = Parser::Tokenize(text);
  if (!tokens) return std::string(kHiddenSecret);
  std::string shown;
  for (const char* end = text.begin(); tokens->Peek().kind != syntax::TokenKind::kEnd;) {
    const syntax::Token& token = tokens->Next();
    const std::string_view gap(end, token.spelling.begin());
    shown += TrimWhitespace(gap).empty() ? gap : " ";
    if (token.kind == syntax::TokenKind::kString || token.spelling.starts_with('"')) {
      shown.append("'").append(kHiddenSecret).append("'");
    } else {
      shown += token.spelling;
    }
    end = token.spelling.end();
  }
  return shown;
}

}  // namespace parallax::lang::tsql

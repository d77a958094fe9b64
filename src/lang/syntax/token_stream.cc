#include "lang/syntax/token_stream.h"

#include "base/format.h"
#include "base/text.h"

namespace parallax::lang::syntax {

const Token& TokenStream::Peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& TokenStream::Next() {
  const Token& token = Peek();
  ++next_;
  return token;
}

const Token& TokenStream::Previous() const { return tokens_[std::min(next_, tokens_.size()) - 1]; }

TokenStream TokenStream::Take(std::size_t count) {
  std::vector<Token> taken;
  while (taken.size() < count) taken.push_back(Next());
  taken.push_back({.position = position(), .spelling = Peek().spelling.substr(0, 0)});
  return {std::move(taken), dialect_};
}

std::size_t TokenStream::Match(std::string_view phrase, std::size_t ahead) const {
  for (std::size_t count = 1;; ++count) {
    const std::string_view word = phrase.substr(0, phrase.find(' '));
    const std::string_view spelling = Peek(ahead + count - 1).spelling;
    if (dialect_.keywords_ignore_case ? !EqualsIgnoreAsciiCase(spelling, word) : spelling != word) {
      return 0;
    }
    if (word.size() == phrase.size()) return count;
    phrase.remove_prefix(word.size() + 1);
  }
}

bool TokenStream::Sees(std::string_view phrase, std::size_t ahead) const {
  return Match(phrase, ahead) > 0;
}

bool TokenStream::Accept(std::string_view phrase) {
  const std::size_t count = Match(phrase, 0);
  next_ += count;
  return count > 0;
}

Status TokenStream::Expect(std::string_view phrase) {
  if (!Accept(phrase)) return Unexpected(Formatted("'{}'", phrase));
  return {};
}

std::unexpected<Error> TokenStream::Unexpected(std::string_view expected) const {
  const std::string place = Peek().kind == TokenKind::kEnd
                                ? "at the end of the query"
                                : Formatted("near '{}'", Abbreviate(Peek().spelling));
  auto failure =
      Fail(ErrorCode::kInvalidArgument, "incorrect syntax {}: expected {}", place, expected);
  failure.error().number = dialect_.syntax_error_number;
  return At(position(), std::move(failure));
}

Status TokenStream::Deepen() {
  if (depth_ + ++height_ > limits::kQueryDepth) return TooDeep();
  return {};
}

std::unexpected<Error> TokenStream::TooDeep() const {
  auto failure = Fail(ErrorCode::kTooLarge, "the query nests or chains more than {} levels deep",
                      limits::kQueryDepth);
  failure.error().number = dialect_.too_deep_error_number;
  return At(position(), std::move(failure));
}

}  // namespace parallax::lang::syntax

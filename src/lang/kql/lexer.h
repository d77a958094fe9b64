#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "lang/syntax/token_stream.h"

// KQL's tokens, which queries and management commands share.
namespace parallax::lang::kql {

// A hyphen, '!' and '~' are tokens of their own, so the phrase for `.create-or-alter` is
// ". create - or - alter". A name that starts with '$' is a kParameter. The tokens point into
// `text`.
[[nodiscard]] Result<syntax::TokenStream> Tokenize(std::string_view text);

// A name is bare, or written as ['name'].
bool SeesName(const syntax::TokenStream& tokens, std::size_t ahead = 0);
[[nodiscard]] Result<std::string> ParseName(syntax::TokenStream& tokens);
std::string QuoteName(std::string_view name);

// Joins strings that stand side by side.
[[nodiscard]] Result<std::string> ParseString(syntax::TokenStream& tokens);

// The text from the start of one token to the end of a later one.
std::string_view TextBetween(const syntax::Token& first, const syntax::Token& last);

}  // namespace parallax::lang::kql

#pragma once

#include <string>
#include <string_view>

// Keeps passwords and keys out of T-SQL that is shown again. The text need not be valid.
namespace parallax::lang::tsql {

inline constexpr std::string_view kHiddenSecret = "***";

// Whether it speaks of a password, a secret, a key or a signature, even in a string or a comment.
bool MayHoldSecrets(std::string_view text);

// The same text, or if it may hold secrets, that text with no comments and every string hidden. A
// secret can reach its statement through a variable, or in pieces, so no string is known to be
// safe.
std::string HideSecrets(std::string_view text);

// Hides only the values of key= and sig=, which is all that a view can hold.
std::string HideKeys(std::string_view text);

}  // namespace parallax::lang::tsql

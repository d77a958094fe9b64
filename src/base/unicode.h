#pragma once

#include <optional>
#include <string>
#include <string_view>

// Between UTF-8 and the encodings of Microsoft's protocols. UTF-16 is little-endian bytes.
namespace parallax {

// Anything malformed in `utf8` becomes U+FFFD.
void AppendUtf16(std::string& out, std::string_view utf8);

// Empty if there is an odd byte, or half of a surrogate pair.
std::optional<std::string> DecodeUtf16(std::string_view bytes);

std::string DecodeWindows1252(std::string_view bytes);

}  // namespace parallax

#pragma once

#include <charconv>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace parallax {

constexpr char AsciiLower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}
std::string AsciiLower(std::string_view text);
std::string AsciiUpper(std::string_view text);
bool EqualsIgnoreAsciiCase(std::string_view a, std::string_view b);

// A form of UTF-8 `text` that is the same for names differing only in case, in any script.
std::string FoldCase(std::string_view text);

// Keeps empty pieces, so there is always one more piece than there are separators.
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string_view TrimWhitespace(std::string_view text);

constexpr bool IsUtf8Continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }
std::size_t CountCharacters(std::string_view utf8);

// The whole characters that fit in `bytes`.
std::string_view Utf8Prefix(std::string_view utf8, std::size_t bytes);

// The start of `utf8`, short enough to quote in a message.
std::string Abbreviate(std::string_view utf8);

// Empty unless the whole of `text` is a decimal number that fits.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

struct StringHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const {
    return std::hash<std::string_view>()(text);
  }
};

// A hash map that can be searched with a string_view.
template <typename Mapped>
using StringMap = std::unordered_map<std::string, Mapped, StringHash, std::equal_to<>>;

}  // namespace parallax

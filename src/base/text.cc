#include "base/text.h"

#include <algorithm>

#include <unicode/unistr.h>
#include <utf8proc.h>

namespace parallax {

std::string AsciiLower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = AsciiLower(c);
  return lower;
}

std::string AsciiUpper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return upper;
}

bool EqualsIgnoreAsciiCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return AsciiLower(x) == AsciiLower(y); });
}

std::string FoldCase(std::string_view text) {
  utf8proc_uint8_t* folded = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                 std::ssize(text), &folded, UTF8PROC_CASEFOLD);
  if (size < 0) return std::string(text);
  std::string result(reinterpret_cast<const char*>(folded), size);
  std::free(folded);
  return result;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string_view TrimWhitespace(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::size_t CountCharacters(std::string_view utf8) {
  return utf8.size() - std::ranges::count_if(utf8, IsUtf8Continuation);
}

std::string_view Utf8Prefix(std::string_view utf8, std::size_t bytes) {
  while (bytes > 0 && bytes < utf8.size() && IsUtf8Continuation(utf8[bytes])) --bytes;
  return utf8.substr(0, bytes);
}

std::string Abbreviate(std::string_view utf8) {
  const std::string_view start = Utf8Prefix(utf8, 80);
  std::string shown;  // A header may have bytes that are not UTF-8, which become U+FFFD.
  icu::UnicodeString::fromUTF8(start).toUTF8String(shown);
  return start.size() < utf8.size() ? shown + "..." : shown;
}

}  // namespace parallax

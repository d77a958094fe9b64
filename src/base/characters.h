#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <utf8proc.h>

#include "base/text.h"

// Walks UTF-8 a character at a time. For source files only, of modules that wrap utf8proc.
namespace parallax {

using Code = utf8proc_int32_t;

// Requires that `text` is not empty.
inline std::string_view TakeCharacter(std::string_view& text) {
  std::size_t size = 1;
  while (size < text.size() && IsUtf8Continuation(text[size])) ++size;
  const std::string_view character = text.substr(0, size);
  text.remove_prefix(size);
  return character;
}

inline std::string_view Skip(std::string_view text, std::int64_t characters) {
  for (; characters > 0 && !text.empty(); --characters) TakeCharacter(text);
  return text;
}

inline Code CodeOf(std::string_view character) {
  Code code = static_cast<unsigned char>(character[0]);
  if (code >= 0x80) {
    utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(character.data()),
                     std::ssize(character), &code);
  }
  return code;
}

inline void AppendCode(std::string& text, Code code) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

inline bool IsCurrencySymbol(std::string_view character) {
  return utf8proc_category(CodeOf(character)) == UTF8PROC_CATEGORY_SC;
}

// Unlike string_view::find, takes linear time.
inline std::size_t Search(std::string_view text, std::string_view sought) {
  const void* found = memmem(text.data(), text.size(), sought.data(), sought.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
}

}  // namespace parallax

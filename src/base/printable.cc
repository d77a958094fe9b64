#include "base/printable.h"

#include <algorithm>

#include <utf8proc.h>

#include "base/format.h"

namespace parallax {
namespace {

// The code of a malformed byte is negative.
void ForEachCharacter(std::string_view utf8, auto visit) {
  while (!utf8.empty()) {
    utf8proc_int32_t code = 0;
    const auto bytes = std::max<utf8proc_ssize_t>(
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(utf8.data()), std::ssize(utf8),
                         &code),
        1);
    visit(code, utf8.substr(0, bytes));
    utf8.remove_prefix(bytes);
  }
}

// Also those that reorder the text around them.
bool IsControlCode(utf8proc_int32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

bool IsPlainAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c >= ' ' && c <= '~'; });
}

}  // namespace

std::string EscapeControls(std::string_view text) {
  if (IsPlainAscii(text)) return std::string(text);
  std::string escaped;
  ForEachCharacter(text, [&](utf8proc_int32_t code, std::string_view bytes) {
    if (code == '\n' || code == '\t') {
      escaped += code == '\n' ? "\\n" : "\\t";
    } else if (code < 0) {
      escaped += "\uFFFD";
    } else if (IsControlCode(code)) {
      escaped += Formatted("\\u{:04x}", code);
    } else {
      escaped += bytes;
    }
  });
  return escaped;
}

std::size_t PrintedWidth(std::string_view text) {
  if (IsPlainAscii(text)) return text.size();
  std::size_t width = 0;
  ForEachCharacter(text, [&](auto code, auto /*bytes*/) { width += utf8proc_charwidth(code); });
  return width;
}

}  // namespace parallax

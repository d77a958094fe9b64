#include "base/unicode.h"

#include <cstdint>
#include <cstring>

#include <unicode/ucnv.h>
#include <unicode/ustring.h>

namespace parallax {

void AppendUtf16(std::string& out, std::string_view utf8) {
  // ICU needs its code units aligned, so after an odd length they are made one byte further on.
  const std::size_t start = out.size();
  const std::size_t padding = start % sizeof(UChar);
  out.resize_and_overwrite(start + padding + 2 * utf8.size(), [&](char* bytes, std::size_t) {
    std::int32_t units = 0;
    UErrorCode error = U_ZERO_ERROR;
    u_strFromUTF8WithSub(reinterpret_cast<UChar*>(bytes + start + padding), utf8.size(), &units,
                         utf8.data(), utf8.size(), 0xFFFD, nullptr, &error);
    std::memmove(bytes + start, bytes + start + padding, units * sizeof(UChar));
    return start + units * sizeof(UChar);
  });
}

std::optional<std::string> DecodeUtf16(std::string_view bytes) {
  if (bytes.size() % sizeof(UChar) != 0) return std::nullopt;
  std::u16string units(bytes.size() / sizeof(UChar), u'\0');
  bytes.copy(reinterpret_cast<char*>(units.data()), bytes.size());
  std::string text(3 * units.size(), '\0');
  std::int32_t length = 0;
  UErrorCode error = U_ZERO_ERROR;
  u_strToUTF8(text.data(), text.size(), &length, units.data(), units.size(), &error);
  if (U_FAILURE(error)) return std::nullopt;
  text.resize(length);
  return text;
}

std::string DecodeWindows1252(std::string_view bytes) {
  std::string text(3 * bytes.size(), '\0');
  UErrorCode error = U_ZERO_ERROR;  // Every byte has a meaning.
  text.resize(ucnv_convert("UTF-8", "windows-1252", text.data(), text.size(), bytes.data(),
                           bytes.size(), &error));
  return text;
}

}  // namespace parallax

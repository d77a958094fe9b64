#include "net/http.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"

namespace parallax::net {

std::string_view Request::Header(std::string_view name) const {
  for (const auto& [each, value] : headers) {
    if (each == name) return value;
  }
  return {};
}

bool Request::Flag(std::string_view name) const {
  return EqualsIgnoreAsciiCase(Header(name), "true");
}

std::optional<std::string> Request::QueryParameter(std::string_view name) const {
  for (const std::string_view pair : Split(query, '&')) {
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('=')) {
      return DecodePercent(pair.substr(name.size() + 1));
    }
  }
  return std::nullopt;
}

Response& Response::AddHeader(std::string_view name, std::string_view value) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
  if (header_lines_.empty()) header_lines_.reserve(384);  // Enough for a usual reply.
  header_lines_.append(name).append(": ");
  if (std::ranges::any_of(value, is_control)) {
    header_lines_ += EncodePercent(value);
  } else {
    header_lines_ += value;
  }
  header_lines_ += "\r\n";
  return *this;
}

}  // namespace parallax::net

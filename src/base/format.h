#pragma once

#include <format>
#include <string>
#include <string_view>

namespace parallax {

std::string FormatArguments(std::string_view format, std::format_args arguments);

// As std::format, which would add nearly two seconds to compiling each file that called it.
template <typename... Args>
std::string Formatted(std::format_string<const Args&...> format, const Args&... arguments) {
  return FormatArguments(format.get(), std::make_format_args(arguments...));
}

}  // namespace parallax

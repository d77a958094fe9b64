#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "import/window.h"

// Sources that decode a window, which must outlive them.
namespace parallax::import {

bool IsGzip(Window& bytes);
Window::Source Gunzip(Window& zipped);

// `encoding` is a name that ICU knows, such as CP1252.
[[nodiscard]] Result<Window::Source> ToUtf8(Window& text, const std::string& encoding);

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
Window& SkipByteOrderMark(Window& text);

}  // namespace parallax::import

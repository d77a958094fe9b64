#pragma once

#include <span>
#include <string_view>

#include "base/result.h"
#include "net/http.h"

namespace parallax::api::studio {

struct EmbeddedFile {
  std::string_view name;
  std::span<const unsigned char> bytes;
};

// What Vite made of studio/. CMake writes the definition.
std::span<const EmbeddedFile> EmbeddedFiles();

// One of those, with the headers that confine it. An empty name gives the page itself.
[[nodiscard]] Result<net::Response> ServeFile(std::string_view name);

}  // namespace parallax::api::studio

#include "api/studio/page.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"

namespace parallax::api::studio {
namespace {

constexpr std::string_view kNoncePlaceholder = "STYLE_NONCE";

std::string_view MediaTypeOf(std::string_view name) {
  constexpr auto kTypes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {".css", "text/css; charset=utf-8"},
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"},
      {".woff2", "font/woff2"},
  });
  for (const auto& [extension, type] : kTypes) {
    if (name.ends_with(extension)) return type;
  }
  return "text/plain; charset=utf-8";
}

}  // namespace

Result<net::Response> ServeFile(std::string_view name) {
  if (name.empty()) name = "index.html";
  const std::span<const EmbeddedFile> files = EmbeddedFiles();
  const auto file = std::ranges::find(files, name, &EmbeddedFile::name);
  if (file == files.end()) {
    return Fail(ErrorCode::kNotFound, "{}",
                files.empty() ? "this program was built without Studio: `make build` includes it"
                              : "Studio has no such file");
  }
  std::string body(reinterpret_cast<const char*>(file->bytes.data()), file->bytes.size());
  const std::string nonce = EncodeHex(RandomBytes(16));
  if (name.ends_with(".html")) {
    for (std::size_t at = 0; (at = body.find(kNoncePlaceholder, at)) != std::string::npos;)
      body.replace(at, kNoncePlaceholder.size(), nonce);
  }
  net::Response response(200, std::move(body));
  response.AddHeader("Content-Type", MediaTypeOf(name));
  response.AddHeader(
      "Content-Security-Policy",
      Formatted("default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{}'; "
                "img-src 'self' data:; font-src 'self'; connect-src 'self'; base-uri 'none'; "
                "form-action 'none'; frame-ancestors 'none'",
                nonce));
  // The name of an asset has a hash of its content.
  response.AddHeader("Cache-Control",
                     name.starts_with("assets/") ? "max-age=31536000, immutable" : "no-store");
  response.AddHeader("Cross-Origin-Opener-Policy", "same-origin");
  response.AddHeader("Referrer-Policy", "no-referrer");
  response.AddHeader("X-Content-Type-Options", "nosniff");
  return response;
}

}  // namespace parallax::api::studio

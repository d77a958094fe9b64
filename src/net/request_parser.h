#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "base/result.h"
#include "net/http.h"

namespace parallax::net {

// Reads HTTP/1.1 requests from bytes as they arrive, within the limits on headers and bodies.
class RequestParser {
 public:
  RequestParser();
  ~RequestParser();

  // Starts on the next request. The last one's text is no longer valid.
  void Reset();

  // Gives how many bytes it used. The rest must be offered again, with more if not yet done.
  [[nodiscard]] Result<std::size_t> Consume(std::string_view bytes);

  // What has been consumed of the request, and what it will come to, as far as can yet be told.
  std::size_t bytes() const;
  std::size_t expected_bytes() const;
  // Spares the body from being copied as it grows. Requires the headers.
  void ReserveBody();

  bool has_headers() const;
  bool is_done() const;
  bool keeps_alive() const;

  // Whole once is_done(); before that, as much as is known.
  Request& request();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace parallax::net

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace parallax::net {

// The text belongs to the connection, and is valid until the request is answered.
struct Request {
  std::string_view method;
  std::string_view path;   // Still percent-encoded.
  std::string_view query;  // What follows '?'.
  std::string_view body;
  std::vector<std::pair<std::string_view, std::string_view>> headers;  // Names in lower case.
  bool is_tls = false;
  std::string_view address;  // The client's IP address.
  // Gives a token that is stopped if the client goes away before the reply. Watching has a cost,
  // so it is for slow requests. Call it once at most, and from the handler itself.
  std::function<std::stop_token()> watch_for_disconnect;
  // Sends a piece of a 200 response of JSON lines, and blocks until it has gone, so it is not for a
  // network thread. The Reply then only ends that response, or if it is no 200, cuts it off.
  std::function<Status(std::string_view piece, const std::stop_token& stop)> send_piece;

  // Empty if absent. Requires `name` in lower case.
  std::string_view Header(std::string_view name) const;
  // True if the header says "true", in any case.
  bool Flag(std::string_view name) const;
  // Decoded. Nothing if absent or malformed.
  std::optional<std::string> QueryParameter(std::string_view name) const;
};

class Response {
 public:
  explicit Response(int status = 200, std::string json_body = {})
      : status_(status), body_(std::move(json_body)) {}

  int status() const { return status_; }
  const std::string& body() const { return body_; }
  const std::string& header_lines() const { return header_lines_; }

  // A value with a control character is percent-encoded, so that it cannot end the header.
  Response& AddHeader(std::string_view name, std::string_view value);

 private:
  int status_;
  std::string body_;
  std::string header_lines_;
};

// Sends the response. Call it exactly once, from any thread.
using Reply = std::move_only_function<void(Response)>;

// Runs on a network thread, so it must hand anything slow to another.
using Handler = std::function<void(const Request&, Reply)>;

}  // namespace parallax::net

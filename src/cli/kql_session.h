#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cli/client_session.h"

namespace parallax::cli {

// Gathers the lines that are typed into one request, as BatchGatherer does for T-SQL.
class RequestGatherer {
 public:
  std::optional<SqlBatch> AddLine(std::string_view line);
  SqlBatch Take();
  bool is_empty() const;
  // True after a blank line or a semicolon, unless that is within braces or ends a `let`.
  bool seems_complete() const;

 private:
  std::string text_;
};

// Sends KQL to the server, and prints the results.
class KqlSession final : public ClientSession {
 public:
  using ClientSession::ClientSession;

  // A query, or commands that each start a line. Stops at the first that fails.
  [[nodiscard]] Status Run(const SqlBatch& batch, std::string_view source);
  [[nodiscard]] Status RunFile(const std::string& path);
  // Prints nothing, and fails for a wrong server, key or database.
  [[nodiscard]] Status Check();

 private:
  Result<std::string> Post(std::string_view text);
  Status Send(std::string_view text);
};

}  // namespace parallax::cli

#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

struct pg_conn;

namespace parallax::flow {

// A session with PostgreSQL, whose every wait ends when a stop is requested. Errors that may pass
// are kUnavailable. Not thread-safe, and of no use after a failure.
class PostgresConnection {
 public:
  using Settings = std::map<std::string, std::string>;  // By libpq's keywords.

  // What a statement gave. Null is empty.
  struct Outcome {
    std::vector<std::vector<std::string>> rows;
    std::size_t affected = 0;
  };

  // From a URI, or libpq's `key=value` pairs. The error quotes nothing.
  [[nodiscard]] static Result<Settings> Parse(const std::string& text);

  [[nodiscard]] static Result<PostgresConnection> Open(const Settings& settings,
                                                       const std::stop_token& stop);

  void SetStop(std::stop_token stop) { stop_ = std::move(stop); }

  // With no parameters, `sql` may be several statements, and the outcome is that of the last.
  [[nodiscard]] Result<Outcome> Run(const std::string& sql,
                                    const std::vector<std::string>& parameters = {});

  // After Run of a COPY FROM STDIN.
  [[nodiscard]] Status Copy(std::string_view text);
  [[nodiscard]] Status EndCopy();

 private:
  PostgresConnection(pg_conn* connection, std::stop_token stop);

  using Deadline = std::chrono::steady_clock::time_point;
  Status Await(short events, Deadline deadline = Deadline::max()) const;
  Status Flush();
  Result<Outcome> Receive();
  std::unexpected<Error> Lost() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::stop_token stop_;
};

// In double quotes.
std::string QuotePostgresName(std::string_view name);

}  // namespace parallax::flow

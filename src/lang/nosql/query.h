#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/limits.h"
#include "base/result.h"
#include "document/value.h"
#include "lang/nosql/access.h"
#include "lang/nosql/settings.h"
#include "lang/nosql/user_functions.h"

namespace parallax::lang::nosql {

class ReadAhead;
class SummarySource;
struct Program;

// Where a client that merges an ORDER BY for itself wants one part of it to start.
struct ResumeFilter {
  std::vector<const document::Value*> keys;  // For the first sort keys. [] stands for undefined.
  std::optional<std::uint64_t> created;
  bool is_exclusive = false;
};

struct RunOptions {
  std::size_t page_rows = std::numeric_limits<std::size_t>::max();  // At least 1.
  std::string_view continuation;
  std::optional<ResumeFilter> resume_filter;
  UserFunctions* user_functions = nullptr;  // Without them, a query that calls one is refused.
  SummarySource* summaries = nullptr;       // Of the same documents as the source has.
  // With this, later pages of a costly sort are worked out together. The name must differ between
  // requests that could have different results.
  ReadAhead* read_ahead = nullptr;
  std::string request_name;
  std::stop_token stop;
  const Clock* clock = &Clock::System();
  // After this long, a query that can stop between documents gives the rows that it has.
  std::chrono::milliseconds page_time = std::chrono::seconds(5);
  std::chrono::milliseconds time_limit = std::chrono::seconds(limits::kNoSqlSeconds);
};

// It may be short, or even empty, and still not be the last.
struct Page {
  std::vector<std::string> rows;  // JSON.
  std::string continuation;       // ASCII. Empty on the last page.
  std::size_t documents_read = 0;
  std::size_t bytes_read = 0;
};

// A compiled query. Immutable and cheap to copy, so any thread may run it. Errors in the text give
// their line and column.
class Query {
 public:
  // `parameters` is as clients send it: [{"name": "@a", "value": 1}]. Both arguments are copied.
  [[nodiscard]] static Result<Query> Compile(std::string_view text,
                                             const document::Value& parameters = {},
                                             Settings settings = {});

  // The form that a patch's condition takes: FROM c WHERE ...
  [[nodiscard]] static Result<Query> CompileFilter(std::string_view text, Settings settings = {});

  // A continuation holds all the state there is. Paging neither repeats nor skips the rows of
  // documents that do not change meanwhile.
  [[nodiscard]] Result<Page> Run(DocumentSource& source, const RunOptions& options = {}) const;

  // The rows, as JSON, for a container that holds just this document.
  [[nodiscard]] Result<std::vector<std::string>> Apply(const document::Value& document,
                                                       const RunOptions& options = {}) const;

  // Whether Apply would give a row.
  [[nodiscard]] Result<bool> Matches(const document::Value& document,
                                     const RunOptions& options = {}) const;

  const Condition& condition() const;
  bool reads_documents() const;  // False if no FROM names the container.
  bool takes_summaries() const;  // Whether Run may use RunOptions::summaries.
  bool is_ranked() const;        // Then Run gives all its rows in one page, of any size.

  // The `queryInfo` of a query plan, or if it is ranked the `hybridSearchQueryInfo`: the JSON that
  // tells a client how to run the query on each partition key range and merge the results. Fails if
  // no client could, unless `is_one_range`. `counts_distinct` says that the client has the DCount
  // feature.
  [[nodiscard]] Result<std::string> ClientPlan(bool is_one_range,
                                               bool counts_distinct = true) const;

 private:
  explicit Query(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  std::shared_ptr<const Program> program_;
};

// A source over JSON objects in memory.
class DocumentList : public DocumentSource {
 public:
  // Requires a key greater than the last. The order of adding breaks ties in ORDER BY.
  void Add(std::string key, std::string json) {
    documents_.emplace_back(std::move(key), std::move(json));
  }

  Status Scan(const Condition& condition, std::string_view from_key, const Visitor& visit) override;

 private:
  std::vector<std::pair<std::string, std::string>> documents_;
};

}  // namespace parallax::lang::nosql

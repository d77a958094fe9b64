#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/value.h"
#include "lang/nosql/aggregate.h"
#include "lang/nosql/settings.h"

namespace parallax::lang::nosql {

// What one document adds to a grouped query.
struct Contribution {
  // Unique to the group, and fit to be a document's id. A single key that is a plain string is its
  // own name.
  std::string group;
  std::vector<std::string> keys;   // JSON. Empty for undefined.
  std::vector<std::string> terms;  // One for each aggregate, as GroupTally::TermOf makes them.
};

// A query whose result can be kept up to date one document at a time: each document gives at most
// one row, or else counts towards at most one group.
//
// An error from evaluation is the fault of that one document or group, unless it is kCancelled.
// Not thread-safe.
class ViewQuery {
 public:
  using Row = std::optional<std::string>;  // JSON, or nothing if there is no row.

  // The group of a query that has aggregates and no GROUP BY. It exists even with no documents.
  static constexpr std::string_view kOnlyGroup = "all";

  // Refuses any other query, and names the cause.
  [[nodiscard]] static Result<ViewQuery> Compile(std::string_view text, Settings settings);

  ViewQuery(ViewQuery&&) noexcept;
  ViewQuery& operator=(ViewQuery&&) noexcept;
  ~ViewQuery();

  bool is_grouped() const;
  bool has_only_group() const;
  std::span<const Aggregate> aggregates() const;

  // The properties that a row can have. Null if they depend on the document, as with SELECT *.
  const std::vector<std::string>* properties() const;
  // Whether the query itself says what a row's `id` is, other than by passing on a document's.
  bool computes_id() const;

  // Requires !is_grouped().
  [[nodiscard]] Result<Row> Project(const document::Value& document, const std::stop_token& stop);

  // The rest require is_grouped(). Nothing if WHERE leaves the document out.
  [[nodiscard]] Result<std::optional<Contribution>> Contribute(const document::Value& document,
                                                               const std::stop_token& stop);

  // `values` are those of a group's keys, and then of its aggregates.
  [[nodiscard]] Result<Row> RowOfGroup(std::span<const Value> values, const std::stop_token& stop);

  // Works every group out from nothing, as an ordinary query would. To bound its memory, it scans
  // the documents once for every `groups_per_scan` groups. Requires that each can contribute.
  using DocumentVisitor = std::function<bool(const document::Value&)>;
  using Scan = std::function<Status(const DocumentVisitor&)>;
  using GroupVisitor = std::function<Status(const std::string& group, Result<Row> row)>;
  [[nodiscard]] Status Recompute(const Scan& scan, std::size_t groups_per_scan,
                                 const GroupVisitor& visit, const std::stop_token& stop);

 private:
  struct Compiled;
  class Evaluation;

  explicit ViewQuery(std::unique_ptr<Compiled> compiled);

  std::unique_ptr<Compiled> compiled_;
};

}  // namespace parallax::lang::nosql

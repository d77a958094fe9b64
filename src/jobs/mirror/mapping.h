#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/parser.h"
#include "jobs/preset.h"
#include "lang/nosql/view_query.h"
#include "store/item.h"

namespace parallax::jobs::mirror {

// What a view or a copy is asked to do.
struct Spec {
  // A document that has `value` at `path` counts as deleted.
  struct SoftDelete {
    std::vector<std::string> path;
    lang::nosql::Value value;
  };

  JobId id = 0;
  std::shared_ptr<const store::Container> source;
  std::shared_ptr<const store::Container> target;
  std::optional<std::string> query;  // With none, documents are copied as they are.
  std::optional<SoftDelete> soft_delete;
  bool overwrites = false;  // Whether a row may replace a document that others put in the target.
};

// A document of the source. The text belongs to whatever read it.
struct Version {
  std::string_view key;
  store::Stamp stamp;
  std::string_view body;  // Empty if it is gone.
};

// What an origin gives: a row, nothing, or the reason why it cannot go into the target.
using Row = Result<std::optional<store::Item>>;

// Turns the source's documents into the target's. It reads no state, so the same document always
// gives the same. Once `stop` is requested, its results mean nothing. Not thread-safe.
class Mapping {
 public:
  // `settings` are the source's client_properties. Refuses a query that cannot fill the target.
  [[nodiscard]] static Result<Mapping> Make(Spec spec, std::string_view settings);

  const Spec& spec() const { return spec_; }
  // Null unless the query groups.
  lang::nosql::ViewQuery* grouping() { return query_ && query_->is_grouped() ? &*query_ : nullptr; }

  // As a query sees it. Null if it is gone, or counts as gone. Valid until the next call.
  [[nodiscard]] Result<const document::Value*> Parse(const Version& version);

  // Requires !grouping().
  [[nodiscard]] Row RowOfDocument(const Version& version, const std::stop_token& stop);

  // These require grouping().
  [[nodiscard]] Result<std::optional<lang::nosql::Contribution>> ContributionOf(
      const Version& version, const std::stop_token& stop);
  [[nodiscard]] Row RowOfGroup(std::string_view group, Result<lang::nosql::ViewQuery::Row> result);

 private:
  explicit Mapping(Spec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] Status CheckProperties() const;
  [[nodiscard]] Result<const document::Value*> ParseRow(std::string_view json);
  // `source_id` goes in `_id`, unless it is empty or the row has one.
  [[nodiscard]] Row WithId(const document::Value& row, std::string_view id,
                           std::string_view source_id);

  Spec spec_;
  std::optional<lang::nosql::ViewQuery> query_;
  document::Parser document_parser_;
  document::Parser row_parser_;
  std::string text_;
};

// Such as: the document "a" in partition ["x"].
std::string NameDocument(const store::Container& container, std::string_view body);

}  // namespace parallax::jobs::mirror

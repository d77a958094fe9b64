#include "lake/schema_report.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "lake/bson_types.h"
#include "lake/live_rows.h"
#include "lake/suffix.h"

namespace parallax::lake {
namespace {

using document::Type;
using document::Value;
using ColumnPath = std::optional<std::vector<std::string>>;  // Nothing inside an array.

// As document::ParsePath reads it.
std::string StepText(std::string_view key) {
  const bool is_bare = !key.empty() && !key.contains('/') && !key.starts_with('"') &&
                       !key.starts_with('\'') && key != "*" && key != "?" && key != "[]";
  const std::string_view quote = is_bare ? "" : key.contains('"') ? "'" : "\"";
  return Formatted("/{0}{1}{0}", quote, key);
}

struct Row {
  std::size_t number = 0;  // From 1.
  std::string_view id;
  bool is_bson = false;
};

std::string_view IdOfRow(const Value& object, bool is_bson) {
  const Value& id = object[is_bson ? "_id" : "id"];
  const std::string_view text = id.is(Type::kString) ? id.string() : ReadTagged(id).text;
  return text.empty() ? id.json() : text;
}

// Counts each row once, however many of its array elements have the value.
class Counter {
 public:
  void Count(const Row& row) {
    if (std::exchange(last_row_, row.number) == row.number) return;
    if (tally_.rows++ == 0) tally_.example_id = row.id;
  }
  const RowTally& tally() const { return tally_; }

 private:
  RowTally tally_;
  std::size_t last_row_ = 0;
};

// One path into the documents. There are about as many as the schema has fields, whatever the rows
// hold.
class Place {
 public:
  void Declare(const Field& field, const ColumnPath& column, bool is_bson) {
    const auto below = [&](const Field& child) {
      ColumnPath path = column;
      if (path) path->push_back(child.name);
      return path;
    };
    if (field.is_wrapper) {
      for (const Field& member : field.children) {
        Declare(member.key == kNullSuffix ? Field() : member, below(member), is_bson);
        if (is_bson) types_.back().report.suffix = member.key;
      }
      return;
    }
    types_.push_back(
        {{field.type, field.is_stored(), column.value_or(std::vector<std::string>())}});
    for (const Field& child : field.children) {
      if (field.type == Type::kArray) {
        Made(elements_).Declare(child, std::nullopt, is_bson);
        continue;
      }
      if (!properties_.contains(child.key)) keys_.push_back(child.key);
      Made(properties_[child.key]).Declare(child, below(child), is_bson);
    }
  }

  void Count(const Value& value, const Row& row) {
    CountOwn(value, row);
    if (row.is_bson && ReadTagged(value).type != nullptr) return;
    for (const Value& child : value) {
      if (value.is(Type::kArray)) {
        Made(elements_).Count(child, row);
      } else if (const auto found = properties_.find(child.key()); found != properties_.end()) {
        found->second->Count(child, row);
      } else {
        Made(others_).CountOwn(child, row);
      }
    }
  }

  void ReportBelow(const std::string& path, std::vector<PathReport>& reports) const {
    const auto report = [&](const Place* place, const std::string& step) {
      if (place == nullptr) return;
      reports.push_back({path + step, place->Types(/*may_conflict=*/place != others_.get())});
      place->ReportBelow(path + step, reports);
    };
    for (const std::string& key : keys_) report(properties_.at(key).get(), StepText(key));
    report(others_.get(), "/*");
    report(elements_.get(), "/[]");
  }

 private:
  struct Counted {
    TypeReport report;
    Counter having;
    Counter rounded;
  };

  static Place& Made(std::unique_ptr<Place>& place) {
    if (place == nullptr) place = std::make_unique<Place>();
    return *place;
  }

  void CountOwn(const Value& value, const Row& row) {
    const std::string_view suffix = row.is_bson ? Style{.holds_bson = true}.SuffixOf(value) : "";
    auto counted = std::ranges::find_if(types_, [&](const Counted& each) {
      return each.report.suffix.empty() ? Family(each.report.type) == Family(value.type())
                                        : each.report.suffix == suffix;
    });
    if (counted == types_.end()) {
      counted =
          types_.insert(counted, {.report = {.type = value.type(), .suffix = std::string(suffix)}});
    }
    counted->having.Count(row);
    if (counted->report.has_field && counted->report.type == Type::kDouble &&
        value.is_rounded_by_double()) {
      counted->rounded.Count(row);
    }
  }

  std::vector<TypeReport> Types(bool may_conflict) const {
    std::vector<TypeReport> types;
    bool has_first = false;
    for (const Counted& counted : types_) {
      TypeReport& type = types.emplace_back(counted.report);
      type.having = counted.having.tally();
      type.rounded = counted.rounded.tally();
      if (type.type == Type::kNull) continue;
      type.is_conflict = std::exchange(has_first, true) && may_conflict && type.having.rows > 0;
    }
    return types;
  }

  std::vector<Counted> types_;  // Those of the schema come first.
  std::vector<std::string> keys_;
  StringMap<std::unique_ptr<Place>> properties_;
  std::unique_ptr<Place> others_;
  std::unique_ptr<Place> elements_;
};

}  // namespace

Result<SchemaReport> ReportSchema(const Snapshot& snapshot, const std::stop_token& stop) {
  Place root;
  const bool is_bson = snapshot.schema->holds_bson;
  root.Declare(*snapshot.schema, ColumnPath(std::in_place), is_bson);
  SchemaReport report;
  document::Parser parser;
  const auto count = [&](store::Sequence /*sequence*/, std::string_view json) -> Status {
    ASSIGN_OR_RETURN(const Value* object, parser.ParseObject(json));
    if ((*object)[kTimestampColumn].integer() >= snapshot.oldest_visible_second) {
      root.Count(*object, {++report.rows, IdOfRow(*object, is_bson), is_bson});
    }
    return {};
  };
  RETURN_IF_ERROR(
      VisitLiveRows(snapshot.version->parts, snapshot.schema, [&](const Batch& batch) -> Status {
        if (stop.stop_requested()) return Fail(ErrorCode::kCancelled, "the report was cancelled");
        return VisitDocuments(batch, *snapshot.schema, count);
      }));
  root.ReportBelow("", report.paths);
  return report;
}

}  // namespace parallax::lake

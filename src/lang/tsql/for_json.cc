#include "lang/tsql/for_json.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/functions.h"
#include "lang/tsql/grouping.h"
#include "lang/tsql/json_functions.h"
#include "plan/json_path.h"

namespace parallax::lang::tsql {
namespace {

using plan::AggregateFunction;
using plan::ExpressionPtr;
using plan::Function;

constexpr std::size_t kMostLevels = 32;
constexpr plan::Type kJsonText = plan::NationalText();

std::string QuotedKey(std::string_view name) {
  return Formatted("\"{}\":", plan::EscapeJson(name));
}

class ObjectBuilder {
 public:
  explicit ObjectBuilder(bool includes_nulls) : includes_nulls_(includes_nulls) {}

  void Add(std::string_view name, const ExpressionPtr& json) {
    members_.push_back(
        plan::Call(kJsonText, Function::kConcat,
                   {plan::Text(QuotedKey(name)), includes_nulls_ ? OrNull(json) : json}));
  }

  ExpressionPtr Finish() const {
    return Enclose("{", JoinText(kJsonText, plan::Text(","), members_), "}");
  }

 private:
  bool includes_nulls_;
  plan::Expressions members_;
};

// The objects of a group, with commas between them.
ExpressionPtr AddList(Grouping& grouping, const ExpressionPtr& object,
                      std::vector<plan::SortKey> order) {
  return grouping.AddMeasure({0,
                              kJsonText,
                              AggregateFunction::kJoinText,
                              {object, plan::Text(",")},
                              false,
                              std::move(order)});
}

// --- PATH: dots in names make nested objects.

struct Property {
  std::vector<std::string_view> path;
  const NamedColumn* column = nullptr;
};

// All of `properties` have the same path up to `depth`.
Result<ExpressionPtr> PathObject(std::span<const Property> properties, std::size_t depth,
                                 bool includes_nulls) {
  ObjectBuilder object(includes_nulls);
  std::set<std::string_view> names;
  for (auto first = properties.begin(); first != properties.end();) {
    const std::string_view name = first->path[depth];
    if (!names.insert(name).second) {
      return QueryError(13601,
                        "the column '{}' conflicts with one before it; in FOR JSON PATH, the "
                        "properties of an object must differ, and stand together",
                        Abbreviate(first->column->name));
    }
    const auto last = std::find_if(first, properties.end(), [&](const Property& each) {
      return each.path.size() == depth + 1 || each.path[depth] != name;
    });
    if (last == first) {
      object.Add(name, ToJson(first++->column->value));
      continue;
    }
    ASSIGN_OR_RETURN(const ExpressionPtr nested,
                     PathObject({first, last}, depth + 1, includes_nulls));
    plan::Expressions is_shown = {plan::Boolean(includes_nulls)};
    for (; first != last; ++first) is_shown.push_back(plan::IsNotNull(first->column->value));
    object.Add(name, plan::When(plan::Test(Function::kOr, std::move(is_shown)), nested));
  }
  return object.Finish();
}

Result<ExpressionPtr> PathObject(const JsonRows& rows, bool includes_nulls) {
  std::vector<Property> properties;
  for (const NamedColumn& column : rows.columns) {
    const auto& path = properties.emplace_back(Split(column.name, '.'), &column).path;
    if (std::ranges::contains(path, "")) {
      return QueryError(13603, "the column '{}' has a dot with no name before or after it",
                        Abbreviate(column.name));
    }
    if (path.size() > kMostLevels) {
      return Fail(ErrorCode::kTooLarge, "FOR JSON nests more than {} deep", kMostLevels);
    }
  }
  return PathObject(properties, 0, includes_nulls);
}

// --- AUTO: each table is an array inside the objects of the table before it.

struct Level {
  std::string_view table;
  std::vector<NamedColumn> columns;
  ExpressionPtr run;  // With the columns down to here, tells apart runs of rows that are alike.
};

// A column that is of no table goes with the last table so far.
Result<std::vector<Level>> FindLevels(const JsonRows& rows) {
  if (rows.tables.empty()) {
    return QueryError(13600,
                      "FOR JSON AUTO needs one SELECT with a FROM clause; use FOR JSON PATH");
  }
  std::vector<Level> levels(1);
  for (std::size_t i = 0; i < rows.columns.size(); ++i) {
    const std::string_view table = rows.tables[i];
    if (levels[0].table.empty()) levels[0].table = table;
    auto level = table.empty() ? levels.end() - 1 : std::ranges::find(levels, table, &Level::table);
    if (level == levels.end()) level = levels.insert(level, {table});
    level->columns.push_back(rows.columns[i]);
  }
  if (levels.size() <= kMostLevels) return levels;
  return Fail(ErrorCode::kTooLarge, "FOR JSON nests more than {} deep", kMostLevels);
}

// Only rows that follow each other share a parent. Along such a run, a row's place among all rows
// and its place among those with the same parent rise together.
void NumberRuns(JsonRows& rows, std::span<Level> parents, ColumnRegistry& registry) {
  Windowing windowing(registry);
  const plan::Measure number{0, plan::kInt64, AggregateFunction::kRowNumber};
  const ExpressionPtr place = windowing.Add({.measure = number, .order = rows.order});
  rows.order = {{place}};
  plan::Window::Column among_alike{.measure = number, .order = rows.order};
  for (Level& level : parents) {
    for (const NamedColumn& column : level.columns) {
      among_alike.partition.push_back(EqualityKey(column.value));
    }
    level.run = plan::Call(plan::kInt64, Function::kSubtract,
                           {place, windowing.Add(among_alike, /*is_late=*/true)});
  }
  rows.relation = std::move(windowing).Finish(rows.relation);
}

Result<ExpressionPtr> AutoObject(JsonRows& rows, bool includes_nulls, ColumnRegistry& registry) {
  ASSIGN_OR_RETURN(std::vector<Level> levels, FindLevels(rows));
  if (levels.size() > 1 && !rows.order.empty()) {
    NumberRuns(rows, std::span(levels).first(levels.size() - 1), registry);
  }
  ExpressionPtr children;
  for (std::string_view child_table;; levels.pop_back()) {
    ObjectBuilder object(includes_nulls);
    for (const NamedColumn& column : levels.back().columns) {
      object.Add(column.name, ToJson(column.value));
    }
    if (children) object.Add(child_table, children);
    if (levels.size() == 1) return object.Finish();

    Grouping grouping(registry);
    for (Level& parent : std::span(levels).first(levels.size() - 1)) {
      for (NamedColumn& column : parent.columns) column.value = grouping.AddKey(column.value);
      if (parent.run) parent.run = grouping.AddKey(parent.run);
    }
    child_table = levels.back().table;
    children = Enclose("[", AddList(grouping, object.Finish(), rows.order), "]");
    for (plan::SortKey& place : rows.order) {
      place.value = grouping.AddMeasure({0, plan::kInt64, AggregateFunction::kMin, {place.value}});
    }
    rows.relation = std::move(grouping).Finish(rows.relation);
  }
}

}  // namespace

Result<ExpressionPtr> FormatAsJson(JsonRows& rows, const ast::ForJson& format,
                                   ColumnRegistry& registry) {
  for (std::size_t i = 0; i < rows.columns.size(); ++i) {
    RETURN_IF_ERROR(CheckHasType(rows.columns[i]));
    if (rows.columns[i].name.empty()) {
      return QueryError(13605, "column {} needs a name for FOR JSON", i + 1);
    }
  }
  ASSIGN_OR_RETURN(const ExpressionPtr object,
                   format.is_auto ? AutoObject(rows, format.includes_nulls, registry)
                                  : PathObject(rows, format.includes_nulls));
  Grouping grouping(registry);
  ExpressionPtr list = AddList(grouping, object, rows.order);
  rows.relation = std::move(grouping).Finish(rows.relation);
  if (!format.is_array) return list;
  if (!format.root) return Enclose("[", list, "]");
  return Enclose("{" + QuotedKey(*format.root) + "[", list, "]}");
}

}  // namespace parallax::lang::tsql

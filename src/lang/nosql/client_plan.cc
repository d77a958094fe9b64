// The Java and .NET clients run a query on each partition key range and merge the results. The
// plan tells them how, and gives a rewritten query whose rows carry what merging needs.
#include <algorithm>
#include <limits>

#include "base/format.h"
#include "document/json_writer.h"
#include "lang/nosql/program.h"
#include "lang/nosql/ranking.h"
#include "lang/nosql/spelling.h"

namespace parallax::lang::nosql {
namespace {

using document::JsonWriter;
using Op = Expression::Op;
using SelectShape = Select::Shape;

std::unexpected<Error> CannotMerge(std::string_view what) {
  return Fail(ErrorCode::kUnsupported,
              "a client cannot merge {} across partitions: give a partition key", what);
}

// Null unless the item is just an aggregate.
const Expression* AggregateOf(const Select& select, const Expression& item) {
  const std::size_t first = select.first_group_slot + select.group_by.size();
  const bool is_aggregate =
      item.op == Op::kSlot && item.slot >= first && item.slot < first + select.aggregates.size();
  return is_aggregate ? &select.aggregates[item.slot - first] : nullptr;
}

std::span<const Expression> ItemsOf(const Select& select) {
  return select.shape == SelectShape::kList ? std::span(select.projection.operands)
                                            : std::span(&select.projection, 1);
}

// What one range must report for the client to finish the aggregate.
std::string Partial(const Expression& call) {
  const std::string_view argument = call.operands[0].text;
  if (call.aggregate == Aggregate::kAverage) {
    return Formatted(R"({{"item": {{"sum": SUM({0}), "count": COUNT({0})}}}})", argument);
  }
  if (call.aggregate != Aggregate::kMin && call.aggregate != Aggregate::kMax)
    return Formatted(R"({{"item": {}}})", call.text);
  return Formatted(R"({{"item": {0}, "item2": {{"{1}": {0}, "count": COUNT({2})}}}})", call.text,
                   call.aggregate == Aggregate::kMin ? "min" : "max", argument);
}

// The projection as one expression.
std::string Payload(const Select& select) {
  const auto spell = [&](const Expression& item) {
    const Expression* call = AggregateOf(select, item);
    if (call == nullptr) return std::string(item.text);
    return select.shape == SelectShape::kList ? Partial(*call) : "[" + Partial(*call) + "]";
  };
  return SpellProjection(select, spell);
}

std::string FromAndWhere(const Select& select) {
  return Formatted("\nFROM {}{}{}", select.from_text, select.where ? "\nWHERE " : "",
                   select.where ? select.where->text : "");
}

// Each range must give the rows that the offset will drop, too.
std::string LimitForRange(const Select& select) {
  if (!select.limit || select.has_top || select.is_distinct) return "";
  constexpr std::uint64_t kMost = std::numeric_limits<std::uint32_t>::max();
  return Formatted("\nOFFSET 0 LIMIT {}", std::min(select.offset + *select.limit, kMost));
}

Result<std::string> RewriteGrouped(const Select& select) {
  const auto whole = std::ranges::count_if(ItemsOf(select), [&](const Expression& item) {
    return AggregateOf(select, item) != nullptr;
  });
  if (whole != std::ssize(select.aggregates)) return CannotMerge("an expression of aggregates");
  if (select.group_by.empty()) {
    const bool is_list = select.shape == SelectShape::kList;
    return (is_list ? "SELECT " + Payload(select) + " AS payload"
                    : "SELECT VALUE " + Payload(select)) +
           FromAndWhere(select);
  }
  const std::size_t count = select.group_by.size();
  return Formatted("SELECT [{}] AS groupByItems, {} AS payload{}\nGROUP BY {}",
                   CommaList(count,
                             [&](std::size_t i) {
                               return Formatted(R"({{"item": {}}})", select.group_by[i].text);
                             }),
                   Payload(select), FromAndWhere(select),
                   CommaList(count, [&](std::size_t i) { return select.group_by[i].text; }));
}

Result<std::string> RewriteOrdered(const Select& select) {
  const Source& first = select.sources.front();
  if (first.slot != kDocumentSlot)
    return CannotMerge("an ORDER BY whose FROM does not start with whole documents");
  const std::vector<SortKey>& keys = select.order_by;
  return Formatted(
      "SELECT {}{}._rid, [{}] AS orderByItems, {} AS payload\nFROM {}\nWHERE {}\nORDER BY {}{}",
      select.has_top && !select.is_distinct ? Formatted("TOP {} ", select.limit.value_or(0)) : "",
      first.alias,
      CommaList(
          keys.size(),
          [&](std::size_t i) { return Formatted(R"({{"item": {}}})", keys[i].expression.text); }),
      Payload(select), select.from_text, SpellFilter(select, kFilterMark),
      CommaList(keys.size(),
                [&](std::size_t i) {
                  return Formatted("{}{}", keys[i].expression.text,
                                   keys[i].has_direction && keys[i].is_descending ? " DESC" : "");
                }),
      LimitForRange(select));
}

std::string RewriteUnordered(const Select& select) {
  return Formatted("SELECT {}{}{}{}", select.is_distinct ? "DISTINCT " : "",
                   select.shape == SelectShape::kStar ? "*" : "VALUE " + Payload(select),
                   FromAndWhere(select), LimitForRange(select));
}

// Empty if each range can run the query as it is.
Result<std::string> Rewrite(const Select& select) {
  if (InputSpansDocuments(select))
    return CannotMerge("a subquery in FROM that has DISTINCT, a limit or aggregates");
  if (select.is_grouped()) return RewriteGrouped(select);
  if (!select.order_by.empty()) return RewriteOrdered(select);
  return select.limit && (!select.has_top || select.is_distinct) ? RewriteUnordered(select) : "";
}

// The subquery of SELECT COUNT(1) FROM (SELECT DISTINCT VALUE ...), which clients know how to
// count.
const Select* CountedDistinct(const Select& select) {
  if (select.scans || select.sources.size() != 1 || select.sources[0].iterates || select.where ||
      select.limit || !select.group_by.empty() || ItemsOf(select).size() != 1) {
    return nullptr;
  }
  const Expression* call = AggregateOf(select, ItemsOf(select)[0]);
  const Select& inner = *select.sources[0].collection.subquery;
  if (call == nullptr || call->aggregate != Aggregate::kCount) return nullptr;
  const Expression& counted = call->operands[0];
  const bool counts_all =
      counted.op == Op::kSlot || (counted.op == Op::kConstant && counted.constant.is_defined());
  const bool is_plain =
      !inner.sources.empty() && !inner.is_grouped() && !inner.limit && !InputSpansDocuments(inner);
  return counts_all && inner.is_distinct && is_plain ? &inner : nullptr;
}

std::string_view DistinctType(const Select& select) {
  if (!select.is_distinct) return "None";
  // Then equal rows are next to each other.
  const bool is_ordered = !select.order_by.empty() && ItemsOf(select).size() == 1 &&
                          SameExpression(ItemsOf(select)[0], select.order_by[0].expression);
  return is_ordered ? "Ordered" : "Unordered";
}

void WriteAggregates(const Select& select, JsonWriter& json) {
  const Expression* value =
      select.shape == SelectShape::kValue ? AggregateOf(select, select.projection) : nullptr;
  json.Key("aggregates").BeginArray();
  if (value != nullptr) json.String(PlanName(value->aggregate));
  const std::size_t aliases =
      select.is_grouped() && select.shape == SelectShape::kList ? select.projection.keys.size() : 0;
  json.EndArray().Key("groupByAliases").BeginArray();
  for (std::size_t i = 0; i < aliases; ++i) json.String(select.projection.keys[i]);
  json.EndArray().Key("groupByAliasToAggregateType").BeginObject();
  for (std::size_t i = 0; i < aliases; ++i) {
    const Expression* call = AggregateOf(select, select.projection.operands[i]);
    json.Key(select.projection.keys[i]);
    call != nullptr ? json.String(PlanName(call->aggregate)) : json.Null();
  }
  json.EndObject().Key("groupByExpressions").BeginArray();
  for (const Expression& key : select.group_by) json.String(key.text);
  json.EndArray();
}

std::string Describe(const Select& select, std::string_view rewritten,
                     std::string_view count_info = "null", bool is_sorted_whole = false) {
  const auto count = [&](bool is_given, std::uint64_t number) {
    return is_given ? std::to_string(number) : "null";
  };
  const bool has_offset = select.limit && !select.has_top;
  std::string plan;
  JsonWriter json(plan);
  json.BeginObject().Key("distinctType").String(DistinctType(select));
  json.Key("top").Json(count(select.has_top, select.limit.value_or(0)));
  json.Key("offset").Json(count(has_offset, select.offset));
  json.Key("limit").Json(count(has_offset, select.limit.value_or(0)));
  json.Key("orderBy").BeginArray();
  for (const SortKey& key : select.order_by)
    json.String(key.is_descending ? "Descending" : "Ascending");
  json.EndArray().Key("orderByExpressions").BeginArray();
  for (const SortKey& key : select.order_by) json.String(key.expression.text);
  json.EndArray();
  WriteAggregates(select, json);
  json.Key("rewrittenQuery")
      .String(rewritten)
      .Key("hasSelectValue")
      .Boolean(select.shape == SelectShape::kValue);
  json.Key("dCountInfo")
      .Json(count_info)
      .Key("hasNonStreamingOrderBy")
      .Boolean(is_sorted_whole)
      .EndObject();
  return plan;
}

std::string DescribeRanking(const Select& select) {
  const RankedQueries queries(select);
  const TextStatistics marks = TextStatistics::Marks(select);
  std::string plan;
  JsonWriter json(plan);
  json.BeginObject().Key("globalStatisticsQuery").String(queries.StatisticsQuery());
  json.Key("componentQueryInfos").BeginArray();
  for (std::size_t key = 0; key < select.order_by.size(); ++key) {
    const std::string score = queries.Score(key, marks);
    Select component{.has_top = true, .limit = queries.candidates()};
    component.order_by.push_back(
        {.expression = {.text = score}, .is_descending = select.order_by[key].is_descending});
    json.Json(Describe(component, queries.ScoreQuery(key, marks, kFilterMark), "null", true));
  }
  json.EndArray().Key("componentWeights").BeginArray();
  // The Java SDK fails on a weight that is written as an integer.
  for (const SortKey& key : select.order_by) json.Json(Formatted("{:.16e}", key.weight));
  json.EndArray().Key("skip").Json(select.limit && !select.has_top ? std::to_string(select.offset)
                                                                   : "null");
  json.Key("take").Json(select.limit ? std::to_string(*select.limit) : "null");
  json.Key("requiresGlobalStatistics").Boolean(queries.needs_statistics()).EndObject();
  return plan;
}

}  // namespace

Result<std::string> WriteClientPlan(const Select& select, bool is_one_range, bool counts_distinct) {
  if (select.is_ranked) return DescribeRanking(select);
  const auto pass_through = [&] { return Describe({.shape = select.shape}, ""); };
  // One range can drop the rows of an offset itself.
  const bool only_skips = select.limit && !select.has_top && !select.is_distinct &&
                          !select.is_grouped() && select.order_by.empty();
  if (select.sources.empty() || (is_one_range && only_skips)) return pass_through();
  const Result<std::string> rewritten = Rewrite(select);
  if (rewritten) return Describe(select, *rewritten);
  if (is_one_range) return pass_through();
  if (const Select* inner = CountedDistinct(select); inner != nullptr && counts_distinct) {
    const std::string alias =
        select.shape == SelectShape::kList ? Quoted(select.projection.keys[0]) : "null";
    return Describe(*inner, RewriteUnordered(*inner), Formatted(R"({{"dCountAlias":{}}})", alias));
  }
  return std::unexpected(rewritten.error());
}

}  // namespace parallax::lang::nosql

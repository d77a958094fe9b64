#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lang/nosql/aggregate.h"
#include "lang/nosql/functions.h"
#include "lang/nosql/value.h"
#include "lang/syntax/position.h"

// The parser builds this tree, and the binder then rewrites it in place for the evaluator. Its text
// points into the query's. A slot is a variable: each alias, group key and aggregate has its own.
namespace parallax::lang::nosql {

struct Select;

// The document being scanned.
inline constexpr std::size_t kDocumentSlot = 0;

struct Expression {
  enum class Op : std::uint8_t {
    kName,       // `name`. Gone once bound.
    kAggregate,  // `aggregate` of the operand. Once bound, found only in Select::aggregates.
    kConstant,
    kSlot,
    kProperty,  // `name` of the operand.
    kIndex,     // The first operand, at the second.
    kCall,      // `function`.
    kUserCall,  // udf.`name`.
    kAmong,     // Whether the operand is in the array `constant`, whose `identities` are sorted.
    kAnd,
    kOr,
    kCoalesce,
    kConditional,
    kArray,
    kObject,  // With a key for each operand.
    // These make one value of the rows of `subquery`.
    kOnlyRow,
    kFirstRow,
    kLastRow,
    kAnyRow,
    kAllRows,
  };

  bool is_document() const { return op == Op::kSlot && slot == kDocumentSlot; }
  bool calls(std::string_view function_name) const {
    return op == Op::kCall && function->name == function_name;
  }
  // ORDER BY takes these as well as paths, and drops a row that has no score.
  bool is_score() const {
    return calls("VectorDistance") || calls("_FullTextScore") || calls("_Score");
  }

  Op op = Op::kConstant;
  Aggregate aggregate = Aggregate::kCount;
  syntax::Position position;
  std::string_view text;  // As written. Empty for some inner nodes.
  std::string name;
  Value constant;
  std::size_t slot = 0;
  const Function* function = nullptr;
  std::vector<Expression> operands;
  std::vector<std::string> keys;
  std::vector<std::string> identities;
  std::unique_ptr<Select> subquery;
};

// One input of FROM or JOIN. If `collection` is kOnlyRow, each of its rows is taken.
struct Source {
  Expression collection;
  bool iterates = false;  // Whether the alias goes over the elements, as with IN.
  std::string alias;      // May be empty.
  std::size_t slot = 0;
};

struct SortKey {
  Expression expression;
  bool has_direction = false;
  bool is_descending = false;
  double weight = 1;  // In a ranking.
};

struct Select {
  enum class Shape : std::uint8_t { kStar, kValue, kList };

  bool is_grouped() const { return !group_by.empty() || !aggregates.empty(); }

  Shape shape = Shape::kStar;
  Expression projection;  // For a list, a kObject.
  bool is_distinct = false;
  std::vector<Source> sources;
  std::string_view from_text;  // All of the sources.
  std::optional<Expression> where;
  std::vector<Expression> group_by;
  std::vector<SortKey> order_by;
  bool is_ranked = false;  // Whether those are the scores of ORDER BY RANK, to be fused.
  bool has_top = false;    // Whether `limit` was written as TOP.
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> limit;

  // Set by the binder.
  bool scans = false;  // Whether the first source starts from each document in turn.
  std::vector<Expression> aggregates;
  std::size_t first_group_slot = 0;  // The group keys, and then the aggregates, follow on from it.
};

template <typename Query, typename Visit>
void ForEachClause(Query& select, const Visit& visit) {
  for (auto& source : select.sources) visit(source.collection);
  if (select.where) visit(*select.where);
  for (auto& key : select.group_by) visit(key);
  for (auto& aggregate : select.aggregates) visit(aggregate);
  for (auto& key : select.order_by) visit(key.expression);
  visit(select.projection);
}

// Calls `visit` with each expression directly inside another, those of a subquery too.
template <typename Node, typename Visit>
void ForEachChild(Node& expression, const Visit& visit) {
  for (auto& operand : expression.operands) visit(operand);
  if (expression.subquery) ForEachClause(*expression.subquery, visit);
}

// Whether `test` holds for the expression or any inside it.
template <typename Test>
bool AnyWithin(const Expression& expression, const Test& test) {
  bool found = test(expression);
  ForEachChild(expression,
               [&](const Expression& child) { found = found || AnyWithin(child, test); });
  return found;
}

// Whether two bound expressions surely give the same value.
bool SameExpression(const Expression& a, const Expression& b);

// Whether a bound call of VectorDistance gives a distance, and not a similarity.
bool IsNearestLeast(const Expression& call);

// True if FROM holds a subquery whose rows do not each come of one document, as with DISTINCT.
bool InputSpansDocuments(const Select& select);

}  // namespace parallax::lang::nosql

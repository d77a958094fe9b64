#include "lang/mongo/filter.h"

#include <algorithm>
#include <utility>

#include "lang/mongo/operator.h"
#include "lang/mongo/path_walk.h"
#include "lang/mongo/predicate.h"

namespace parallax::lang::mongo {
namespace {

using PredicateKind = Predicate::Kind;

// Only values of one rank compare, but for these: what is missing equals null, NaN is only equal to
// itself, and MinKey and MaxKey bound all else.
std::partial_ordering CompareInFilter(Value value, Value operand) {
  if (value.is_number() && operand.is_number()) {
    if (value.is_integer() && operand.is_integer()) return value.integer() <=> operand.integer();
    if (IsNan(value) != IsNan(operand)) return std::partial_ordering::unordered;
  } else if (value.type() != operand.type() && !operand.is(Type::kMinKey) &&
             !operand.is(Type::kMaxKey)) {
    if (!value.exists() && operand.is(Type::kNull)) return std::partial_ordering::equivalent;
    if (bson::Rank(value.type()) != bson::Rank(operand.type())) {
      return std::partial_ordering::unordered;
    }
  }
  return bson::Compare(value, operand);
}

Result<bool> IsTrue(const Expression& expression, Value document) {
  Context context(document);
  return Evaluate(expression, context).transform(&Value::truthy);
}

bool CanBound(Value value) {
  return !value.is_nullish() && !value.is_array() && !value.is(Type::kMinKey) &&
         !value.is(Type::kMaxKey);
}

std::optional<Condition> ConditionOf(const Predicate& predicate);

// Alternatives give a condition if each gives one, on the same path.
std::optional<Condition> ConditionOfAny(const Predicate& alternatives) {
  std::optional<Condition> all;
  for (const Predicate& child : alternatives.children) {
    const std::optional<Condition> next = ConditionOf(child);
    if (!next || (all && all->path != next->path)) return std::nullopt;
    if (!all) all = {.path = next->path, .is_equality = true};
    all->intervals.append_range(next->intervals);
    all->is_equality &= next->is_equality;
  }
  return all;
}

std::optional<Condition> ConditionOf(const Predicate& predicate) {
  const Value operand = predicate.operand;
  Condition condition{.path = predicate.dotted};
  switch (predicate.kind) {
    case PredicateKind::kOr: return ConditionOfAny(predicate);
    case PredicateKind::kIn:
      if (!predicate.children.empty() || !std::ranges::all_of(predicate.set, CanBound)) return {};
      for (const Value value : predicate.set) condition.intervals.push_back({value, value});
      condition.is_equality = true;
      return condition;
    case PredicateKind::kEqual: condition = {predicate.dotted, {{operand, operand}}, true}; break;
    case PredicateKind::kLess:
      condition.intervals = {{.high = operand, .includes_high = false}};
      break;
    case PredicateKind::kLessOrEqual: condition.intervals = {{.high = operand}}; break;
    case PredicateKind::kGreater:
      condition.intervals = {{.low = operand, .includes_low = false}};
      break;
    case PredicateKind::kGreaterOrEqual: condition.intervals = {{.low = operand}}; break;
    default: return std::nullopt;
  }
  return CanBound(operand) ? std::optional(condition) : std::nullopt;
}

// {$eq: ["$field", constant]}, which is how $lookup's pipelines join.
void CollectConditionsOfExpression(const Expression& expression, std::vector<Condition>& out) {
  if (expression.op == nullptr) return;
  const std::vector<Expression>& arguments = expression.arguments;
  if (expression.op->name == "$and") {
    for (const Expression& argument : arguments) CollectConditionsOfExpression(argument, out);
  } else if (expression.op->name == "$eq") {
    const bool is_reversed = arguments[0].is_constant();
    const Expression& field = arguments[is_reversed ? 1 : 0];
    const Value value = arguments[is_reversed ? 0 : 1].constant;
    if (field.kind != Expression::Kind::kRootPath || field.path.empty() || !CanBound(value)) return;
    const std::string_view dotted(field.path.front().begin(), field.path.back().end());
    out.push_back({dotted, {{value, value}}, true});
  }
}

void CollectConditions(const Predicate& predicate, std::vector<Condition>& out) {
  if (predicate.kind == PredicateKind::kAnd) {
    for (const Predicate& child : predicate.children) CollectConditions(child, out);
  } else if (predicate.kind == PredicateKind::kExpression) {
    CollectConditionsOfExpression(*predicate.expression, out);
  } else if (std::optional<Condition> condition = ConditionOf(predicate)) {
    out.push_back(*std::move(condition));
  }
}

}  // namespace

bool Matcher::Check(const Result<bool>& outcome) {
  if (!outcome && !error_) error_ = outcome.error();
  return outcome.value_or(false);
}

bool Matcher::Passes(const Predicate& predicate, Value value) {
  if (predicate.path.empty()) return PassesHere(predicate, value);
  const auto test = [&](Value reached) { return PassesHere(predicate, reached); };
  PathWalk walk(test, predicate.opens_last_array);
  if (!walk.Any(value, predicate.path)) return false;
  if (walk.position()) position_ = walk.position();
  return true;
}

bool Matcher::AllChildrenPass(const Predicate& predicate, Value value) {
  return std::ranges::all_of(predicate.children,
                             [&](const Predicate& child) { return Passes(child, value); });
}

bool Matcher::AnyChildPasses(const Predicate& predicate, Value value) {
  const std::optional<std::size_t> before = position_;
  for (const Predicate& child : predicate.children) {
    const bool passes = Passes(child, value);
    if (!passes || predicate.kind != PredicateKind::kOr) position_ = before;
    if (passes) return true;
  }
  return false;
}

bool Matcher::AnyElementPasses(const Predicate& predicate, Value array) {
  const std::optional<std::size_t> before = position_;
  std::size_t position = 0;
  for (const auto& [name, element] : array) {
    const bool is_candidate =
        predicate.kind == PredicateKind::kElementValue || element.is_object() || element.is_array();
    if (is_candidate && AllChildrenPass(predicate, element)) {
      position_ = position;
      return true;
    }
    ++position;
  }
  position_ = before;
  return false;
}

bool Matcher::PassesHere(const Predicate& predicate, Value value) {
  const Value operand = predicate.operand;
  switch (predicate.kind) {
    case PredicateKind::kAnd: return AllChildrenPass(predicate, value);
    case PredicateKind::kOr: return AnyChildPasses(predicate, value);
    case PredicateKind::kNor: return !AnyChildPasses(predicate, value);
    case PredicateKind::kExpression: return Check(IsTrue(*predicate.expression, value));
    case PredicateKind::kTest: return Check(predicate.test(value));
    case PredicateKind::kEqual:
      if (value.is_string() && operand.is_string()) return value.bytes() == operand.bytes();
      return std::is_eq(CompareInFilter(value, operand));
    case PredicateKind::kLess: return std::is_lt(CompareInFilter(value, operand));
    case PredicateKind::kLessOrEqual: return std::is_lteq(CompareInFilter(value, operand));
    case PredicateKind::kGreater: return std::is_gt(CompareInFilter(value, operand));
    case PredicateKind::kGreaterOrEqual: return std::is_gteq(CompareInFilter(value, operand));
    case PredicateKind::kIn:
      return std::ranges::binary_search(predicate.set, OrNull(value), Less) ||
             AnyChildPasses(predicate, value);
    case PredicateKind::kElementObject:
    case PredicateKind::kElementValue: break;
  }
  return value.is_array() && AnyElementPasses(predicate, value);
}

Result<bool> PassesAs(const Predicate& predicate, std::string_view name, Value value) {
  std::string document;
  return Matcher().Run(predicate, Builder(document).Add(name, value).Finish());
}

void CollectEqualities(const Predicate& predicate, std::vector<Field>& out) {
  if (predicate.kind == PredicateKind::kEqual) out.push_back({predicate.dotted, predicate.operand});
  if (predicate.kind != PredicateKind::kAnd) return;
  for (const Predicate& child : predicate.children) CollectEqualities(child, out);
}

Result<Filter> Filter::Parse(Value query, const Variables& variables) {
  Filter filter;
  if (query.exists() && !query.is_object()) return Needs(14, "A filter", "an object", query);
  if (query.empty()) return filter;
  const auto tree = std::make_shared<Tree>(std::string(query.bytes()));
  ASSIGN_OR_RETURN(tree->root, ParsePredicate(Value::Object(tree->query), variables, true));
  filter.tree_ = tree;
  return filter;
}

Result<bool> Filter::Matches(Value document) const {
  return passes_all() ? true : Matcher().Run(tree_->root, document);
}

Result<std::optional<std::size_t>> Filter::MatchedPosition(Value document) const {
  if (passes_all()) return std::nullopt;
  Matcher matcher;
  ASSIGN_OR_RETURN(const bool passes, matcher.Run(tree_->root, document));
  return passes ? matcher.position() : std::nullopt;
}

Value Filter::query() const {
  return passes_all() ? Value::EmptyObject() : Value::Object(tree_->query);
}

std::vector<Condition> Filter::Conditions() const {
  std::vector<Condition> conditions;
  if (!passes_all()) CollectConditions(tree_->root, conditions);
  return conditions;
}

Value SoleId(Value query) {
  auto field = query.begin();
  const auto [name, id] = *field;
  const bool is_plain =
      CanBound(id) && !id.is(Type::kRegex) && !(id.is_object() && FirstName(id).starts_with('$'));
  return query.is_object() && name == "_id" && is_plain && ++field == query.end() ? id : Value();
}

}  // namespace parallax::lang::mongo

#include "lang/dataflow/steps.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "plan/json_path.h"

namespace parallax::lang::dataflow {
namespace {

constexpr std::string_view kMappingOptions = "skipDuplicateMapInputs skipDuplicateMapOutputs";

constexpr auto kOperations = std::to_array<Operation>({
    {"aggregate", 1, false, "", BindAggregate},
    {"alterRow", 1, true, "", BindAlterRow},
    {"cast", 1, true, "errors", BindCast},
    {"derive", 1, true, "", BindDerive},
    {"exists", 2, false, "negate broadcast", BindExists},
    {"filter", 1, true, "", BindFilter},
    {"foldDown", 1, true, kMappingOptions, BindFlatten},
    {"join", 2, false, "joinType matchType ignoreSpaces broadcast", BindJoin},
    {"keyGenerate", 1, false, "startAt stepValue", BindKeyGenerate},
    {"lookup", 2, false, "multiple pickup broadcast", BindLookup},
    {"parse", 1, true, "format documentForm", BindParse},
    {"pivot", 1, false, "columnNaming lateral", BindPivot},
    {"rank", 1, false, "caseInsensitive dense", BindRank},
    {"select", 1, true, kMappingOptions, BindSelect},
    {"sink", 1, true, "*", BindSink},
    {"sort", 1, true, "caseInsensitive partitionLevel", BindSort},
    {"source", 0, true, "*", BindSource},
    {"split", 1, true, "disjoint", BindSplit},
    {"stringify", 1, true, "format", BindParse},
    {"union", kSeveralInputs, true, "byName", BindUnion},
    {"unpivot", 1, true, "lateral ignoreNullPivots pivotValues", BindUnpivot},
    {"window", 1, false, "startRowOffset endRowOffset", BindWindow},
});

}  // namespace

const Operation* FindOperation(std::string_view name) {
  const auto* found = std::ranges::find(kOperations, name, &Operation::name);
  return found == kOperations.end() ? nullptr : found;
}

std::vector<const Node*> StepCall::Rest(std::initializer_list<std::string_view> clauses) const {
  std::vector<const Node*> rest;
  for (const Node& each : node.children) {
    // Only an order comes in several clauses of one name.
    const bool is_first = &each == node.FindClause(each.text);
    const bool is_clause = each.is(Node::Form::kCall) &&
                           std::ranges::contains(clauses, each.text) &&
                           (is_first || each.text == "asc" || each.text == "desc");
    if (!is_clause && !each.is(Node::Form::kOption) && !each.is_call("partitionBy"))
      rest.push_back(&each);
  }
  return rest;
}

Status StepCall::CheckOnly(std::initializer_list<std::string_view> clauses) const {
  const std::vector<const Node*> rest = Rest(clauses);
  if (rest.empty()) return {};
  if (!rest[0]->is(Node::Form::kCall))
    return InvalidAt(*rest[0], "{} takes no such argument", step.operation);
  return syntax::At(rest[0]->position,
                    Unsupported(Formatted("this {}(...) of {}", rest[0]->text, step.operation)));
}

Result<const Node*> StepCall::NeedClause(std::string_view name) const {
  const Node* clause = node.FindClause(name);
  if (clause != nullptr && !clause->children.empty()) return clause;
  return Invalid("{} needs {}(...)", step.operation, name);
}

Result<std::span<const Node>> StepCall::Declarations(std::string_view clause) const {
  const Node* found = node.FindClause(clause);
  if (found == nullptr) return {};
  for (const Node& each : found->children) {
    if (!each.is(Node::Form::kDeclaration)) return InvalidAt(each, "expected name as type");
  }
  return found->children;
}

template <typename T>
Result<T> StepCall::Option(std::string_view name, T fallback) const {
  const Node* given = node.FindOption(name);
  if (given == nullptr) return fallback;
  constexpr Kind kKind = std::is_same_v<T, bool>          ? Kind::kBoolean
                         : std::is_same_v<T, std::string> ? Kind::kString
                                                          : Kind::kLong;
  Stream none;
  ASSIGN_OR_RETURN(const Value value, Binder(planner, none).BindConstant(*given, kKind));
  return std::get<T>(value.expression->literal);
}
template Result<bool> StepCall::Option(std::string_view, bool) const;
template Result<std::int64_t> StepCall::Option(std::string_view, std::int64_t) const;
template Result<std::string> StepCall::Option(std::string_view, std::string) const;

Result<std::size_t> StepCall::Choice(std::string_view name,
                                     std::initializer_list<std::string_view> choices) const {
  ASSIGN_OR_RETURN(const std::string value, Option(name, std::string(*choices.begin())));
  const auto* found = std::ranges::find(choices, value);
  if (found != choices.end()) return found - choices.begin();
  return syntax::At(node.FindOption(name)->position,
                    Unsupported(Formatted("{}: '{}'", name, Abbreviate(value))));
}

Result<std::vector<std::string>> StepCall::Strings(std::string_view name) const {
  std::vector<std::string> strings;
  const Node* given = node.FindOption(name);
  if (given == nullptr) return strings;
  Stream none;
  ASSIGN_OR_RETURN(const Value value, Binder(planner, none).BindConstant(*given));
  if (!value.type.is(Kind::kArray) || value.expression->is_null()) {
    return InvalidAt(*given, "{} must be an array of strings", name);
  }
  const auto& json = std::get<std::string>(value.expression->literal);
  for (const auto& [key, item] : plan::ListJson({plan::JsonKind::kArray, json})) {
    strings.push_back(item.Text());
  }
  return strings;
}

Result<ExpressionPtr> StepCall::Condition(Stream& over,
                                          std::initializer_list<std::string_view> clauses) const {
  const std::vector<const Node*> rest = Rest(clauses);
  if (rest.size() != 1) return Invalid("{} takes one condition", step.operation);
  if (rest[0]->is(Node::Form::kAssignment)) return InvalidAt(*rest[0], "compare with ==, not =");
  ASSIGN_OR_RETURN(const Value condition, Binder(planner, over).BindAs(*rest[0], Kind::kBoolean));
  return condition.expression;
}

Result<std::vector<plan::SortKey>> StepCall::Order(Stream& over) const {
  ASSIGN_OR_RETURN(const bool ignores_case, Option<bool>("caseInsensitive"));
  Binder binder(planner, over);
  std::vector<plan::SortKey> keys;
  Fields values;
  for (const Node& each : node.children) {
    if (!each.is_call("asc") && !each.is_call("desc")) continue;
    if (each.children.empty() || each.children.size() > 2) {
      return InvalidAt(each, "{}() takes a value, and whether nulls come first", each.text);
    }
    plan::SortKey& key = keys.emplace_back(nullptr, each.text == "desc", each.text == "asc");
    ASSIGN_OR_RETURN(Value value, binder.BindAs(each.children[0], Kind::kNull));
    RETURN_IF_ERROR(Place(each.children[0].position, CheckOrdered(value.type)));
    if (ignores_case && value.type.is(Kind::kString))
      value = Make(value.type, Function::kLower, {value.expression});
    values.push_back({"", std::move(value)});
    if (each.children.size() == 1) continue;
    ASSIGN_OR_RETURN(const Value flag, binder.BindConstant(each.children[1], Kind::kBoolean));
    key.nulls_first = std::get<bool>(flag.expression->literal);
  }
  planner.DefineAll(over, values);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i].value = values[i].value.expression;
  return keys;
}

Bound ConvertAsDeclared(const Value& value, const Node& declaration) {
  Expressions format;
  for (const Node& each : declaration.children)
    format.push_back(plan::Literal(plan::kText, each.literal));
  return Place(declaration.position, Cast(value, declaration.type, format));
}

}  // namespace parallax::lang::dataflow

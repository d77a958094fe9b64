#include <algorithm>
#include <map>
#include <set>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "lang/kql/binder.h"
#include "lang/kql/errors.h"
#include "lang/kql/functions/operators.h"

namespace parallax::lang::kql {
namespace {

using plan::ExpressionPtr;
using plan::Function;
using plan::JoinKind;
using Kind = ast::Node::Kind;

// Takes `$left.` or `$right.` off the front of a path, and says which it was. Null if neither.
ast::NodePtr StripSide(const ast::Node& path, std::string& side) {
  if (!path.is(Kind::kAccess)) return nullptr;
  const ast::Node& base = *path.operands[0];
  if (base.is(Kind::kName)) {
    const ExpressionPtr& key = path.operands[1]->literal;
    if (key == nullptr || !ConstantString(key)) return nullptr;
    side = base.text;
    return ast::Make({Kind::kName, path.position, *ConstantString(key)});
  }
  ast::Node stripped = path;
  stripped.operands[0] = StripSide(base, side);
  return stripped.operands[0] ? ast::Make(std::move(stripped)) : nullptr;
}

// Keeps the rows that have a match among the other table's, or those that have none.
Table KeepMatching(Planner& planner, Table kept, const plan::Expressions& keys, Table other,
                   const plan::Expressions& other_keys, bool is_anti) {
  Grouping distinct;
  plan::Expressions found;
  for (const ExpressionPtr& key : other_keys) found.push_back(planner.AddKey(distinct, key));
  const ExpressionPtr count =
      planner.AddMeasure(distinct, plan::kInt64, plan::AggregateFunction::kCountRows, {});
  other.is_numbered = false;
  kept.plan = Planner::Join(is_anti ? JoinKind::kLeft : JoinKind::kInner, kept,
                            planner.Group(other, std::move(distinct), {}), keys, found)
                  .plan;
  if (is_anti) Planner::Where(kept, plan::Test(Function::kIsNull, {count}));
  kept.subtables.may_be_empty = true;
  return kept;
}

// A column of a union, and the name that it has in the branches.
struct UnitedColumn {
  std::string source;
  Column column;
};

// One name with several types becomes a column for each, such as x_long and x_string.
std::vector<UnitedColumn> UniteColumns(std::span<const Table> branches, bool only_common) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<std::pair<Type, std::size_t>>> types;  // With their counts.
  for (const Table& branch : branches) {
    for (const Value& column : branch.columns) {
      auto& seen = types[column.name];
      if (seen.empty()) order.push_back(column.name);
      auto found =
          std::ranges::find(seen, column.type(), [](const auto& each) { return each.first; });
      if (found == seen.end()) found = seen.insert(found, {column.type(), 0});
      ++found->second;
    }
  }
  Names names;
  for (const auto& [name, seen] : types) {
    if (seen.size() == 1) names.Take(name);
  }
  std::vector<UnitedColumn> columns;
  for (const std::string& name : order) {
    const auto& seen = types[name];
    for (const auto& [type, count] : seen) {
      if (only_common && count < branches.size()) continue;
      const std::string typed = Formatted("{}_{}", name, TypeName(type));
      columns.push_back({name, {seen.size() == 1 ? name : names.Take(typed), PlanType(type)}});
    }
  }
  return columns;
}

// `source` names a first column for the name of each row's table, unless it is empty.
Result<Table> Unite(Planner& planner, std::vector<Table> branches, bool only_common,
                    const std::string& source, std::string_view unnamed) {
  if (branches.empty()) return Fail(ErrorCode::kNotFound, "none of the tables exists");
  const std::vector<UnitedColumn> united = UniteColumns(branches, only_common);
  if (united.size() * branches.size() > limits::kQueryTerms) {
    return Fail(ErrorCode::kTooLarge, "the union has more than {} columns in all its tables",
                limits::kQueryTerms);
  }
  std::vector<Column> columns;
  if (!source.empty()) columns.push_back({source, PlanType(Type::kString)});
  for (const UnitedColumn& each : united) {
    if (each.column.name == source) {
      return Invalid("there are two columns named '{}'", Abbreviate(source));
    }
    columns.push_back(each.column);
  }
  if (columns.empty()) return Invalid("the tables have no column in common");
  for (std::size_t i = 0; i < branches.size(); ++i) {
    Table& branch = branches[i];
    Values values;
    if (!source.empty()) {
      const std::string name = branch.name.empty() ? Formatted("{}{}", unnamed, i) : branch.name;
      values.push_back({plan::Text(name), source});
    }
    for (const UnitedColumn& each : united) {
      const Type type = routines::TypeOf(each.column.type);
      const Value* own = branch.Find(each.source);
      values.push_back(own != nullptr && own->type() == type ? *own : Value{Absent(type)});
    }
    branch.columns = std::move(values);
  }
  return branches.size() == 1 ? std::move(branches[0]) : planner.Union(branches, columns);
}

// What a term of `search` asks, given where its wildcards are.
std::pair<std::string, std::string> MatchOfTerm(std::string_view term, bool minds_case) {
  const bool is_open_before = term.starts_with('*');
  const bool is_open_after = term.ends_with('*');
  term.remove_prefix(std::min(term.find_first_not_of('*'), term.size()));
  term = term.substr(0, term.find_last_not_of('*') + 1);
  if (!term.contains('*')) {
    const std::string_view before = is_open_after ? "contains" : "hassuffix";
    const std::string_view whole = is_open_after ? "hasprefix" : "has";
    return {Formatted("{}{}", is_open_before ? before : whole, minds_case ? "_cs" : ""),
            std::string(term)};
  }
  std::string regex = Formatted("{}{}", minds_case ? "" : "(?i)", is_open_before ? "" : "\\b");
  std::string_view separator;
  for (const std::string_view part : Split(term, '*')) {
    regex.append(std::exchange(separator, ".*")).append(QuoteForRegex(part));
  }
  return {"matches regex", regex + (is_open_after ? "" : "\\b")};
}

// Writes out the shorthands of a predicate of `search`.
ast::NodePtr ExpandSearch(const ast::NodePtr& node, bool minds_case) {
  const auto term = [&](const ast::NodePtr& column, const ast::NodePtr& text) {
    const auto written = text->literal ? ConstantString(text->literal) : std::nullopt;
    const auto [spelling, sought] = MatchOfTerm(written.value_or("x"), minds_case);
    const ast::NodePtr operand =
        written ? ast::Make({.position = text->position, .literal = plan::Text(sought)}) : text;
    return ast::Make({Kind::kOperator, text->position, spelling, {column, operand}});
  };
  if (node->is_star())
    return ast::Make({.position = node->position, .literal = plan::Boolean(true)});
  if (node->literal && TypeOf(node->literal) == Type::kString) {
    return term(ast::Make({Kind::kPattern, node->position, "*"}), node);
  }
  const bool is_operator = node->is(Kind::kOperator);
  if (is_operator && node->text == ":") return term(node->operands[0], node->operands[1]);
  ast::Node expanded = *node;
  if (node->is(Kind::kCall) ? node->text == "not" : node->text == "and" || node->text == "or") {
    for (ast::NodePtr& each : expanded.operands) each = ExpandSearch(each, minds_case);
  } else if (is_operator && minds_case && IsStringOperator(node->text + "_cs")) {
    expanded.text += "_cs";
  }
  return ast::Make(std::move(expanded));
}

}  // namespace

struct Binder::JoinKeys {
  Table* left = nullptr;
  Table* right = nullptr;
  plan::Expressions of_left;
  plan::Expressions of_right;
  std::set<std::string> right_names;
};

Status Binder::CountJoin() {
  if (++joins_ <= limits::kQueryJoins) return {};
  return Fail(ErrorCode::kTooLarge, "the query has more than {} joins", limits::kQueryJoins);
}

Status Binder::BindJoinKeys(const ast::NodePtr& condition, Scope* scope, JoinKeys& keys) {
  if (condition->is(Kind::kOperator) && condition->text == "and") {
    for (const ast::NodePtr& each : condition->operands) {
      RETURN_IF_ERROR(BindJoinKeys(each, scope, keys));
    }
    return {};
  }
  std::map<std::string, ast::NodePtr> sides;
  if (condition->is(Kind::kName)) sides = {{"$left", condition}, {"$right", condition}};
  if (condition->is(Kind::kOperator) && condition->text == "==") {
    for (const ast::NodePtr& each : condition->operands) {
      std::string side;
      ast::NodePtr path = StripSide(*each, side);
      sides[side] = std::move(path);
    }
  }
  if (sides["$left"] == nullptr || sides["$right"] == nullptr) {
    return Invalid("a join takes columns that both sides have, and $left.a == $right.b");
  }
  plan::Expressions pair;
  for (const auto& [side, rows] :
       {std::pair("$left", keys.left), std::pair("$right", keys.right)}) {
    ASSIGN_OR_RETURN(const Value value, BindValue(*sides[side], {scope, rows}));
    // A stored property of several types, or of none yet, may still match a typed key.
    const Result<ExpressionPtr> key = KeyOf(value, "join on");
    ASSIGN_OR_RETURN(pair.emplace_back(), key || !value.origin ? key : value.value);
  }
  const bool has_dynamic = std::ranges::contains(pair, Type::kDynamic, TypeOf);
  ASSIGN_OR_RETURN(const Type type, has_dynamic ? Type::kDynamic : CommonType(pair));
  keys.of_left.push_back(OrEmpty(Convert(pair[0], type)));
  keys.of_right.push_back(OrEmpty(Convert(pair[1], type)));
  if (sides["$right"]->is(Kind::kName)) keys.right_names.insert(sides["$right"]->text);
  return {};
}

// join and lookup.
Status Binder::Join(const Operation& operation, Scope* scope, Table& table) {
  const bool is_lookup = operation.name == "lookup";
  ASSIGN_OR_RETURN(const std::string_view kind,
                   is_lookup
                       ? ChooseOption(operation, "kind", {"leftouter", "inner"})
                       : ChooseOption(operation, "kind",
                                      {"innerunique", "inner", "leftouter", "rightouter",
                                       "fullouter", "leftsemi", "rightsemi", "leftanti", "anti",
                                       "leftantisemi", "rightanti", "rightantisemi"}));
  if (table.subtables.key && (kind.starts_with("right") || kind == "fullouter")) {
    return NotSupported(Formatted("a {} join inside mv-apply or partition", kind));
  }
  RETURN_IF_ERROR(CountJoin());
  ASSIGN_OR_RETURN(Table right, BindTable(*operation.subject, scope));
  JoinKeys keys{&table, &right};
  for (const ast::Item& item : operation.keys) {
    if (!item.names.empty()) return Invalid("a join compares with ==, and not with =");
    RETURN_IF_ERROR(BindJoinKeys(item.value, scope, keys));
  }
  if (const bool is_anti = kind.contains("anti"); is_anti || kind.contains("semi")) {
    table = kind.starts_with("right")
                ? KeepMatching(planner_, right, keys.of_right, table, keys.of_left, is_anti)
                : KeepMatching(planner_, table, keys.of_left, right, keys.of_right, is_anti);
    return {};
  }
  if (kind == "innerunique") planner_.TakeOfEach(table, keys.of_left, table.order, 1);
  if (is_lookup) {
    std::erase_if(right.columns,
                  [&](const Value& column) { return keys.right_names.contains(column.name); });
    right.is_serialized = true;  // So the left keeps its order.
  }
  Values both = table.columns;
  both.append_range(right.columns);
  const Names on_left(table.columns);
  Names names(both);
  for (Value& column : right.columns) {
    if (on_left.Has(column.name)) column.name = names.Take(column.name);
  }
  const std::map<std::string_view, JoinKind> outer{{"leftouter", JoinKind::kLeft},
                                                   {"rightouter", JoinKind::kRight},
                                                   {"fullouter", JoinKind::kFull}};
  table = Planner::Join(outer.contains(kind) ? outer.at(kind) : JoinKind::kInner, table, right,
                        keys.of_left, keys.of_right);
  return {};
}

// A pattern reaches the database's tables, and the views that `let` has made.
Status Binder::BindBranches(const Node& node, Scope* scope, std::vector<Table>& branches) {
  if (!node.is(Kind::kPattern)) {
    ASSIGN_OR_RETURN(Table table, BindTable(node, scope));
    branches.push_back(std::move(table));
    return {};
  }
  ASSIGN_OR_RETURN(const std::string database, DatabaseOf(node, scope));
  Result<std::vector<std::string>> stored = environment_.ListTables(database);
  if (!stored) return std::unexpected(std::move(stored).error());
  std::set<std::string> names(stored->begin(), stored->end());
  for (const Scope* each = scope; each != nullptr && !node.database; each = each->outer) {
    const Node* definition = each->definition;
    if (definition != nullptr && definition->function && definition->function->is_view) {
      names.insert(each->name);
    }
  }
  for (const std::string& name : names) {
    if (!MatchesPattern(name, node.text)) continue;
    const Node match{
        .kind = Kind::kName, .position = node.position, .text = name, .database = node.database};
    RETURN_IF_ERROR(BindBranches(match, scope, branches));
  }
  return {};
}

Status Binder::Union(const Operation& operation, Scope* scope, Table& table) {
  ASSIGN_OR_RETURN(const std::string_view kind,
                   ChooseOption(operation, "kind", {"outer", "inner"}));
  ASSIGN_OR_RETURN(const std::string_view fuzzy,
                   ChooseOption(operation, "isfuzzy", {"false", "true", "False", "True"}));
  std::vector<Table> branches;
  if (table.plan.relation != nullptr) branches.push_back(std::move(table));
  for (const ast::NodePtr& each : operation.operands) {
    const Status bound = BindBranches(*each, scope, branches);
    if (!bound && (bound.error().code != ErrorCode::kNotFound || AsciiLower(fuzzy) == "false")) {
      return bound;
    }
    is_located_ = false;
  }
  const auto source = operation.options.find("withsource");
  ASSIGN_OR_RETURN(table,
                   Unite(planner_, std::move(branches), kind == "inner",
                         source == operation.options.end() ? "" : source->second, "union_arg"));
  return {};
}

Status Binder::Search(const Operation& operation, Scope* scope, Table& table) {
  ASSIGN_OR_RETURN(
      const std::string_view kind,
      ChooseOption(operation, "kind", {"default", "case_insensitive", "case_sensitive"}));
  std::vector<Table> branches;
  if (table.plan.relation != nullptr) {
    if (!operation.operands.empty()) return Invalid("search takes an input or `in`, but not both");
    branches.push_back(std::move(table));
  } else if (operation.operands.empty()) {
    RETURN_IF_ERROR(BindBranches({Kind::kPattern, operation.position, "*"}, scope, branches));
  }
  for (const ast::NodePtr& each : operation.operands) {
    RETURN_IF_ERROR(BindBranches(*each, scope, branches));
  }
  const bool has_source = branches.size() == 1 && branches[0].Find("$table") != nullptr;
  ASSIGN_OR_RETURN(
      table, Unite(planner_, std::move(branches), false, has_source ? "" : "$table", "search_arg"));
  const Values source = {*table.Find("$table")};
  std::erase_if(table.columns, [](const Value& column) { return column.name == "$table"; });
  const Operation filter{.subject = ExpandSearch(operation.subject, kind == "case_sensitive")};
  RETURN_IF_ERROR(Where(filter, scope, table));
  table.columns.insert_range(table.columns.begin(), source);
  return {};
}

}  // namespace parallax::lang::kql

#include <algorithm>
#include <array>
#include <map>

#include "base/format.h"
#include "base/text.h"
#include "lang/kql/binder.h"
#include "lang/kql/errors.h"
#include "lang/kql/functions/functions.h"
#include "lang/kql/functions/operators.h"

namespace parallax::lang::kql {
namespace {

using plan::ExpressionPtr;
using plan::Function;

// What a value of the type looks like, for where nothing else says how far it goes.
std::string_view ShapeOf(Type type) {
  switch (type) {
    case Type::kBool: return R"(\s*(?i:true|false|[-+]?\d+))";
    case Type::kInt:
    case Type::kLong: return R"(\s*[-+]?\d+)";
    case Type::kDecimal:
    case Type::kReal: return R"(\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)";
    case Type::kDateTime:
      return R"(\s*\d{1,4}[-/]\d\d?[-/]\d{1,4})"
             R"((?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d| ?[AP]M)?)?)";
    case Type::kTimeSpan: return R"(\s*-?(?:\d+\.)?\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)";
    case Type::kGuid: return R"(\s*[[:xdigit:]]{8}(?:-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12})";
    default: return "";
  }
}

// The same regular expression with groups that capture nothing, so that columns can be counted.
// As in Kusto, a ')' that closes no group stands for itself.
std::string WithoutCaptures(std::string_view regex) {
  std::string plain;
  std::size_t open = 0;
  std::size_t class_start = std::string_view::npos;  // Where a ']' would not yet end the class.
  for (std::size_t i = 0; i < regex.size(); ++i) {
    const std::string_view rest = regex.substr(i);
    std::size_t length = 1;
    if (rest[0] == '\\') {
      length = 2;
    } else if (class_start != std::string_view::npos) {
      if (rest.starts_with("[:") && rest.contains(":]")) length = rest.find(":]") + 2;
      if (rest[0] == ']' && i != class_start) class_start = std::string_view::npos;
    } else if (rest[0] == '[') {
      class_start = i + (rest.starts_with("[^") ? 2 : 1);
    } else if (rest[0] == ')') {
      open == 0 ? void(plain += '\\') : void(--open);
    } else if (rest[0] == '(') {
      ++open;
      const bool is_named = rest.starts_with("(?P<") && rest.contains('>');
      if (is_named || !rest.starts_with("(?")) {
        plain += "(?:";
        i += is_named ? rest.find('>') : 0;
        continue;
      }
    }
    plain += rest.substr(0, length);
    i += length - 1;
  }
  return plain;
}

// A regular expression with one group for each column.
Result<std::string> RegexOf(const ast::Operation& operation, std::string_view kind) {
  const bool is_regex = kind == "regex";
  const auto flags = operation.options.find("flags");
  std::string regex = is_regex ? "" : "(?s)^";
  if (flags != operation.options.end()) {
    if (!is_regex || flags->second.find_first_not_of("imsU") != std::string::npos) {
      return NotSupported(Formatted("flags={} with kind={}", Abbreviate(flags->second), kind));
    }
    regex = Formatted("(?{})", flags->second);
  }
  const std::vector<ast::Item>& items = operation.items;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (const ast::NodePtr& part = items[i].value) {
      const std::string text = part->literal ? ConstantString(part->literal).value_or("") : "";
      regex += part->is_star() ? ".*?"
               : is_regex      ? Formatted("(?:{})", WithoutCaptures(text))
                               : QuoteForRegex(text);
      continue;
    }
    const bool is_last = i + 1 == items.size();
    if (!is_last && items[i + 1].value == nullptr) {
      return Invalid("a string must stand between two columns of the pattern");
    }
    const bool precedes_star = !is_last && items[i + 1].value->is_star();
    const std::string_view shape = ShapeOf(items[i].type.value_or(Type::kString));
    if (precedes_star && shape.empty() && i + 2 < items.size()) {
      return Invalid("'*' cannot follow the string column '{}'", Abbreviate(items[i].names[0]));
    }
    if (!shape.empty() && (is_regex || precedes_star)) {
      regex += Formatted("({}){}", shape, kind == "relaxed" && i + 2 == items.size() ? "?" : "");
    } else {
      regex += is_regex || precedes_star ? "(.*)" : "(.*?)";
    }
  }
  return is_regex ? regex : regex + "$";
}

// Unlike Convert, this reads JSON.
Result<ExpressionPtr> FromText(const ExpressionPtr& text, Type type) {
  return type == Type::kDynamic ? CallFunction("todynamic", {text}) : Convert(text, type);
}

}  // namespace

std::string QuoteForRegex(std::string_view text) {
  std::string quoted;
  for (const char c : text) {
    if (std::string_view(R"(\.+*?()|[]{}^$)").contains(c)) quoted += '\\';
    quoted += c;
  }
  return quoted;
}

// parse and parse-where. Unless the kind is relaxed, one value that does not convert blanks all.
Status Binder::Parse(const Operation& operation, Scope* scope, Table& table) {
  const bool filters = operation.name == "parse-where";
  ASSIGN_OR_RETURN(const std::string_view kind,
                   filters ? ChooseOption(operation, "kind", {"simple", "regex"})
                           : ChooseOption(operation, "kind", {"simple", "regex", "relaxed"}));
  ASSIGN_OR_RETURN(const ExpressionPtr regex, RegexOf(operation, kind).transform(plan::Text));
  ASSIGN_OR_RETURN(const Value subject, BindValue(*operation.subject, {scope, &table}));
  const ExpressionPtr text = planner_.Define(table, Convert(subject.value, Type::kString));
  ASSIGN_OR_RETURN(const ExpressionPtr matches, BindOperator("matches regex", {text, regex}));
  if (filters) Planner::Where(table, matches);
  Values columns;
  for (const ast::Item& item : operation.items) {
    if (item.names.empty()) continue;
    ASSIGN_OR_RETURN(
        ExpressionPtr value,
        CallFunction("extract", {regex, plan::Integer(std::ssize(columns) + 1), text}));
    ASSIGN_OR_RETURN(value, FromText(OrEmpty(value), item.type.value_or(Type::kString)));
    RETURN_IF_ERROR(Spend(*value));
    columns.push_back({std::move(value), item.names[0]});
  }
  planner_.DefineAll(table, columns);
  plan::Expressions tests;
  for (const Value& column : columns) {
    if (!ShapeOf(column.type()).empty()) tests.push_back(plan::IsNotNull(column.value));
  }
  if (!tests.empty() && kind != "relaxed") {
    const ExpressionPtr converts = planner_.Define(table, plan::Test(Function::kAnd, tests));
    if (filters) Planner::Where(table, converts);
    for (Value& column : columns) column.value = OrEmpty(plan::When(converts, column.value));
  }
  for (Value& column : columns) table.Put(std::move(column));
  return {};
}

Status Binder::ParseKeyValues(const Operation& operation, Scope* scope, Table& table) {
  constexpr auto kSingle =
      std::to_array<std::string_view>({"pair_delimiter", "kv_delimiter", "regex", "greedy"});
  std::map<std::string, plan::Expressions> given;
  for (const ast::Item& item : operation.keys) {
    const std::string& name = item.names[0];
    if (name != "quote" && name != "escape" && !std::ranges::contains(kSingle, name)) {
      return Invalid("parse-kv has no property '{}'", Abbreviate(name));
    }
    ASSIGN_OR_RETURN(const ExpressionPtr value, BindConstant(*item.value, scope));
    if (const Type type = name == "greedy" ? Type::kBool : Type::kString; TypeOf(value) != type) {
      return Invalid("{} must be a {}", name, TypeName(type));
    }
    given[name].push_back(value);
  }
  for (const Column& column : operation.schema) given["keys"].push_back(plan::Text(column.name));
  plan::Expressions pairs;
  for (const auto& [name, values] : given) {
    pairs.push_back(plan::Text(name));
    ASSIGN_OR_RETURN(pairs.emplace_back(), std::ranges::contains(kSingle, name)
                                               ? values.back()
                                               : CallFunction("pack_array", values));
  }
  ASSIGN_OR_RETURN(const ExpressionPtr options, CallFunction("bag_pack", pairs));
  ASSIGN_OR_RETURN(const Value subject, BindValue(*operation.subject, {scope, &table}));
  ASSIGN_OR_RETURN(ExpressionPtr bag,
                   CallFunction("$parse_kv", {Convert(subject.value, Type::kString), options}));
  bag = planner_.Define(table, bag);
  for (const Column& column : operation.schema) {
    ASSIGN_OR_RETURN(const Term found, BindAccess({bag}, plan::Text(column.name)));
    ASSIGN_OR_RETURN(ExpressionPtr value,
                     FromText(Convert(found.value, Type::kString), routines::TypeOf(column.type)));
    table.Put({std::move(value), column.name});
  }
  return {};
}

}  // namespace parallax::lang::kql

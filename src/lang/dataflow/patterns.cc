// Lists of named values, and the column patterns that stand for many of them.

#include <algorithm>
#include <set>

#include "base/text.h"
#include "lang/dataflow/binder.h"

namespace parallax::lang::dataflow {
namespace {

// What a pattern's condition and its names can say of a column.
Fields FactsOf(const Field& column, std::size_t position) {
  const Value name = StringConstant(column.name);
  return {{"$$", name},
          {"$0", name},
          {"name", name},
          {"type", StringConstant(KindName(column.value.type.kind))},
          {"stream", StringConstant(column.streams.empty() ? "" : column.streams.back())},
          {"origin", StringConstant(column.origin)},
          {"position", Constant({Kind::kInteger}, static_cast<std::int64_t>(position))}};
}

bool IsPatternTest(const Node& node) {
  return node.is_call("match") || node.is_call("patternMatch");
}

}  // namespace

Result<Fields> Binder::BindFieldsOf(const Node& clause, Mapping mapping) {
  std::vector<const Node*> nodes;
  nodes.reserve(clause.children.size());
  for (const Node& child : clause.children) nodes.push_back(&child);
  return BindFields(nodes, mapping);
}

Result<Fields> Binder::BindFields(std::span<const Node* const> nodes, Mapping mapping) {
  const std::size_t outer = variables_.size();
  for (const Node* node : nodes) {
    if (!node->is(Node::Form::kLocal)) continue;
    ASSIGN_OR_RETURN(Value value, Bind(node->children[0]));
    variables_.push_back({":" + node->text, std::move(value)});
  }
  Fields fields;
  std::set<std::string> inputs;
  std::set<std::string> names;
  for (const Node* node : nodes) {
    std::vector<Mapped> all;
    if (node->is_call("each")) {
      ASSIGN_OR_RETURN(all, Place(node->position, BindPattern(*node)));
    } else if (!node->is(Node::Form::kLocal)) {
      ASSIGN_OR_RETURN(all.emplace_back(), BindField(*node));
    }
    for (auto& [field, input] : all) {
      RETURN_IF_ERROR(planner_.CountTerms(field.value.expression->terms));
      if (mapping.skips_repeated_inputs && !input.empty() && !inputs.insert(input).second) continue;
      const bool is_new = names.insert(field.name).second;
      if (!is_new && mapping.skips_repeated_outputs) continue;
      if (!is_new && !mapping.keeps_repeats) {
        return InvalidAt(*node, "there are two columns named '{}'", field.name);
      }
      fields.push_back(std::move(field));
    }
  }
  variables_.resize(outer);
  return fields;
}

Result<Binder::Mapped> Binder::BindField(const Node& node) {
  using enum Node::Form;
  const Node& name = node.is(kAssignment) ? node.children[0] : node;
  const Node& given = node.is(kAssignment) ? node.children[1] : node;
  Mapped mapped{{name.text}};
  if (node.is(kAssignment) && name.is(kMember)) {
    return syntax::At(node.position, Unsupported("setting a member, rather than all of a column,"));
  }
  if (node.is(kAssignment) && !name.is(kName)) {
    ASSIGN_OR_RETURN(const Value text, BindConstant(name, Kind::kString));
    mapped.field.name = std::get<std::string>(text.expression->literal);
  } else if (!name.is(kName) && !name.is(kMember)) {
    return InvalidAt(node, "expected a column, or name = value");
  }
  ASSIGN_OR_RETURN(mapped.field.value, Bind(given));
  const Field* column =
      given.is(kName) ? FindColumn(given.text, given.stream).value_or(nullptr) : nullptr;
  if (column != nullptr) {
    mapped.input = column->origin + "@" + column->name;
    mapped.field.streams = column->streams;
  }
  return mapped;
}

Result<Fields> Binder::MembersOf(const Node& node) {
  ASSIGN_OR_RETURN(const Value value, Bind(node));
  const Type* type = &value.type;
  while (type->is(Kind::kArray)) type = &type->element();
  if (!type->is(Kind::kStruct) && !type->is(Kind::kNull)) {
    return InvalidAt(node, "expected a structure, but this is {}",
                     Abbreviate(TypeName(value.type)));
  }
  Fields members;
  for (const Column& each : type->members)
    members.push_back({each.name, *FindMember(value, each.name)});
  return members;
}

Result<Fields> Binder::Match(const Node& condition, const Fields& candidates) {
  if (!IsPatternTest(condition) || condition.children.size() != 1) {
    return InvalidAt(condition, "expected match(condition) or patternMatch(expression)");
  }
  Values tests;
  for (const Field& column : candidates) {
    ASSIGN_OR_RETURN(Value test,
                     BindWith(condition.children[0], FactsOf(column, tests.size() + 1)));
    const bool is_regex = condition.is_call("patternMatch");
    ASSIGN_OR_RETURN(test, Coerce(test, is_regex ? Kind::kString : Kind::kBoolean));
    if (is_regex) {
      test = CallRoutine({Kind::kBoolean}, "$flow_matches",
                         {plan::Text(column.name), test.expression});
    }
    tests.push_back(std::move(test));
  }
  RETURN_IF_ERROR(Place(condition.position, planner_.Evaluate(tests)));
  Fields matched;
  for (std::size_t i = 0; i < tests.size(); ++i) {
    if (tests[i].expression->literal == plan::OwnedValue(true)) matched.push_back(candidates[i]);
  }
  return matched;
}

// each([structure,] match(condition) [, name = value...])
Result<std::vector<Binder::Mapped>> Binder::BindPattern(const Node& each) {
  std::span rules(each.children);
  const bool is_nested = !rules.empty() && !IsPatternTest(rules[0]);
  ASSIGN_OR_RETURN(const Fields candidates, is_nested ? MembersOf(rules[0]) : stream_.columns);
  rules = rules.subspan(is_nested ? 1 : 0);
  if (rules.empty()) return Invalid("each() takes a condition, as in each(match(true()))");
  Fields columns = candidates;
  do {
    ASSIGN_OR_RETURN(columns, Match(rules[0], columns));
    rules = rules.subspan(1);
  } while (!rules.empty() && IsPatternTest(rules[0]));
  std::vector<Mapped> all;
  Values names;
  for (const Field& column : columns) {
    const std::string input = is_nested ? "" : column.origin + "@" + column.name;
    if (rules.empty()) all.push_back({column, input});
    const auto position =
        std::ranges::find(candidates, column.name, &Field::name) - candidates.begin();
    for (const Node& rule : rules) {
      if (!rule.is(Node::Form::kAssignment)) return InvalidAt(rule, "expected name = value");
      ASSIGN_OR_RETURN(const Value name, BindWith(rule.children[0], FactsOf(column, position + 1)));
      ASSIGN_OR_RETURN(names.emplace_back(), Coerce(name, Kind::kString));
      ASSIGN_OR_RETURN(
          Value value,
          BindWith(rule.children[1], {{"$$", column.value}, {"$0", StringConstant(column.name)}}));
      all.push_back({{"", std::move(value), "", column.streams, column.is_drifted},
                     rule.children[1].text == "$$" ? input : ""});
    }
  }
  RETURN_IF_ERROR(planner_.Evaluate(names));
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].expression->is_null()) return Invalid("the name of a column cannot be null");
    all[i].field.name = std::get<std::string>(names[i].expression->literal);
  }
  return all;
}

}  // namespace parallax::lang::dataflow

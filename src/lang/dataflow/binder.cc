#include "lang/dataflow/binder.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "lang/dataflow/functions.h"

namespace parallax::lang::dataflow {
namespace {

// Keeps those that pass, unless none does.
template <typename Test>
void Prefer(std::vector<const Field*>& columns, Test test) {
  if (std::ranges::any_of(columns, test)) std::erase_if(columns, std::not_fn(test));
}

std::string ListNames(const Fields& columns) {
  constexpr std::size_t kMostListed = 12;
  std::string list;
  for (const Field& each : columns | std::views::take(kMostListed)) {
    list.append(list.empty() ? "" : ", ").append(Abbreviate(each.name));
  }
  return columns.empty() ? "none" : list + (columns.size() > kMostListed ? "..." : "");
}

}  // namespace

Bound Coerce(const Value& value, Kind kind) {
  const Type& from = value.type;
  const Type type{kind};
  const bool widens = (from.is_integer() && type.is_integer()) ||
                      (from.is_number() && type.is_floating()) ||
                      (from.is_time() && type.is_time());
  if (from.is(kind) || from.is(Kind::kNull) || from.is(Kind::kAny) || widens) {
    return Convert(value, type);
  }
  return Invalid("expected a value of the type {}, but this is {}",
                 type.is_integer() ? "integer" : KindName(kind), Abbreviate(TypeName(from)));
}

Bound AsArray(const Value& value) {
  if (value.type.is(Kind::kArray)) return value;
  if (value.type.is(Kind::kAny) || value.type.is(Kind::kNull))
    return Convert(value, ArrayOf(value.type));
  return Invalid("expected an array, but this is {}", Abbreviate(TypeName(value.type)));
}

Bound Binder::Bind(const Node& node) {
  return Place(node.position, planner_.Nested([&]() -> Bound {
    ASSIGN_OR_RETURN(Value value, BindNode(node));
    RETURN_IF_ERROR(planner_.CountValue(value));
    return value;
  }));
}

Bound Binder::BindAs(const Node& node, Kind kind) {
  ASSIGN_OR_RETURN(const Value value, Bind(node));
  RETURN_IF_ERROR(planner_.CountTerms(value.expression->terms));
  return Place(node.position, kind == Kind::kNull ? value : Coerce(value, kind));
}

Bound Binder::BindConstant(const Node& node, Kind kind) {
  ASSIGN_OR_RETURN(Value value, BindAs(node, kind));
  RETURN_IF_ERROR(Place(node.position, planner_.Evaluate(std::span(&value, 1))));
  if (kind != Kind::kNull && value.expression->is_null())
    return InvalidAt(node, "this cannot be null");
  return value;
}

Bound Binder::BindWith(const Node& node, const Fields& variables) {
  const std::size_t outer = variables_.size();
  variables_.append_range(variables);
  Bound value = Bind(node);
  variables_.resize(outer);
  return value;
}

Bound Binder::BindInLoop(const Node& node, const Fields& variables) {
  Fields all = variables;
  ++loop_depth;
  for (const Field& each : variables)
    all.push_back({Formatted("{}_{}", each.name, loop_depth), each.value});
  Bound value = BindWith(node, all);
  --loop_depth;
  return value;
}

Bound Binder::BindNode(const Node& node) {
  using enum Node::Form;
  switch (node.form) {
    case kLiteral: return Constant(node.type, node.literal);
    case kName: return BindName(node);
    case kVariable: return BindVariable(node);
    case kCall: return BindCall(*this, node);
    case kCacheCall: return BindCacheCall(*this, node);
    case kStruct: return BindFieldsOf(node, {}).transform(MakeStruct);
    case kMember: {
      ASSIGN_OR_RETURN(const Value value, Bind(node.children[0]));
      if (std::optional<Value> member = FindMember(value, node.text)) return *std::move(member);
      return Invalid("a value of the type {} has no member '{}'", Abbreviate(TypeName(value.type)),
                     node.text);
    }
    case kCast: {
      ASSIGN_OR_RETURN(const Value value, Bind(node.children[0]));
      if (value.is_spread) return CastEach(value, node.type, {});
      RETURN_IF_ERROR(Cast(value, node.type));
      return Reshape(value, node.type);
    }
    default: return Invalid("expected an expression");
  }
}

const Value* Binder::FindVariable(std::string_view name) const {
  const auto found = std::ranges::find(variables_ | std::views::reverse, name, &Field::name);
  return found.base() == variables_.begin() ? nullptr : &found->value;
}

Result<const Field*> Binder::FindColumn(std::string_view name, std::string_view stream) const {
  std::vector<const Field*> found;
  const auto search = [&](auto has_name) {
    for (const Field& each : stream_.columns) {
      if (has_name(each.name) && (stream.empty() || each.HasBeenIn(stream))) found.push_back(&each);
    }
  };
  search([&](std::string_view each) { return each == name; });
  if (found.empty()) search([&](std::string_view each) { return IsSameName(each, name); });
  Prefer(found, [&](const Field* each) { return each->origin == stream; });
  if (found.size() < 2) return found.empty() ? nullptr : found[0];
  return Invalid("there are several columns named '{}'; say which, as in {}@{}", name,
                 found[0]->streams.back(), name);
}

Bound Binder::BindName(const Node& node) {
  if (node.stream.empty()) {
    if (const Value* variable = FindVariable(node.text)) return *variable;
    const Field* key = aggregation != nullptr ? FindNamed(aggregation->keys, node.text) : nullptr;
    if (key != nullptr) return key->value;
  }
  ASSIGN_OR_RETURN(const Field* column, FindColumn(node.text, node.stream));
  if (column != nullptr) return column->value;
  if (!node.stream.empty()) {
    return Invalid("there is no column '{}' from the stream '{}'", node.text, node.stream);
  }
  const std::string word = AsciiLower(node.text);
  if (word == "null") return Constant({}, {});
  if (word == "true" || word == "false") return Constant({Kind::kBoolean}, word == "true");
  return Invalid("there is no column '{}'; the columns here are {}", Abbreviate(node.text),
                 ListNames(stream_.columns));
}

Bound Binder::BindVariable(const Node& node) {
  if (const Value* variable = FindVariable(node.text)) return *variable;
  if (node.text == "$$" || node.text == "$0" || !node.text.starts_with('$')) {
    return Invalid("{} has no meaning here", node.text);
  }
  return planner_.FindParameter(std::string_view(node.text).substr(1));
}

}  // namespace parallax::lang::dataflow

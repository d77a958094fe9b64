// Building arrays and structures, and reaching into them.

#include <algorithm>

#include "lang/dataflow/values.h"
#include "routines/dynamic.h"

namespace parallax::lang::dataflow {

Value MakeArray(Values elements) {
  const Type element = ConvertToCommon(elements, true).value_or(Type());
  Expressions texts;
  Fields parts;
  for (Value& each : elements) {
    texts.push_back(ToJsonOrNull(each));
    parts.push_back({"", std::move(each)});
  }
  Value array = CallRoutine(ArrayOf(element), "$flow_array", std::move(texts));
  array.parts = std::make_shared<const Fields>(std::move(parts));
  return array;
}

Value MakeStruct(Fields members) {
  Type type{Kind::kStruct};
  Expressions texts;
  for (const Field& each : members) {
    type.members.push_back({each.name, each.value.type});
    texts.push_back(plan::Text(routines::Dynamic(each.name).ToJson()));
    texts.push_back(ToJsonOrNull(each.value));
  }
  Value object = CallRoutine(type, "$flow_object", std::move(texts));
  object.parts = std::make_shared<const Fields>(std::move(members));
  return object;
}

std::optional<Value> FindMember(const Value& value, std::string_view name) {
  const Type& type = value.type;
  if (type.is(Kind::kNull)) return value;
  if (type.is(Kind::kArray)) {
    const Loop loop(value, 0);
    return FindMember(loop.element(), name).transform([&](const Value& member) {
      return loop.Gather(member);
    });
  }
  if (!type.is_json()) return std::nullopt;
  const Column* member = type.is(Kind::kStruct) ? FindNamed(type.members, name) : nullptr;
  if (member != nullptr) name = member->name;
  if (value.parts) {
    const auto part = std::ranges::find(*value.parts, name, &Field::name);
    if (part != value.parts->end()) return part->value;
  }
  if (member != nullptr) return ValueAtKey(value, plan::Text(name), member->type);
  if (type.is(Kind::kStruct)) return std::nullopt;
  return ValueAtKey(value, plan::Text(name), type.is(Kind::kMap) ? type.element() : type);
}

Value Reshape(const Value& value, const Type& type) {
  if (!type.is(Kind::kArray) && !type.is(Kind::kStruct)) return Convert(value, type);
  const Value whole = value.type.is(type.kind) ? value : Convert(value, type);
  if (type.is(Kind::kArray)) {
    const Loop loop(whole, 0);
    Value array = loop.Gather(Reshape(loop.element(), type.element()));
    array.unshaped = std::make_shared<const Value>(whole);
    array.is_stored = value.is_stored;
    return array;
  }
  Fields members;
  for (const auto& [name, member] : type.members) {
    members.push_back({name, Reshape(FindMember(whole, name).value_or(Constant({}, {})), member)});
  }
  Value object = MakeStruct(std::move(members));
  object.expression = plan::When(plan::IsNotNull(whole.expression), object.expression);
  object.is_stored = value.is_stored;
  return object;
}

Loop::Loop(const Value& array, plan::ColumnId column)
    : array_(array),
      json_(plan::Reference(plan::kText, column)),
      position_(plan::Reference(plan::kInt32, column + 1)) {}

Value Loop::element() const { return FromJson(json_, array_.type.element()); }
Value Loop::position() const { return {position_, {Kind::kInteger}}; }

ExpressionPtr Loop::Join(ExpressionPtr text) const {
  return plan::Call(plan::kText, Function::kMapElements,
                    {array_.expression, json_, position_, std::move(text)});
}

Value Loop::Gather(const Value& value, ExpressionPtr condition) const {
  ExpressionPtr text = ToJsonOrNull(value);
  if (condition) text = plan::When(std::move(condition), std::move(text));
  return When(plan::IsNotNull(array_.expression), Bracketed(Join(std::move(text)), value.type));
}

Value Bracketed(ExpressionPtr list, Type element) {
  const Type type = ArrayOf(std::move(element));
  const Expressions pieces{
      plan::Text("["),
      plan::Call(plan::kText, Function::kCoalesce, {std::move(list), plan::Text("")}),
      plan::Text("]")};
  return {plan::Retype(PlanType(type), Concatenate(pieces)), type};
}

}  // namespace parallax::lang::dataflow

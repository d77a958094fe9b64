#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "lang/mongo/operator.h"

namespace parallax::lang::mongo {
namespace {

Result<Value> ObjectToArray(const Call& call) {
  if (call[0].is_nullish()) return Value::Null();
  if (!call[0].is_object()) return call.Needs(40390, "an object", call[0]);
  Builder pairs(call.context.Buffer(), Type::kArray);
  for (const auto& [name, value] : call[0])
    pairs.BeginObject().String("k", name).Add("v", value).End();
  return call.context.Finish(pairs);
}

// Every pair has the form of the first: [name, value], or {k: name, v: value}.
Result<Field> ReadPair(const Call& call, Value pair, bool is_listed) {
  if (!pair.is(is_listed ? Type::kArray : Type::kObject)) {
    return call.Needs(is_listed ? 40396 : 40391, "pairs that all have one form", pair);
  }
  if (pair.size() != 2) return call.Needs(is_listed ? 40397 : 40392, "pairs", pair);
  const Value name = is_listed ? pair.At(0) : pair["k"];
  const Value value = is_listed ? pair.At(1) : pair["v"];
  if (!name.exists() || !value.exists()) return call.Needs(40393, "the fields k and v", pair);
  if (!name.is_string()) return call.Needs(is_listed ? 40395 : 40394, "a string as a name", name);
  if (name.string().contains('\0')) {
    return Refuse(Code{is_listed ? 4940400 : 4940401}, "A field's name cannot hold a null byte");
  }
  return Field{name.string(), value};
}

Result<Value> ArrayToObject(const Call& call) {
  if (call[0].is_nullish()) return Value::Null();
  if (!call[0].is_array()) return call.Needs(40386, "an array", call[0]);
  const Value first = call[0].At(0);
  if (first.exists() && !first.is_array() && !first.is_object()) {
    return call.Needs(40398, "an array of pairs", first);
  }
  std::vector<Field> fields;
  StringMap<std::size_t> places;
  for (const Field& pair : call[0]) {
    ASSIGN_OR_RETURN(const Field field, ReadPair(call, pair.value, first.is_array()));
    const auto [place, is_new] = places.try_emplace(std::string(field.name), fields.size());
    (is_new ? fields.emplace_back() : fields[place->second]) = field;
  }
  Builder object(call.context.Buffer());
  for (const Field& field : fields) object.Add(field);
  return call.context.Finish(object);
}

Status ParseGetField(ExpressionParser& parser, Value arguments, Expression& call) {
  if (arguments.is_object() && !FirstName(arguments).starts_with('$')) {
    return parser.ParseNamed(arguments, call);
  }
  RETURN_IF_ERROR(parser.Append(arguments, call));
  return parser.Append(Value::String("$$CURRENT"), call);
}

Result<Value> GetField(const Call& call) {
  if (!call[0].is_string()) return call.Needs(3041704, "a string as its field", call[0]);
  if (call[1].exists() && call[1].is_nullish()) return Value::Null();
  return call[1].is_object() ? call[1][call[0].string()] : Value();
}

Status CheckSetField(Expression& call) {
  const Expression& field = call.arguments[0];
  if (!field.is_constant()) {
    const bool is_path = field.kind == Expression::Kind::kRootPath;
    return Refuse(Code{is_path ? 4161108 : 4161106}, "{} needs a constant field", call.op->name);
  }
  if (!field.constant.is_string()) {
    return Needs(4161107, call.op->name, "a string as its field", field.constant);
  }
  if (!field.constant.string().contains('\0')) return {};
  return Refuse(Code{9534700}, "A field's name cannot hold a null byte");
}

// With no value, the field is removed.
Result<Value> SetField(const Call& call) {
  if (call[1].is_nullish()) return Value::Null();
  if (!call[1].is_object()) return call.Needs(4161105, "an object as its input", call[1]);
  Builder object(call.context.Buffer());
  Value value = call[2];
  for (const Field& field : call[1]) {
    object.Add(field.name, field.name == call[0].string() ? std::exchange(value, {}) : field.value);
  }
  return call.context.Finish(object.Add(call[0].string(), value));
}

Result<Value> BsonSize(const Call& call) {
  if (call[0].is_nullish()) return Value::Null();
  if (!call[0].is_object()) return call.Needs(31393, "an object", call[0]);
  return Value::Integer(call[0].bytes().size());
}

}  // namespace

Operators ObjectOperators() {
  return {
      {"$objectToArray", ObjectToArray, 1},
      {"$arrayToObject", ArrayToObject, 1},
      {"$bsonSize", BsonSize, 1},
      {.name = "$getField",
       .function = GetField,
       .named = {0, 3041701, {{"field", 3041702}, {"input", 3041703}}},
       .parse = ParseGetField},
      {.name = "$setField",
       .function = SetField,
       .named = {4161100, 4161101, {{"field", 4161102}, {"input", 4161109}, {"value", 4161103}}},
       .prepare = CheckSetField},
      {.name = "$unsetField",
       .function = SetField,
       .named = {4161100, 4161101, {{"field", 4161102}, {"input", 4161109}}},
       .prepare = CheckSetField},
  };
}

}  // namespace parallax::lang::mongo

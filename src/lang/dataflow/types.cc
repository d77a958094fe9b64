#include "lang/dataflow/types.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "plan/calendar.h"
#include "plan/json_path.h"
#include "routines/flow_text.h"

namespace parallax::lang::dataflow {
namespace {

constexpr auto kKindNames = std::to_array<std::string_view>(
    {"null", "boolean", "byte", "short", "integer", "long", "decimal", "float", "double", "string",
     "binary", "date", "timestamp", "array", "map", "complex", "any"});

// Adds it if there is none. Objects mostly have their properties in one order, so `next` is tried
// first.
Type& MemberNamed(Type& object, std::string_view name, std::size_t& next) {
  std::vector<Column>& members = object.members;
  if (next >= members.size() || members[next].name != name) {
    next = std::ranges::find(members, name, &Column::name) - members.begin();
    if (next == members.size()) members.push_back({std::string(name)});
  }
  return members[next++].type;
}

// An object with endless keys is a map in all but name, and its keys are not worth keeping.
Status ObserveValue(Type& shape, const document::Value& value, bool is_root) {
  const Kind kind = KindOfJson(value.type());
  if (kind == Kind::kNull || shape.is(Kind::kAny)) return {};
  if (!shape.is(kind)) {
    shape = Unify(std::move(shape), kind == Kind::kArray ? ArrayOf({}) : Type{kind});
  }
  std::size_t next = 0;
  for (const document::Value& child : value) {
    if (!shape.is(kind)) break;
    Type& member =
        kind == Kind::kArray ? shape.members[0].type : MemberNamed(shape, child.key(), next);
    RETURN_IF_ERROR(ObserveValue(member, child, false));
    if (shape.members.size() <= limits::kResultColumns) continue;
    if (is_root) {
      return Fail(ErrorCode::kTooLarge, "the documents have more than {} different properties",
                  limits::kResultColumns);
    }
    shape = {Kind::kAny};
  }
  return {};
}

Type UnifyNumbers(const Type& a, const Type& b) {
  const Kind wider = std::max(a.kind, b.kind);
  if (wider == Kind::kFloat && a.kind != b.kind) return {Kind::kDouble};
  if (wider != Kind::kDecimal) return {wider};
  const Type x = AsDecimal(a);
  const Type y = AsDecimal(b);
  const int whole = std::max(x.precision - x.scale, y.precision - y.scale);
  const int scale = std::min(std::max(x.scale, y.scale), plan::kMaxPrecision - whole);
  return {Kind::kDecimal, whole + scale, scale};
}

std::string SpellName(const std::string& name) {
  const bool is_word = !name.empty() && name[0] > '9' && std::ranges::all_of(name, [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || (AsciiLower(c) >= 'a' && AsciiLower(c) <= 'z');
  });
  return is_word ? name : Formatted("{{{}}}", name);
}

}  // namespace

const Type& Type::element() const { return members.back().type; }
bool Type::operator==(const Type&) const = default;

Type ArrayOf(Type element) {
  Type array{Kind::kArray};
  array.members.push_back({"", std::move(element)});
  return array;
}

Type MapOf(Type key, Type value) {
  return {.kind = Kind::kMap, .members = {{"", std::move(key)}, {"", std::move(value)}}};
}

Result<Type> DecimalOf(std::int64_t precision, std::int64_t scale) {
  if (precision < 1 || precision > plan::kMaxPrecision || scale < 0 || scale > precision) {
    return Fail(ErrorCode::kInvalidArgument,
                "a decimal has a precision from 1 to {}, and a scale from 0 to its precision",
                plan::kMaxPrecision);
  }
  return Type{Kind::kDecimal, static_cast<int>(precision), static_cast<int>(scale)};
}

Type AsDecimal(const Type& type) {
  constexpr std::array kDigits = {3, 5, 10, 20};
  if (!type.is_integer()) return type;
  return {Kind::kDecimal, kDigits[std::to_underlying(type.kind) - std::to_underlying(Kind::kByte)]};
}

Type Unify(Type a, const Type& b) {
  if (a.is(Kind::kNull)) return b;
  if (b.is(Kind::kNull)) return a;
  if (a.is_number() && b.is_number()) return UnifyNumbers(a, b);
  if (a.kind != b.kind) return {a.is_time() && b.is_time() ? Kind::kTimestamp : Kind::kAny};
  std::size_t next = 0;
  for (const Column& each : b.members) {
    Type& member = a.is(Kind::kStruct) ? MemberNamed(a, each.name, next) : a.members[next++].type;
    member = Unify(std::move(member), each.type);
  }
  return a;
}

std::optional<Kind> FindKind(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, AsciiLower(name));
  const auto kind = static_cast<Kind>(found - kKindNames.begin());
  const bool is_scalar = kind > Kind::kNull && kind < Kind::kArray;
  return is_scalar || kind == Kind::kAny ? std::optional(kind) : std::nullopt;
}

Kind KindOfJson(document::Type type) {
  switch (type) {
    case document::Type::kBoolean: return Kind::kBoolean;
    case document::Type::kInteger: return Kind::kLong;
    case document::Type::kDouble: return Kind::kDouble;
    case document::Type::kString: return Kind::kString;
    case document::Type::kArray: return Kind::kArray;
    case document::Type::kObject: return Kind::kStruct;
    default: return Kind::kNull;
  }
}

std::string_view KindName(Kind kind) { return kKindNames[std::to_underlying(kind)]; }

std::string TypeName(const Type& type) {
  switch (type.kind) {
    case Kind::kDecimal: return Formatted("decimal({},{})", type.precision, type.scale);
    case Kind::kArray: return TypeName(type.element()) + "[]";
    case Kind::kMap:
      return Formatted("[{},{}]", TypeName(type.members[0].type), TypeName(type.element()));
    case Kind::kStruct: {
      std::string list;
      for (const auto& [name, member] : type.members) {
        list +=
            Formatted("{}{} as {}", list.empty() ? "" : ", ", SpellName(name), TypeName(member));
      }
      return Formatted("({})", list);
    }
    default: return std::string(KindName(type.kind));
  }
}

plan::Type PlanType(const Type& type) {
  switch (type.kind) {
    case Kind::kBoolean: return plan::kBoolean;
    case Kind::kByte:
    case Kind::kShort: return plan::kInt16;
    case Kind::kInteger: return plan::kInt32;
    case Kind::kLong: return plan::kInt64;
    case Kind::kDecimal: return plan::Decimal(type.precision, type.scale);
    case Kind::kFloat: return {.kind = plan::TypeKind::kReal, .is_ieee = true};
    case Kind::kDouble: return {.kind = plan::TypeKind::kDouble, .is_ieee = true};
    case Kind::kBinary: return plan::kBytes;
    case Kind::kDate: return plan::kDate;
    case Kind::kTimestamp: return plan::kTime;
    default: return {.kind = plan::TypeKind::kText, .is_national = true, .is_json = type.is_json()};
  }
}

Type TypeOf(const plan::Type& type) {
  using enum plan::TypeKind;
  if (type.is_fixed_point()) return {Kind::kDecimal, type.precision, type.scale};
  switch (type.kind) {
    case kNull: return {};
    case kBoolean: return {Kind::kBoolean};
    case kUint8:
    case kInt16: return {Kind::kShort};
    case kInt32: return {Kind::kInteger};
    case kTimeOfDay:
    case kInt64: return {Kind::kLong};
    case kReal: return {Kind::kFloat};
    case kDouble: return {Kind::kDouble};
    case kBytes:
    case kVariant: return {Kind::kBinary};
    case kDate: return {Kind::kDate};
    default:
      return {type.is_temporal() ? Kind::kTimestamp : type.is_json ? Kind::kAny : Kind::kString};
  }
}

Status Observe(Type& shape, std::string_view json) {
  thread_local document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* value, parser.Parse(json));
  return ObserveValue(shape, *value, true);
}

void AppendJson(std::string& json, const plan::Value& value, const Type& type) {
  document::JsonWriter writer(json);
  if (value.index() == 0) {
    writer.Null();
  } else if (const auto* integer = std::get_if<std::int64_t>(&value); integer && !type.is_time()) {
    writer.Integer(*integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    json += routines::FlowRealJson(*real, type.is(Kind::kFloat));
  } else if (type.is(Kind::kTimestamp)) {
    json += routines::FlowTimeJson(*integer);
  } else if (type.is(Kind::kString)) {
    writer.String(std::get<std::string_view>(value));
  } else if (type.is_json()) {
    json += std::get<std::string_view>(value);
  } else if (type.is(Kind::kDate) || type.is(Kind::kBinary)) {
    writer.String(ToText(value, type));
  } else {
    json += ToText(value, type);
  }
}

std::string ToText(const plan::Value& value, const Type& type) {
  switch (type.kind) {
    case Kind::kBoolean: return std::get<bool>(value) ? "true" : "false";
    case Kind::kFloat:
    case Kind::kDouble:
      return routines::FlowRealText(std::get<double>(value), type.is(Kind::kFloat));
    case Kind::kBinary: return EncodeBase64(std::get<std::string_view>(value));
    case Kind::kTimestamp: return routines::FlowTimeText(std::get<plan::Ticks>(value));
    case Kind::kAny: {
      const auto json = std::get<std::string_view>(value);
      if (json.starts_with('"')) return plan::JsonItem{plan::JsonKind::kString, json}.Text();
      return std::string(json);
    }
    default: return plan::FormatValue(value, PlanType(type));
  }
}

}  // namespace parallax::lang::dataflow

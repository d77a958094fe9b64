#include "lang/tsql/json_functions.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/functions.h"
#include "lang/tsql/types.h"
#include "plan/json_path.h"

namespace parallax::lang::tsql {
namespace {

using plan::Call;
using plan::ExpressionPtr;
using plan::Function;
using plan::JsonKind;
using plan::Type;
using plan::TypeKind;

// Text that comes from `source` has its collation.
Type ResultType(const ExpressionPtr& source, bool is_json) {
  Type type = TextFrom({&source, 1});
  type.is_national = true;
  type.is_json = is_json;
  return type;
}

constexpr Type kJson{.kind = TypeKind::kText, .is_national = true, .is_json = true};

// A constant path is checked even if no row comes.
Status CheckPath(const ExpressionPtr& path, bool may_append = false) {
  if (const auto* text = std::get_if<std::string>(&path->literal)) {
    RETURN_IF_ERROR(plan::JsonPath::Parse(*text, may_append));
  }
  return {};
}

Lowered Value(const FunctionCall& call) {
  RETURN_IF_ERROR(CheckPath(call.arguments[1]));
  return JsonValue(call.arguments[0], call.arguments[1], /*is_capped=*/true);
}

Lowered BindJsonQuery(const FunctionCall& call) {
  const ExpressionPtr path = call.arguments.size() > 1 ? call.arguments[1] : plan::Text("$");
  RETURN_IF_ERROR(CheckPath(path));
  return JsonQuery(call.arguments[0], path);
}

Lowered PathExists(const FunctionCall& call) {
  return Convert(plan::Test(Function::kJsonExists, call.arguments), plan::kInt32);
}

Lowered IsJson(const FunctionCall& call) {
  struct Test {
    std::string_view word;
    JsonKind first;
    JsonKind last;
  };
  constexpr auto kTests = std::to_array<Test>({
      {"", JsonKind::kArray, JsonKind::kObject},
      {"array", JsonKind::kArray, JsonKind::kArray},
      {"object", JsonKind::kObject, JsonKind::kObject},
      {"scalar", JsonKind::kString, JsonKind::kNumber},
      {"value", JsonKind::kNull, JsonKind::kObject},
  });
  const std::string word = call.arguments.size() > 1
                               ? AsciiLower(std::get<std::string>(call.arguments[1]->literal))
                               : "";
  const auto* test = std::ranges::find(kTests, word, &Test::word);
  if (test == kTests.end())
    return QueryError(155, "ISJSON tests for VALUE, ARRAY, OBJECT or SCALAR");
  plan::Expressions kinds = {Call(plan::kInt64, Function::kJsonKind, {call.arguments[0]})};
  for (int kind = std::to_underlying(test->first); kind <= std::to_underlying(test->last); ++kind) {
    kinds.push_back(plan::Integer(kind));
  }
  return Convert(plan::Test(Function::kIn, std::move(kinds)), plan::kInt32);
}

Lowered Modify(const FunctionCall& call) {
  RETURN_IF_ERROR(CheckPath(call.arguments[1], /*may_append=*/true));
  const Type& type = call.arguments[2]->type;
  if (type.kind > TypeKind::kDouble || type.is(TypeKind::kBytes) || type.is(TypeKind::kUuid) ||
      type.is_money()) {
    return call.WrongType(2);
  }
  return Call(ResultType(call.arguments[0], true), Function::kJsonModify,
              {call.arguments[0], call.arguments[1], OrNull(ToJson(call.arguments[2]))});
}

template <bool kKeepsNulls>
Lowered Array(const FunctionCall& call) {
  plan::Expressions elements;
  for (const ExpressionPtr& value : call.arguments)
    elements.push_back(kKeepsNulls ? OrNull(ToJson(value)) : ToJson(value));
  return Enclose("[", JoinText(kJson, plan::Text(","), elements), "]");
}

// Takes keys and values in turn.
template <bool kKeepsNulls>
Lowered Object(const FunctionCall& call) {
  plan::Expressions members;
  for (std::size_t i = 0; i + 1 < call.arguments.size(); i += 2) {
    ASSIGN_OR_RETURN(ExpressionPtr key, Convert(call.arguments[i], plan::kText));
    key = plan::Checked(Call(kJson, Function::kEscapeJson, {key}), plan::IsNotNull(key), 13638,
                        "a key of JSON_OBJECT is null");
    const ExpressionPtr value = ToJson(call.arguments[i + 1]);
    members.push_back(Call(kJson, Function::kConcat,
                           {Enclose("\"", key, "\":"), kKeepsNulls ? OrNull(value) : value}));
  }
  return Enclose("{", JoinText(kJson, plan::Text(","), members), "}");
}

// The parser adds any clause about nulls to the name.
constexpr auto kJsonFunctions = std::to_array<ScalarFunction>({
    {"ISJSON", "tw", 1, IsJson},
    {"JSON_ARRAY", "a*", 0, Array<false>},
    {"JSON_ARRAY ABSENT ON NULL", "a*", 0, Array<false>},
    {"JSON_ARRAY NULL ON NULL", "a*", 0, Array<true>},
    {"JSON_MODIFY", "tta", 3, Modify},
    {"JSON_OBJECT", "a*", 0, Object<true>},
    {"JSON_OBJECT ABSENT ON NULL", "a*", 0, Object<false>},
    {"JSON_OBJECT NULL ON NULL", "a*", 0, Object<true>},
    {"JSON_PATH_EXISTS", "tt", 2, PathExists},
    {"JSON_QUERY", "tt", 1, BindJsonQuery},
    {"JSON_VALUE", "tt", 2, Value},
});

}  // namespace

std::span<const ScalarFunction> JsonFunctions() { return kJsonFunctions; }

ExpressionPtr Enclose(std::string_view open, const ExpressionPtr& text, std::string_view close) {
  return Call(kJson, Function::kConcat,
              {Call(kJson, Function::kConcat, {plan::Text(open), text}), plan::Text(close)});
}

ExpressionPtr OrNull(const ExpressionPtr& json) {
  return Call(kJson, Function::kCoalesce, {json, plan::Text("null")});
}

ExpressionPtr JsonValue(const ExpressionPtr& json, const ExpressionPtr& path, bool is_capped) {
  Type type = ResultType(json, false);
  type.length = is_capped ? LongestBounded(type) : 0;
  return Call(type, Function::kJsonValue, {json, path, plan::Integer(type.length)});
}

ExpressionPtr JsonQuery(const ExpressionPtr& json, const ExpressionPtr& path) {
  return Call(ResultType(json, true), Function::kJsonQuery, {json, path});
}

ExpressionPtr ToJson(const ExpressionPtr& value) {
  if (value->type.is_json) return value;
  return Call(kJson, Function::kVariantToJson, {AsVariant(value)});
}

}  // namespace parallax::lang::tsql

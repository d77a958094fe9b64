#include "lang/kql/functions/functions.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "lang/kql/functions/lowering.h"
#include "lang/kql/functions/operators.h"
#include "routines/routine.h"

namespace parallax::lang::kql {
namespace {

using In = const ScalarCall&;

// --- Types, and choices.

template <Type kType>
Bound To(In a) {
  return Convert(a[0], kType);
}

Bound ParseJson(In a) {
  return a.type(0) == Type::kString ? CallRoutine("$parse_json", a.values) : To<Type::kDynamic>(a);
}

Bound GetType(In a) {
  if (a.type(0) == Type::kDynamic) return CallRoutine("$type_name", a.values);
  return plan::Text(TypeName(a.type(0)));
}

Bound IsNull(In a) {
  if (a.type(0) == Type::kString) return plan::Boolean(false);
  return Make(Type::kBool, Function::kIsNull, {Unwrap(a[0])});
}

Result<Expressions> Unified(Expressions values) {
  ASSIGN_OR_RETURN(const Type type, CommonType(values));
  for (ExpressionPtr& value : values) value = Convert(value, type);
  return values;
}

Bound Choose(In a) {
  if (a.size() % 2 == 0) {
    return Fail(ErrorCode::kInvalidArgument,
                "case() takes a value after each condition, and one more at the end");
  }
  Expressions results;
  for (std::size_t i = 1; i <= a.size(); i += 2) results.push_back(a[std::min(i, a.size() - 1)]);
  ASSIGN_OR_RETURN(results, Unified(std::move(results)));
  Expressions arguments;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (i + 1 < results.size()) {
      ASSIGN_OR_RETURN(arguments.emplace_back(), AsCondition(a[2 * i]));
    }
    arguments.push_back(results[i]);
  }
  return Make(TypeOf(results[0]), Function::kCase, std::move(arguments));
}

Bound Coalesce(In a) {
  ASSIGN_OR_RETURN(const Expressions values, Unified(a.values));
  const Type type = TypeOf(values[0]);
  if (type != Type::kString) return Make(type, Function::kCoalesce, values);
  Expressions arguments;
  for (const ExpressionPtr& value : values)
    arguments.append_range(std::array{IsNotEmpty(value), value});
  arguments.push_back(Absent(type));
  return Make(type, Function::kCase, std::move(arguments));
}

template <Function kFunction>
Bound Extreme(In a) {
  Expressions values = a.values;
  std::ranges::transform(values, values.begin(), AsNumber);
  ASSIGN_OR_RETURN(values, Unified(std::move(values)));
  return Make(TypeOf(values[0]), kFunction, values);
}

Bound Assert(In a) {
  ASSIGN_OR_RETURN(ExpressionPtr condition, a.As(0, Type::kBool));
  if (condition->literal == plan::OwnedValue(true)) return condition;
  const std::string message = "assert() has failed: " + ConstantString(a[1]).value_or("");
  return plan::Checked(plan::Boolean(true), std::move(condition), 0, message);
}

// --- Numbers.

Bound Ceiling(In a) {
  ExpressionPtr value = AsNumber(a[0]);
  if (TypeOf(value) == Type::kReal) return Make(Type::kReal, Function::kCeiling, {value});
  if (IsInteger(TypeOf(value))) return value;
  if (TypeOf(value) != Type::kDecimal) return a.Refuse(value);
  ASSIGN_OR_RETURN(ExpressionPtr negated, BindOperator("-", {value}));
  ASSIGN_OR_RETURN(negated, CallFunction("bin", {negated, plan::Integer(1)}));
  return BindOperator("-", {negated});
}

Bound Absolute(In a) {
  const ExpressionPtr value = AsNumber(a[0]);
  const Bound negated = BindOperator("-", {value});
  if (!negated) return a.Refuse(value);
  const Type type = TypeOf(*negated);
  if (type == Type::kReal && !IsLiteral(value)) return Make(type, Function::kAbs, {value});
  return Make(type, Function::kGreatest, {Convert(value, type), *negated});
}

Bound Round(In a) {
  const ExpressionPtr value = AsNumber(a[0]);
  const Type type = TypeOf(value);
  if (!IsNumber(type)) return a.Refuse(value);
  ASSIGN_OR_RETURN(const ExpressionPtr digits, a.Count(1, 0));
  if (type == Type::kDecimal) return CallRoutine("$decimal", {plan::Text("r"), value, digits});
  ASSIGN_OR_RETURN(ExpressionPtr rounded,
                   CallRoutine(IsInteger(type) ? "$round_long" : "$round_real", {value, digits}));
  return Convert(std::move(rounded), type);
}

Bound Around(In a) {
  ASSIGN_OR_RETURN(const ExpressionPtr low, Calculate('-', a[1], a[2]));
  ASSIGN_OR_RETURN(const ExpressionPtr high, Calculate('+', a[1], a[2]));
  return BindOperator("between", {a[0], low, high});
}

Bound Random(In a) {
  ExpressionPtr share = plan::Call(plan::kDouble, Function::kRandom, {});
  if (a.size() == 0) return share;
  ASSIGN_OR_RETURN(share, Calculate('*', share, a[0]));
  return Make(Type::kReal, Function::kFloor, {Convert(share, Type::kReal)});
}

Bound ToHex(In a) {
  Expressions arguments = a.values;
  if (a.type(0) == Type::kInt) {
    ASSIGN_OR_RETURN(arguments[0], CallRoutine("binary_and", {a[0], plan::Integer(0xFFFF'FFFF)}));
  }
  return CallRoutine("$tohex", std::move(arguments));
}

// --- Strings and dynamic values.

Bound Extract(In a) {
  ASSIGN_OR_RETURN(ExpressionPtr text, CallRoutine("$extract", {a[0], a[1], a[2]}));
  if (a.size() == 3) return text;
  return a.type(3) == Type::kDynamic ? CallRoutine("$parse_json", {text})
                                     : Convert(text, a.type(3));
}

Bound ExtractAll(In a) {
  return CallRoutine("$extract_all", a.size() == 2 ? a.values : Expressions{a[0], a[2], a[1]});
}

Bound ExtractJson(In a) {
  ASSIGN_OR_RETURN(const ExpressionPtr json, CallFunction("parse_json", {a[1]}));
  ASSIGN_OR_RETURN(ExpressionPtr found, CallRoutine("$follow", {a[0], json}));
  return Convert(std::move(found), a.size() > 2 ? a.type(2) : Type::kString);
}

Bound Range(In a) {
  Expressions values = a.values;
  std::ranges::transform(values, values.begin(), AsNumber);
  const Type type = TypeOf(values[0]);
  if (a.size() == 2) {
    values.push_back(IsTime(type) ? Constant(Type::kTimeSpan, plan::kTicksPerHour)
                                  : plan::Integer(1));
  }
  const Result<Type> common = CommonType(std::span(values).first(IsTime(type) ? 2 : 3));
  if (!common) return WithContext("range()", common.error());
  if (IsTime(type) ? TypeOf(values[2]) != Type::kTimeSpan : !IsNumber(type))
    return a.Refuse(values[2]);
  if (!IsTime(type) && !IsInteger(*common)) return CallRoutine("$range_of_reals", values);
  for (ExpressionPtr& value : values) value = Convert(value, Type::kLong);
  values.push_back(plan::Option(*common));
  return CallRoutine("$range_of_integers", std::move(values));
}

// pack_all() may be told, by a constant that comes first, to leave out what is empty.
Bound PackColumns(In a) {
  const bool has_option = a.name == "pack_all" && a.size() > 0 && a.terms[0].name.empty();
  Expressions arguments;
  for (std::size_t i = has_option ? 1 : 0; i < a.size(); ++i) {
    if (a.terms[i].name.empty()) {
      return Fail(ErrorCode::kInvalidArgument, "{}() takes only columns", a.name);
    }
    arguments.append_range(std::array{plan::Text(a.terms[i].name), a[i]});
  }
  ASSIGN_OR_RETURN(ExpressionPtr bag, CallRoutine("bag_pack", std::move(arguments)));
  return has_option ? CallRoutine("$drop_empty", {bag, a[0]}) : bag;
}

Bound Hash(In a) {
  Expressions arguments = a.values;
  if (a.type(0) == Type::kString) return CallRoutine("$hash", std::move(arguments));
  if (!IsInteger(a.type(0)) && !IsTime(a.type(0))) return a.Refuse(a[0]);
  arguments[0] = Convert(a[0], Type::kLong);
  return CallRoutine("$hash_integer", std::move(arguments));
}

Bound DataSize(In a) {
  constexpr std::array kFixedBytes = {1, 4, 8, 16, 8, 0, 8, 8, 16, 0};  // By Type.
  Expressions texts = {plan::Text("")};
  std::int64_t fixed = 0;
  for (const ExpressionPtr& value : a.values) {
    const int bytes = kFixedBytes[std::to_underlying(TypeOf(value))];
    fixed += bytes;
    if (bytes == 0) texts.push_back(value);
  }
  ASSIGN_OR_RETURN(ExpressionPtr size, CallRoutine("strcat", std::move(texts)));
  ASSIGN_OR_RETURN(size, CallRoutine("string_size", {size}));
  return Calculate('+', std::move(size), plan::Integer(fixed));
}

constexpr auto kLowerings = std::to_array<Lowering>({
    {"tobool", 1, 1, To<Type::kBool>},
    {"toint", 1, 1, To<Type::kInt>},
    {"tolong", 1, 1, To<Type::kLong>},
    {"todecimal", 1, 1, To<Type::kDecimal>},
    {"toreal", 1, 1, To<Type::kReal>},
    {"tostring", 1, 1, To<Type::kString>},
    {"todatetime", 1, 1, To<Type::kDateTime>},
    {"totimespan", 1, 1, To<Type::kTimeSpan>},
    {"toguid", 1, 1, To<Type::kGuid>},
    {"parse_json", 1, 1, ParseJson},
    {"gettype", 1, 1, GetType},
    {"isnull", 1, 1, IsNull},
    {"isnotnull", 1, 1, [](In a) { return IsNull(a).transform(Not); }},
    {"isempty", 1, 1, [](In a) -> Bound { return Not(IsNotEmpty(a[0])); }},
    {"isnotempty", 1, 1, [](In a) -> Bound { return IsNotEmpty(a[0]); }},
    {"not", 1, 1, [](In a) { return a.As(0, Type::kBool).transform(Not); }},
    {"iff", 3, 3, Choose},
    {"case", 3, kUnlimited, Choose},
    {"coalesce", 2, kUnlimited, Coalesce},
    {"min_of", 2, kUnlimited, Extreme<Function::kLeast>},
    {"max_of", 2, kUnlimited, Extreme<Function::kGreatest>},
    {"assert", 2, 2, Assert},
    {"ceiling", 1, 1, Ceiling},
    {"abs", 1, 1, Absolute},
    {"round", 1, 2, Round},
    {"around", 3, 3, Around},
    {"rand", 0, 1, Random},
    {"tohex", 1, 2, ToHex},
    {"new_guid", 0, 0,
     [](In /*none*/) -> Bound { return plan::Call(plan::kUuid, Function::kNewUuid, {}); }},
    {"reverse", 1, 1,
     [](In a) -> Bound {
       return Make(Type::kString, Function::kReverse, {Convert(a[0], Type::kString)});
     }},
    {"extract", 3, 4, Extract},
    {"extract_all", 2, 3, ExtractAll},
    {"extract_json", 2, 3, ExtractJson},
    {"range", 2, 3, Range},
    {"bag_pack_columns", 1, kUnlimited, PackColumns},
    {"pack_all", 0, kUnlimited, PackColumns},
    {"hash", 1, 2, Hash},
    {"estimate_data_size", 1, kUnlimited, DataSize},
    {"replace", 3, 3, [](In a) { return CallRoutine("replace_regex", {a[2], a[0], a[1]}); }},
});

// The name that a function has now.
std::string_view PresentName(std::string_view name) {
  using Alias = std::pair<std::string_view, std::string_view>;
  static constexpr auto kAliases = std::to_array<Alias>({
      {"toboolean", "tobool"},
      {"todouble", "toreal"},
      {"totime", "totimespan"},
      {"todynamic", "parse_json"},
      {"parsejson", "parse_json"},
      {"toobject", "parse_json"},
      {"notnull", "isnotnull"},
      {"notempty", "isnotempty"},
      {"iif", "iff"},
      {"floor", "bin"},
      {"getmonth", "monthofyear"},
      {"datepart", "datetime_part"},
      {"extractall", "extract_all"},
      {"extractjson", "extract_json"},
      {"pack", "bag_pack"},
      {"pack_dictionary", "bag_pack"},
      {"arraylength", "array_length"},
      {"array_iif", "array_iff"},
      {"array_strcat", "strcat_array"},
      {"parseurl", "parse_url"},
      {"parseurlquery", "parse_urlquery"},
      {"hash_xxhash64", "hash"},
      {"base64_encodestring", "base64_encode_tostring"},
      {"base64_decodestring", "base64_decode_tostring"},
      {"to_utf8", "unicode_codepoints_from_string"},
      {"make_string", "unicode_codepoints_to_string"},
  });
  const auto* found = std::ranges::find(kAliases, name, &Alias::first);
  return found != kAliases.end() ? found->second : name;
}

// --- Functions with several results.

Result<std::vector<Term>> SortArrays(In a) {
  const bool has_option = a.size() > 1 && a.type(a.size() - 1) == Type::kBool;
  RETURN_IF_ERROR(CheckCount(a.name, a.size(), 1, kUnlimited));
  std::vector<Term> results;
  for (std::size_t i = 0; i < a.size() - (has_option ? 1 : 0); ++i) {
    ASSIGN_OR_RETURN(ExpressionPtr sorted,
                     CallRoutine("$sort", {a[0], a[i], plan::Boolean(a.name == "array_sort_desc"),
                                           has_option ? a.values.back() : plan::Boolean(true)}));
    const std::string& name = a.terms[i].name;
    results.push_back({sorted, (name.empty() ? Formatted("array{}", i) : name) + "_sorted"});
  }
  return results;
}

// The properties of the bag that the function's _dynamic form gives.
Result<std::vector<Term>> Spread(In a, std::string_view keys) {
  ASSIGN_OR_RETURN(const ExpressionPtr bag, CallRoutine(Formatted("{}_dynamic", a.name), a.values));
  std::vector<Term> results;
  for (const std::string_view key : Split(keys, ' ')) {
    ASSIGN_OR_RETURN(const ExpressionPtr value, CallRoutine("$member", {bag, plan::Text(key)}));
    const Type type = key == "line_fit"       ? Type::kDynamic
                      : key.ends_with("_idx") ? Type::kLong
                                              : Type::kReal;
    results.push_back({Convert(value, type), Formatted("{}_{}_{}", a.name, a.terms[0].name, key)});
  }
  return results;
}

Bound BindSingle(In a) {
  for (const std::span lowerings : {std::span<const Lowering>(kLowerings), TimeLowerings()}) {
    const auto found = std::ranges::find(lowerings, a.name, &Lowering::name);
    if (found == lowerings.end()) continue;
    RETURN_IF_ERROR(CheckCount(a.name, a.size(), found->least_arguments, found->most_arguments));
    return found->bind(a);
  }
  if (!a.name.starts_with('$') && routines::FindRoutine(a.name) != nullptr) {
    return CallRoutine(a.name, a.values);
  }
  return Fail(ErrorCode::kUnsupported, "the function '{}' is unknown or not supported",
              Abbreviate(a.name));
}

std::string DefaultName(In a) {
  constexpr std::string_view kKeepName =
      "tobool toint tolong todecimal toreal tostring todatetime totimespan toguid tohex parse_json "
      "bin bin_at ceiling round startofday abs sqrt log log2 log10 exp exp2 split parse_csv "
      "format_datetime format_timespan bitset_count_ones series_fir series_iir";
  if (a.size() == 0 || a.terms[0].name.empty()) return "";
  const std::string& name = a.terms[0].name;
  if (IsOneOf(a.name, kKeepName) || a.name.starts_with("binary_") ||
      a.name.starts_with("series_fill_")) {
    return name;
  }
  if (IsOneOf(a.name, "strlen string_size repeat")) return Formatted("{}_{}", a.name, name);
  return a.name == "gettype" ? "type_" + name : a.name == "treepath" ? "tree_" + name : "";
}

}  // namespace

Result<std::vector<Term>> BindFunction(std::string_view name, std::span<const Term> arguments,
                                       plan::Ticks now) {
  ScalarCall call{PresentName(name), arguments, {}, now};
  for (const Term& argument : arguments) call.values.push_back(argument.value);
  if (name == "array_sort_asc" || name == "array_sort_desc") return SortArrays(call);
  if (name == "series_stats") return Spread(call, "min min_idx max max_idx avg stdev variance");
  if (name == "series_fit_line") {
    return Spread(call, "rsquare slope variance rvariance interception line_fit");
  }
  ASSIGN_OR_RETURN(ExpressionPtr value, BindSingle(call));
  return std::vector<Term>{{std::move(value), DefaultName(call)}};
}

Result<ExpressionPtr> CallFunction(std::string_view name, const Expressions& arguments) {
  if (name.starts_with('$')) return CallRoutine(name, arguments);
  std::vector<Term> terms;
  for (const ExpressionPtr& argument : arguments) terms.push_back({argument});
  ASSIGN_OR_RETURN(const std::vector<Term> results, BindFunction(name, terms, 0));
  return results.front().value;
}

}  // namespace parallax::lang::kql

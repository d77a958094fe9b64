#include <algorithm>
#include <array>
#include <bitset>
#include <utility>

#include "base/text.h"
#include "lang/mongo/limits.h"
#include "lang/mongo/parameters.h"
#include "lang/mongo/predicate.h"

namespace parallax::lang::mongo {
namespace {

constexpr int kBadValue = std::to_underlying(Code::kBadValue);

constexpr auto kQueryOperatorsNotOffered = std::to_array<std::string_view>(
    {"$text", "$where", "$near", "$nearSphere", "$geoNear", "$geoWithin", "$within",
     "$geoIntersects", "$minDistance", "$maxDistance"});

constexpr auto kWholeDocumentOperators = std::to_array<std::string_view>(
    {"$and", "$or", "$nor", "$expr", "$jsonSchema", "$comment", "$alwaysTrue", "$alwaysFalse",
     "$sampleRate", "$text", "$where"});

// As against a value to be equal to. A DBRef is a value, and within $elemMatch so is part of one.
bool HoldsOperators(Value value, bool allows_partial_dbref = false) {
  if (!value.is_object() || !FirstName(value).starts_with('$')) return false;
  const bool has_ref = value["$ref"].exists();
  const bool has_id = value["$id"].exists();
  return allows_partial_dbref ? !has_ref && !has_id && !value["$db"].exists() : !has_ref || !has_id;
}

// One alternative stands for itself, so that upserts and indexes see it.
Predicate Joined(Predicate::Kind kind, std::vector<Predicate> children) {
  if (children.size() == 1 && kind != Predicate::Kind::kNor) return std::move(children.front());
  return {.kind = kind, .children = std::move(children)};
}

Predicate Negated(Predicate predicate) {
  Predicate negation{.kind = Predicate::Kind::kNor};
  negation.children.push_back(std::move(predicate));
  return negation;
}

Result<ValueTest> PatternTest(std::string_view pattern, std::string_view flags) {
  if (pattern.contains('\0')) {
    return Refuse(Code::kBadValue, "A regular expression cannot hold a null byte");
  }
  ASSIGN_OR_RETURN(Regex regex, Regex::Compile(pattern, flags));
  return [=, regex = std::move(regex)](Value value) -> Result<bool> {
    if (value.is(Type::kRegex)) return value.pattern() == pattern && value.flags() == flags;
    return value.is_string() || value.is(Type::kSymbol) ? regex.Search(value.string()) : false;
  };
}

Result<ValueTest> PatternTestWithOptions(Value pattern, Value options) {
  if (!pattern.is_string() && !pattern.is(Type::kRegex)) {
    return Needs(kBadValue, "$regex", "a string", pattern);
  }
  if (options.exists() && !options.is_string()) {
    return Needs(kBadValue, "$options", "a string", options);
  }
  if (!pattern.flags().empty() && options.exists()) {
    return Refuse(Code{51075}, "Options are set in both $regex and $options");
  }
  return PatternTest(pattern.is_string() ? pattern.string() : pattern.pattern(),
                     options.string().empty() ? pattern.flags() : options.string());
}

Result<ValueTest> RemainderTest(Value operand) {
  const std::optional<std::int64_t> divisor = Truncated(operand.At(0));
  const std::optional<std::int64_t> remainder = Truncated(operand.At(1));
  if (!operand.is_array() || operand.size() != 2 || !divisor || !remainder || *divisor == 0) {
    return Needs(kBadValue, "$mod", "an array of a divisor other than 0 and a remainder", operand);
  }
  return [=](Value value) {
    const std::optional<std::int64_t> whole = Truncated(value);
    return whole && (*divisor == -1 ? 0 : *whole % *divisor) == *remainder;
  };
}

Result<ValueTest> SizeTest(Value operand) {
  const std::optional<std::int32_t> size = WholeInt32(operand);
  if (!size || *size < 0) return Needs(kBadValue, "$size", "a count", operand);
  return [=](Value value) { return value.is_array() && std::cmp_equal(value.size(), *size); };
}

// Beyond its bits, a number repeats its sign, and binary data is zero.
bool IsBitSet(Value value, std::size_t position) {
  if (value.is_integer()) return (value.integer() >> std::min<std::size_t>(position, 63) & 1) != 0;
  const std::string_view bytes = value.binary();
  return position / 8 < bytes.size() && (bytes[position / 8] >> position % 8 & 1) != 0;
}

Result<std::vector<std::uint32_t>> BitPositions(std::string_view name, Value operand) {
  std::vector<std::uint32_t> positions;
  if (operand.is_array()) {
    for (const auto& [index, element] : operand) {
      const std::optional<std::int32_t> position = WholeInt32(element);
      if (!position || *position < 0) return Needs(kBadValue, name, "positions of bits", element);
      positions.push_back(*position);
    }
    return positions;
  }
  if (!operand.is(Type::kBinary)) {
    const std::optional<std::int64_t> mask = WholeNumber(operand);
    if (!mask || *mask < 0) {
      return Needs(operand.is_number() ? 9 : kBadValue, name, "a mask or positions", operand);
    }
    operand = Value::Int64(*mask);
  }
  const std::size_t bits = operand.is_integer() ? 63 : operand.binary().size() * 8;
  RETURN_IF_ERROR(Context().Room(bits * sizeof(std::uint32_t)));
  for (std::uint32_t position = 0; position < bits; ++position) {
    if (IsBitSet(operand, position)) positions.push_back(position);
  }
  return positions;
}

// $bitsAllSet, $bitsAllClear, $bitsAnySet and $bitsAnyClear.
Result<ValueTest> BitsTest(std::string_view name, Value operand) {
  ASSIGN_OR_RETURN(auto positions, BitPositions(name, operand));
  return [positions = std::move(positions), needs_all = name.contains("All"),
          is_set = name.ends_with("Set")](Value value) {
    if (!value.is(Type::kBinary)) value = WholeNumber(value).transform(Value::Int64).value_or({});
    const auto holds = [&](std::size_t position) { return IsBitSet(value, position) == is_set; };
    return value.exists() && (needs_all ? std::ranges::all_of(positions, holds)
                                        : std::ranges::any_of(positions, holds));
  };
}

class PredicateParser {
 public:
  using Kind = Predicate::Kind;

  PredicateParser(const Variables& variables, bool allows_expression)
      : variables_(variables), allows_expression_(allows_expression) {}

  Result<Predicate> Query(Value query) const {
    std::vector<Predicate> all;
    for (const auto& [name, value] : query) {
      if (name == "$comment") continue;
      const bool is_field = !name.starts_with('$') || IsDbRefField(name);
      ASSIGN_OR_RETURN(all.emplace_back(),
                       is_field ? OnField(name, value) : OnDocument(name, value));
    }
    return Joined(Kind::kAnd, std::move(all));
  }

  // `at` is a predicate with only its path.
  Result<Predicate> OnValue(const Predicate& at, Value condition) const {
    if (HoldsOperators(condition)) return Operators(at, condition);
    if (!condition.is(Type::kRegex)) return Comparison(at, Kind::kEqual, condition);
    return Testing(at, PatternTest(condition.pattern(), condition.flags()));
  }

  static bool IsAboutValue(Value condition) {
    return HoldsOperators(condition, true) &&
           !std::ranges::contains(kWholeDocumentOperators, FirstName(condition));
  }

 private:
  Result<Predicate> OnField(std::string_view dotted, Value condition) const {
    const Predicate at{.dotted = dotted, .path = Split(dotted, '.')};
    if (at.path.size() > kMostLevels) {
      return Refuse(Code{5729100}, "A field path has more than {} steps", kMostLevels);
    }
    return OnValue(at, condition);
  }

  Result<Predicate> OnDocument(std::string_view name, Value operand) const {
    if (name == "$and") return Logical(name, Kind::kAnd, operand);
    if (name == "$or") return Logical(name, Kind::kOr, operand);
    if (name == "$nor") return Logical(name, Kind::kNor, operand);
    if (name == "$jsonSchema") return Testing({}, ParseJsonSchema(operand));
    if (name == "$expr") return Computing(operand);
    if (name == "$sampleRate") return Sampling(operand);
    if (name == "$alwaysTrue" || name == "$alwaysFalse") {
      if (WholeNumber(operand) != 1) return Needs(9, name, "1", operand);
      return Predicate{.kind = name == "$alwaysTrue" ? Kind::kAnd : Kind::kOr};
    }
    return Unknown(name);
  }

  static std::unexpected<Error> Unknown(std::string_view name) {
    if (std::ranges::contains(kQueryOperatorsNotOffered, name)) return Unsupported(name);
    return Refuse(Code::kBadValue, "Unknown operator: {}", Abbreviate(name));
  }

  Result<Predicate> Logical(std::string_view name, Kind kind, Value queries) const {
    if (!queries.is_array() || queries.empty()) {
      return Needs(kBadValue, name, "an array that is not empty", queries);
    }
    std::vector<Predicate> children;
    for (const auto& [index, query] : queries) {
      if (!query.is_object()) return Needs(kBadValue, name, "objects", query);
      ASSIGN_OR_RETURN(children.emplace_back(), Query(query));
    }
    return Joined(kind, std::move(children));
  }

  Result<Predicate> Computing(Value source) const {
    if (!allows_expression_) {
      return Refuse(Code::kBadValue, "$expr can only be applied to the whole document");
    }
    ASSIGN_OR_RETURN(Expression expression, expressions_.Parse(source));
    return Predicate{.kind = Kind::kExpression, .expression = std::move(expression)};
  }

  static Result<Predicate> Sampling(Value rate) {
    if (!rate.is_number() || !(rate.number() >= 0 && rate.number() <= 1)) {
      return Needs(kBadValue, "$sampleRate", "a number from 0 to 1", rate);
    }
    return Testing({}, [rate](Value /*document*/) { return RandomFraction() < rate.number(); });
  }

  static Result<Predicate> Testing(Predicate at, Result<ValueTest> test) {
    at.kind = Kind::kTest;
    ASSIGN_OR_RETURN(at.test, std::move(test));
    return at;
  }

  static Result<Predicate> Comparison(Predicate at, Kind kind, Value operand) {
    if (operand.is(Type::kUndefined) || (operand.is(Type::kRegex) && kind != Kind::kEqual)) {
      return Refuse(Code::kBadValue, "A filter cannot compare with {}", Describe(operand));
    }
    at.kind = kind;
    at.operand = operand;
    return at;
  }

  Result<Predicate> Operators(const Predicate& at, Value operators) const {
    std::vector<Predicate> all;
    for (const auto& [name, operand] : operators) {
      if (name != "$options") {
        ASSIGN_OR_RETURN(all.emplace_back(), OneOperator(at, name, operand, operators));
      } else if (!operators["$regex"].exists()) {
        return Refuse(Code::kBadValue, "$options needs a $regex");
      }
    }
    return Joined(Kind::kAnd, std::move(all));
  }

  Result<Predicate> OneOperator(Predicate at, std::string_view name, Value operand,
                                Value siblings) const {
    if (name == "$eq") return Comparison(at, Kind::kEqual, operand);
    if (name == "$lt") return Comparison(at, Kind::kLess, operand);
    if (name == "$lte") return Comparison(at, Kind::kLessOrEqual, operand);
    if (name == "$gt") return Comparison(at, Kind::kGreater, operand);
    if (name == "$gte") return Comparison(at, Kind::kGreaterOrEqual, operand);
    if (name == "$ne") {
      if (operand.is(Type::kRegex)) return Needs(kBadValue, name, "no regex", operand);
      return Comparison(at, Kind::kEqual, operand).transform(Negated);
    }
    if (name == "$in") return Membership(at, name, operand);
    if (name == "$nin") return Membership(at, name, operand).transform(Negated);
    if (name == "$not") return Not(at, operand);
    if (name == "$all") return All(at, operand);
    if (name == "$elemMatch") return ElementMatch(at, operand);
    if (name == "$exists") {
      const Result<Predicate> exists = Testing(at, ValueTest(&Value::exists));
      return operand.truthy() ? exists : exists.transform(Negated);
    }
    if (name == "$type") return Testing(at, ParseTypeTest(operand));
    if (name == "$regex") return Testing(at, PatternTestWithOptions(operand, siblings["$options"]));
    if (name == "$mod") return Testing(at, RemainderTest(operand));
    if (name == "$bitsAllSet" || name == "$bitsAllClear" || name == "$bitsAnySet" ||
        name == "$bitsAnyClear") {
      return Testing(at, BitsTest(name, operand));
    }
    at.opens_last_array = false;
    return name == "$size" ? Testing(at, SizeTest(operand)) : Unknown(name);
  }

  Result<Predicate> Membership(Predicate at, std::string_view name, Value values) const {
    if (!values.is_array()) return Needs(kBadValue, name, "an array", values);
    for (const auto& [index, value] : values) {
      if (HoldsOperators(value) || value.is(Type::kUndefined)) {
        return Needs(kBadValue, name, "plain values", value);
      }
      if (value.is(Type::kRegex)) {
        ASSIGN_OR_RETURN(at.children.emplace_back(), OnValue({}, value));
      } else {
        at.set.push_back(value);
      }
    }
    at.set = SortedSet(std::move(at.set));
    if (at.set.size() == 1 && at.children.empty()) return Comparison(at, Kind::kEqual, at.set[0]);
    at.kind = Kind::kIn;
    return at;
  }

  Result<Predicate> Not(const Predicate& at, Value operand) const {
    if (operand.is(Type::kRegex)) return OnValue(at, operand).transform(Negated);
    if (operand.is_object() && !operand.empty()) return Operators(at, operand).transform(Negated);
    return Needs(kBadValue, "$not", "a regex or operators", operand);
  }

  Result<Predicate> All(const Predicate& at, Value values) const {
    if (!values.is_array()) return Needs(kBadValue, "$all", "an array", values);
    const auto is_match = [](Value value) { return FirstName(value) == "$elemMatch"; };
    const bool has_matches = is_match(values.At(0));
    std::vector<Predicate> all;
    for (const auto& [index, value] : values) {
      if (has_matches ? !is_match(value) : HoldsOperators(value)) {
        return Needs(kBadValue, "$all", "either only values or only $elemMatch", value);
      }
      ASSIGN_OR_RETURN(all.emplace_back(),
                       has_matches ? ElementMatch(at, value.At(0)) : OnValue(at, value));
    }
    return Joined(values.empty() ? Kind::kOr : Kind::kAnd, std::move(all));
  }

  Result<Predicate> ElementMatch(Predicate at, Value condition) const {
    if (!condition.is_object()) return Needs(kBadValue, "$elemMatch", "an object", condition);
    const bool is_about_value = IsAboutValue(condition);
    at.kind = is_about_value ? Kind::kElementValue : Kind::kElementObject;
    at.opens_last_array = false;
    ASSIGN_OR_RETURN(at.children.emplace_back(),
                     is_about_value ? Operators({}, condition)
                                    : PredicateParser(variables_, false).Query(condition));
    return at;
  }

  const Variables& variables_;
  bool allows_expression_;
  mutable ExpressionParser expressions_{variables_};
};

}  // namespace

Result<ValueTest> ParseTypeTest(Value types) {
  std::bitset<256> wanted;
  bool wants_numbers = false;
  for (const Value given : types.is_array() ? Elements(types) : std::vector{types}) {
    const std::optional<Type> type =
        given.is_string() ? TypeNamed(given.string()) : WholeNumber(given).and_then(TypeNumbered);
    if (type) {
      wanted.set(std::to_underlying(*type));
    } else if (given.string() == "number") {
      wants_numbers = true;
    } else {
      return Needs(given.is_string() || given.is_number() ? kBadValue : 14, "$type",
                   "the name or the number of a type", given);
    }
  }
  if (wanted.none() && !wants_numbers) return Needs(9, "$type", "at least one type", types);
  return [=](Value value) {
    return wanted[std::to_underlying(value.type())] || (wants_numbers && value.is_number());
  };
}

Result<Predicate> ParsePredicate(Value query, const Variables& variables, bool allows_expression) {
  RETURN_IF_ERROR(CheckTerms(query));
  return PredicateParser(variables, allows_expression).Query(query);
}

Result<Predicate> ParseValuePredicate(Value operators, const Variables& variables) {
  return PredicateParser(variables, false).OnValue({}, operators);
}

Result<ValueTest> ParseElementTest(Value condition, const Variables& variables) {
  if (!condition.is_object() && !condition.is(Type::kRegex)) {
    return [=](Value element) { return bson::Equal(element, condition); };
  }
  RETURN_IF_ERROR(CheckTerms(condition));
  const PredicateParser parser(variables, false);
  if (condition.is_object() &&
      (!PredicateParser::IsAboutValue(condition) || FirstName(condition) == "$not")) {
    ASSIGN_OR_RETURN(Predicate query, parser.Query(condition));
    return [query = std::move(query)](Value element) {
      return element.is_object() ? Matcher().Run(query, element) : false;
    };
  }
  ASSIGN_OR_RETURN(Predicate on_field, parser.OnValue({.path = {""}}, condition));
  return
      [on_field = std::move(on_field)](Value element) { return PassesAs(on_field, "", element); };
}

}  // namespace parallax::lang::mongo

#include "lang/mongo/modifier.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <set>
#include <utility>

#include "base/text.h"
#include "lang/mongo/element_order.h"
#include "lang/mongo/parameters.h"
#include "lang/mongo/predicate.h"
#include "lang/mongo/sum.h"

namespace parallax::lang::mongo {
namespace {

std::unexpected<Error> Misapplied(Code code, std::string_view name, std::string_view path,
                                  Value current) {
  return Refuse(code, "Cannot apply {} to the field '{}', which is of type {}", name,
                Abbreviate(path), TypeOf(current));
}

Result<Modifier> ParseSet(std::string_view /*path*/, Value operand, const Variables& /*unused*/) {
  return Setting(operand);
}

Result<Modifier> ParseUnset(std::string_view /*path*/, Value /*any*/, const Variables& /*unused*/) {
  return Setting({});
}

template <bool kAdds>
Result<Modifier> ParseArithmetic(std::string_view path, Value operand,
                                 const Variables& /*unused*/) {
  constexpr std::string_view kName = kAdds ? "$inc" : "$mul";
  if (!operand.is_number()) return Needs(14, kName, "a number", operand);
  return [=](Value current, Context& context) -> Result<Value> {
    if (!current.exists())
      return kAdds ? operand : MultiplyNumbers(operand, Value::Int32(0), context);
    if (!current.is_number()) return Misapplied(Code::kTypeMismatch, kName, path, current);
    ASSIGN_OR_RETURN(const Value result,
                     (kAdds ? AddNumbers : MultiplyNumbers)(operand, current, context));
    if (current.is_integer() && operand.is_integer() && !result.is_integer()) {
      return Refuse(Code::kBadValue, "{} would overflow the field '{}'", kName, Abbreviate(path));
    }
    return result.type() == current.type() && !IsNan(result) && bson::Equal(result, current)
               ? current
               : result;
  };
}

template <bool kKeepsLeast>
Result<Modifier> ParseExtreme(std::string_view /*path*/, Value operand,
                              const Variables& /*unused*/) {
  return [=](Value current, Context& /*context*/) {
    const bool replaces = kKeepsLeast ? Less(operand, current) : Less(current, operand);
    return replaces || !current.exists() ? operand : current;
  };
}

Result<Modifier> ParseCurrentDate(std::string_view /*path*/, Value operand,
                                  const Variables& variables) {
  const std::int64_t now = variables.now().time_since_epoch().count();
  const std::string_view type = operand.size() == 1 ? operand["$type"].string() : "";
  if (operand.is(Type::kBoolean) || type == "date") return Setting(Value::Date(now));
  if (type != "timestamp") {
    return Needs(2, "$currentDate", "true, {$type: 'date'} or {$type: 'timestamp'}", operand);
  }
  return [now](Value /*current*/, Context& /*context*/) {
    static std::atomic<std::uint32_t> increment = 0;
    return Value::Timestamp(static_cast<std::uint32_t>(now / 1000), ++increment);
  };
}

Result<Modifier> ParseBit(std::string_view path, Value operand, const Variables& /*unused*/) {
  bool is_valid = operand.is_object() && !operand.empty();
  for (const auto& [name, mask] : operand) {
    is_valid &= (name == "and" || name == "or" || name == "xor") && mask.is_integer();
  }
  if (!is_valid) return Needs(2, "$bit", "'and', 'or' or 'xor' with an integer", operand);
  return [=](Value current, Context& /*context*/) -> Result<Value> {
    if (current.exists() && !current.is_integer()) {
      return Misapplied(Code::kBadValue, "$bit", path, current);
    }
    std::int64_t bits = current.integer();
    bool is_long = current.is(Type::kInt64);
    for (const auto& [name, mask] : operand) {
      const std::int64_t other = mask.integer();
      bits = name == "and" ? bits & other : name == "or" ? bits | other : bits ^ other;
      is_long |= mask.is(Type::kInt64);
    }
    return is_long ? Value::Int64(bits) : Value::Integer(bits);
  };
}

// `edit` changes the elements of an array. If the field is absent, it starts from none if
// `creates`, and otherwise is not called.
template <typename Edit>
Modifier EditingArray(std::string_view name, std::string_view path, bool creates, Edit edit) {
  return [=, edit = std::move(edit)](Value current, Context& context) -> Result<Value> {
    if (!current.exists() && !creates) return current;
    if (current.exists() && !current.is_array()) {
      return Misapplied(name == "$pop" ? Code::kTypeMismatch : Code::kBadValue, name, path,
                        current);
    }
    std::vector<Value> elements = Elements(current);
    RETURN_IF_ERROR(edit(elements));
    return context.ArrayOf(elements);
  };
}

Result<Modifier> ParsePush(std::string_view path, Value operand, const Variables& /*unused*/) {
  static const Parameters kPush{2, 2, {{"$each"}, {"$position"}, {"$sort"}, {"$slice"}}};
  std::vector<Value> added = {operand};
  std::optional<std::int64_t> position, slice;
  std::optional<ElementOrder> order;
  if (operand.is_object() && operand["$each"].exists()) {
    ASSIGN_OR_RETURN(const auto given, kPush.Read("$push", operand));
    if (!given[0].is_array()) return Needs(2, "$each", "an array", given[0]);
    added = Elements(given[0]);
    position = WholeNumber(given[1]);
    order = ElementOrder::Parse(given[2]);
    slice = WholeNumber(given[3]);
    if (given[1].exists() && !position) return Needs(2, "$position", "a whole number", given[1]);
    if (given[2].exists() && !order)
      return Needs(2, "$sort", "1, -1 or fields with those", given[2]);
    if (given[3].exists() && !slice) return Needs(2, "$slice", "a whole number", given[3]);
  }
  return EditingArray("$push", path, true, [=](std::vector<Value>& elements) {
    const std::size_t after = position ? Slice(elements, *position, elements.size()).size() : 0;
    elements.insert(elements.end() - after, added.begin(), added.end());
    if (order) order->Sort(elements);
    if (slice) {
      const auto kept =
          *slice < 0 ? Slice(elements, *slice, elements.size()) : Slice(elements, 0, *slice);
      elements = std::vector(kept.begin(), kept.end());
    }
    return Status();
  });
}

Result<Modifier> ParseAddToSet(std::string_view path, Value operand, const Variables& /*unused*/) {
  std::vector<Value> added = {operand};
  if (operand.is_object() && FirstName(operand) == "$each") {
    if (!operand.At(0).is_array()) return Needs(14, "$each", "an array", operand.At(0));
    if (operand.size() > 1) return Needs(2, "$addToSet", "nothing beside $each", operand);
    added = Elements(operand.At(0));
  }
  return EditingArray("$addToSet", path, true, [=](std::vector<Value>& elements) {
    std::set<Value, decltype(&Less)> lacking(added.begin(), added.end(), Less);
    for (const Value element : elements) lacking.erase(element);
    for (const Value value : added) {
      if (lacking.erase(value) != 0) elements.push_back(value);
    }
    return Status();
  });
}

Result<Modifier> ParsePop(std::string_view path, Value operand, const Variables& /*unused*/) {
  const std::int64_t end = WholeNumber(operand).value_or(0);
  if (end != 1 && end != -1) return Needs(9, "$pop", "1 or -1", operand);
  return EditingArray("$pop", path, false, [=](std::vector<Value>& elements) {
    if (!elements.empty()) elements.erase(end == 1 ? elements.end() - 1 : elements.begin());
    return Status();
  });
}

Result<Modifier> ParsePull(std::string_view path, Value operand, const Variables& variables) {
  ASSIGN_OR_RETURN(const ValueTest test, ParseElementTest(operand, variables));
  return EditingArray("$pull", path, false, [=](std::vector<Value>& elements) -> Status {
    for (const Value element : std::exchange(elements, {})) {
      ASSIGN_OR_RETURN(const bool is_pulled, test(element));
      if (!is_pulled) elements.push_back(element);
    }
    return {};
  });
}

Result<Modifier> ParsePullAll(std::string_view path, Value operand, const Variables& /*unused*/) {
  if (!operand.is_array()) return Needs(2, "$pullAll", "an array", operand);
  return EditingArray(
      "$pullAll", path, false, [set = SortedSet(Elements(operand))](std::vector<Value>& elements) {
        std::erase_if(elements, [&](Value v) { return std::ranges::binary_search(set, v, Less); });
        return Status();
      });
}

constexpr auto kModifiers = std::to_array<ModifierKind>({
    {"$set", ParseSet},
    {"$setOnInsert", ParseSet},
    {"$unset", ParseUnset},
    {"$inc", ParseArithmetic<true>},
    {"$mul", ParseArithmetic<false>},
    {"$min", ParseExtreme<true>},
    {"$max", ParseExtreme<false>},
    {"$currentDate", ParseCurrentDate},
    {"$bit", ParseBit},
    {"$push", ParsePush},
    {"$addToSet", ParseAddToSet},
    {"$pop", ParsePop, true},
    {"$pull", ParsePull, true},
    {"$pullAll", ParsePullAll, true},
});

}  // namespace

const ModifierKind* FindModifier(std::string_view name) {
  const auto* found = std::ranges::find(kModifiers, name, &ModifierKind::name);
  return found != kModifiers.end() ? found : nullptr;
}

Modifier Setting(Value value) {
  return [value](Value /*current*/, Context& /*context*/) { return value; };
}

}  // namespace parallax::lang::mongo

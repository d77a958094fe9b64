#include "engine/folding.h"

#include <algorithm>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "engine/functions.h"

namespace parallax::engine {
namespace {

using plan::Expression;
using plan::Function;
using plan::OwnedValue;
using plan::Representation;
using Folded = std::optional<OwnedValue>;
using Operands = std::span<const plan::ExpressionPtr>;

// Of all the strings made on the way. Past it, the work is long enough to need cancelling.
constexpr std::size_t kMostBytes = 4 * limits::kMebibyte;

bool HoldsNull(const OwnedValue& value) { return value.index() == 0; }

bool Fits(const OwnedValue& value, const plan::Type& type) {
  const Representation held = std::min(type.representation(), Representation::kText);
  return HoldsNull(value) || value.index() == std::to_underlying(held) + 1UZ;
}

Folded Compare(Function function, const OwnedValue& a, const OwnedValue& b) {
  if (a.index() != b.index()) return std::nullopt;
  switch (function) {
    case Function::kEqual: return a == b;
    case Function::kNotEqual: return a != b;
    case Function::kLess: return a < b;
    case Function::kLessOrEqual: return a <= b;
    case Function::kGreater: return a > b;
    default: return a >= b;
  }
}

Folded Calculate(Function function, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  switch (function) {
    case Function::kAdd: return __builtin_add_overflow(a, b, &result) ? Folded() : result;
    case Function::kSubtract: return __builtin_sub_overflow(a, b, &result) ? Folded() : result;
    case Function::kMultiply: return __builtin_mul_overflow(a, b, &result) ? Folded() : result;
    case Function::kDivide: return b > 0 ? a / b : Folded();
    case Function::kRemainder: return b > 0 ? a % b : Folded();
    case Function::kBitAnd: return a & b;
    case Function::kBitOr: return a | b;
    default: return std::nullopt;
  }
}

Folded Transform(const Expression& call, const OwnedValue& value) {
  const auto* integer = std::get_if<std::int64_t>(&value);
  const auto* text = std::get_if<std::string>(&value);
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  if (call.function == Function::kNot && std::holds_alternative<bool>(value))
    return !std::get<bool>(value);
  if (call.function == Function::kLower && text != nullptr &&
      std::ranges::all_of(*text, is_ascii)) {
    return AsciiLower(*text);
  }
  if (call.function == Function::kLength && text != nullptr) {
    return static_cast<std::int64_t>(CountCharacters(*text));
  }
  if (integer == nullptr) return std::nullopt;
  if (call.function == Function::kNegate) return Calculate(Function::kSubtract, 0, *integer);
  if (call.function == Function::kIntegerToText) return std::to_string(*integer);
  if (call.function != Function::kCast) return std::nullopt;
  switch (call.type.representation()) {
    case Representation::kBoolean: return *integer != 0;
    case Representation::kWide: return plan::Wide{*integer};
    case Representation::kDouble: return static_cast<double>(*integer);
    default: return value;
  }
}

class Folder {
 public:
  Folded Fold(const Expression& expression) {
    Folded value;
    if (expression.kind == Expression::Kind::kLiteral) {
      value = expression.literal;
    } else if (expression.kind == Expression::Kind::kCall) {
      value = FoldCall(expression);
    } else if (const auto found = columns_.find(expression.column);
               expression.kind == Expression::Kind::kColumn && found != columns_.end()) {
      value = found->second;
    }
    if (const auto* text = value ? std::get_if<std::string>(&*value) : nullptr)
      bytes_ += text->size();
    if (!value || bytes_ > kMostBytes || !Fits(*value, expression.type)) return std::nullopt;
    return value;
  }

  // Learns the columns of a relation that has exactly one row.
  bool FoldRelation(const plan::Relation& relation) {
    if (const auto* values = std::get_if<plan::Values>(&relation.node)) {
      return values->columns.empty();
    }
    const auto* project = std::get_if<plan::Project>(&relation.node);
    return project != nullptr && FoldRelation(*project->input) &&
           std::ranges::all_of(project->columns, [&](const plan::Definition& definition) {
             Folded value = Fold(*definition.value);
             return value && columns_.emplace(definition.column, *std::move(value)).second;
           });
  }

 private:
  Folded FoldCall(const Expression& call) {
    if (call.function == Function::kCase) return Choose(call.arguments);
    std::vector<OwnedValue> values;
    values.reserve(call.arguments.size());
    for (const plan::ExpressionPtr& argument : call.arguments) {
      Folded value = Fold(*argument);
      if (!value || (call.function == Function::kCoalesce && !HoldsNull(*value))) return value;
      values.push_back(*std::move(value));
    }
    const bool has_null = std::ranges::any_of(values, HoldsNull);
    switch (call.function) {
      case Function::kCoalesce: return OwnedValue();
      case Function::kIsNull: return has_null;
      case Function::kRoutine: return std::nullopt;
      case Function::kIn:
        if (!HoldsNull(values[0]) && std::ranges::contains(std::span(values).subspan(1), values[0]))
          return true;
        return has_null ? OwnedValue() : false;
      case Function::kAnd:
      case Function::kOr: {
        const bool decisive = call.function == Function::kOr;
        if (std::ranges::contains(values, OwnedValue(decisive))) return decisive;
        return has_null ? OwnedValue() : !decisive;
      }
      default: break;
    }
    if (!KernelName(call).empty()) {
      return has_null ? OwnedValue() : CallKernel(call.function, values, call.null_on_error);
    }
    if (call.function >= Function::kEqual && call.function <= Function::kGreaterOrEqual) {
      return has_null ? OwnedValue() : Compare(call.function, values[0], values[1]);
    }
    if (values.size() == 1) return has_null ? OwnedValue() : Transform(call, values[0]);
    const auto* a = values.size() == 2 ? std::get_if<std::int64_t>(values.data()) : nullptr;
    const auto* b = a != nullptr ? std::get_if<std::int64_t>(&values[1]) : nullptr;
    return b != nullptr ? Calculate(call.function, *a, *b) : std::nullopt;
  }

  Folded Choose(Operands operands) {
    for (; operands.size() > 1; operands = operands.subspan(2)) {
      const Folded condition = Fold(*operands[0]);
      if (!condition) return std::nullopt;
      if (*condition == OwnedValue(true)) return Fold(*operands[1]);
    }
    return Fold(*operands[0]);
  }

  std::unordered_map<plan::ColumnId, OwnedValue> columns_;
  std::size_t bytes_ = 0;
};

}  // namespace

std::optional<std::vector<OwnedValue>> FoldRow(const plan::Query& query) {
  Folder folder;
  if (!folder.FoldRelation(*query.root)) return std::nullopt;
  std::vector<OwnedValue> row;
  for (const plan::Output& output : query.outputs) {
    Folded value = folder.Fold(*output.value);
    if (!value) return std::nullopt;
    row.push_back(*std::move(value));
  }
  return row;
}

}  // namespace parallax::engine

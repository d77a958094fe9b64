#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/dataflow/types.h"
#include "plan/expression.h"

// The values of a flow as expressions of the plan.
namespace parallax::lang::dataflow {

using plan::ExpressionPtr;
using plan::Expressions;
using plan::Function;

// Columns below this are for loops that refer to nothing outside themselves, and may be reused.
inline constexpr plan::ColumnId kFirstColumn = 2;

struct Field;

struct Value {
  ExpressionPtr expression;
  Type type;
  // Members or elements that can be had without reading its JSON.
  std::shared_ptr<const std::vector<Field>> parts;
  ExpressionPtr json;  // Of a source's double, which may have more digits than a double holds.
  // Whether `parts`, `json` and `unshaped` only read a source, and so hold good after an outer
  // join.
  bool is_stored = false;
  // Whether it stands for its parts, as columns() does, where a function takes any number.
  bool is_spread = false;
  std::shared_ptr<const Value> unshaped;  // An array, before Reshape cut its elements.
};
using Values = std::vector<Value>;
using Bound = Result<Value>;

// A column of a stream, or a part of a value.
struct Field {
  // A split stands for any of its branches.
  bool HasBeenIn(std::string_view stream) const;

  std::string name;
  Value value;
  std::string origin;                // The step that made it, or last changed it.
  std::vector<std::string> streams;  // Those that it has been in.
  bool is_drifted = false;
};
using Fields = std::vector<Field>;

Value Constant(const Type& type, plan::OwnedValue value);
Value StringConstant(std::string_view text);
Value Make(const Type& type, Function function, Expressions arguments, bool null_on_error = false);
// Fills in the routine's defaults.
Value CallRoutine(const Type& type, std::string_view name, Expressions arguments);
Value When(ExpressionPtr condition, const Value& value);
ExpressionPtr IsTrue(ExpressionPtr condition);  // Never null.
ExpressionPtr Concatenate(std::span<const ExpressionPtr> texts);

bool IsSameName(std::string_view a, std::string_view b);  // Without regard to case.
// The one of this name, or else the first that has it in another case. Null if there is none.
template <typename Named>
const Named* FindNamed(const std::vector<Named>& all, std::string_view name);

// Those that it refers to, outside subqueries and other than the variables of its own loops.
std::set<plan::ColumnId> FreeColumns(const plan::Expression& expression);

// --- Conversions. A value that has no such form becomes null.

bool IsConvertible(const Type& from, const Type& to);
// Between arrays or structures, it changes only how their parts will be read.
Value Convert(const Value& value, const Type& type);
// Refuses types that are not convertible. `format` is a pattern and perhaps a locale, for text.
[[nodiscard]] Bound Cast(const Value& value, const Type& type, const Expressions& format = {});
// Converts them to one type. Fails if that would be kAny and none of them is, unless `may_mix`.
[[nodiscard]] Result<Type> ConvertToCommon(std::span<Value> values, bool may_mix = false);
// As ConvertToCommon, but a drifted value takes on the type of the others.
[[nodiscard]] Result<Type> ConvertToCompare(std::span<Value> values);
// Equal for values that are equal.
ExpressionPtr KeyOf(const Value& value);
[[nodiscard]] Status CheckOrdered(const Type& type);

// --- Nested values.

ExpressionPtr ToJson(const Value& value);
ExpressionPtr ToJsonOrNull(const Value& value);  // Null is the text `null`.
Value FromJson(ExpressionPtr json, const Type& type);

Value MakeArray(Values elements);
Value MakeStruct(Fields members);
// `position` counts from 1. Both give null if there is none.
Value ElementAt(const Value& array, ExpressionPtr position, const Type& type);
Value ValueAtKey(const Value& object, ExpressionPtr key, const Type& type);
// `value.name`. For an array of structures, an array of their members. Nothing if it has none.
std::optional<Value> FindMember(const Value& value, std::string_view name);
// Rebuilds a nested value, so that its JSON has just what `type` has.
Value Reshape(const Value& value, const Type& type);

// A pass over an array. Expressions that refer to its element or position go to Join or Gather.
class Loop {
 public:
  // Its variables are this column and the next.
  Loop(const Value& array, plan::ColumnId column);

  const ExpressionPtr& json() const { return json_; }
  Value element() const;
  Value position() const;

  // Those of `text` that are not null, with commas between them. Null if there are none.
  ExpressionPtr Join(ExpressionPtr text) const;
  // An array of `value` where `condition`, if there is one, holds.
  Value Gather(const Value& value, ExpressionPtr condition = nullptr) const;

 private:
  Value array_;
  ExpressionPtr json_;
  ExpressionPtr position_;
};

// Puts brackets around JSON values and their commas, or null for none.
Value Bracketed(ExpressionPtr list, Type element);

}  // namespace parallax::lang::dataflow

#pragma once

#include <any>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/result.h"
#include "plan/value.h"
#include "routines/dynamic.h"
#include "routines/kernels.h"
#include "routines/types.h"

// A routine is a function of KQL or of data flows, for one row. A front end finds it by name, and
// the plan calls it by number, as Function::kRoutine. Names that start with $ are not for users.
namespace parallax::routines {

class Call;

using Array = Dynamic::Array;
using Bag = Dynamic::Bag;
using In = const Call&;
using Out = Result<Dynamic>;

// A signature reads "string, long=0, dynamic... -> bool". A parameter is a type, or else:
//   text          any value, as tostring() gives it
//   array, bag    a dynamic. If it is of another kind, the result is null
//   json          a dynamic that is read as its text, and is not parsed
// and may end in ? (optional), =value (with that default; = alone is null or empty) or
// ... (any number of them).
// A null argument gives null, unless its parameter is `dynamic`. The result is a type, or else
// `json`, for a dynamic that is returned as its text, or `text`, for a string that may be null.
// A decimal is returned as text too.
//
// The engine may call a routine for values that no row of the result has, so a routine fails only
// on a limit, or on a pattern or an option, which is nearly always constant.
struct Routine {
  std::string_view name;
  std::string_view signature;
  Out (*function)(In);
};

// Each is in a file of its name.
std::span<const Routine> AddressRoutines();
std::span<const Routine> ArrayRoutines();
std::span<const Routine> BagRoutines();
std::span<const Routine> EncodingRoutines();
std::span<const Routine> FlowFormatRoutines();
std::span<const Routine> FlowJsonRoutines();
std::span<const Routine> FlowTextRoutines();
std::span<const Routine> MathRoutines();
std::span<const Routine> ParsingRoutines();
std::span<const Routine> SeriesRoutines();
std::span<const Routine> TextRoutines();
std::span<const Routine> TimeRoutines();
inline constexpr std::array kFamilies = {AddressRoutines,  ArrayRoutines,      BagRoutines,
                                         EncodingRoutines, FlowFormatRoutines, FlowJsonRoutines,
                                         FlowTextRoutines, MathRoutines,       ParsingRoutines,
                                         SeriesRoutines,   TextRoutines,       TimeRoutines};

struct Parameter {
  enum class Kind : std::uint8_t { kPlain, kText, kArray, kBag, kJson };

  Type type = Type::kDynamic;
  Kind kind = Kind::kPlain;
  std::optional<plan::OwnedValue> fallback;
};

// A routine, with its signature read.
struct Entry {
  const Parameter& parameter(std::size_t index) const {
    return parameters[index < parameters.size() ? index : parameters.size() - 1];
  }

  Routine routine;
  Integer number = 0;
  std::vector<Parameter> parameters;
  std::size_t least_arguments = 0;
  std::size_t most_arguments = 0;
  Type result = Type::kDynamic;
  bool gives_json = false;
  bool gives_text = false;
};

// Null if there is none.
const Entry* FindRoutine(std::string_view name);

// The number that stands for ConvertValue. Its arguments are the value, and the two Types.
inline constexpr Integer kConversion = -1;

// Calls one routine, for one row after another. It parses a dynamic argument again only if that has
// moved, so the text of the arguments must not change while it lives.
class Call {
 public:
  Call(Integer number, std::size_t argument_count,
       std::size_t most_bytes = limits::kComputedTextBytes);

  // To be filled in before each Run.
  std::span<plan::Value> arguments() { return values_; }
  [[nodiscard]] Result<plan::OwnedValue> Run();

  // For routines. Each requires an argument of that type.
  std::size_t size() const { return values_.size(); }
  bool flag(std::size_t index) const;
  Integer integer(std::size_t index) const;
  plan::Wide decimal(std::size_t index) const;
  double real(std::size_t index) const;
  Text text(std::size_t index) const;
  const Dynamic& dynamic(std::size_t index) const { return trees_[index].value; }
  const Array& array(std::size_t index) const { return *dynamic(index).get<Array>(); }
  const Bag& bag(std::size_t index) const { return *dynamic(index).get<Bag>(); }
  // The arguments from `first` on, with each array standing for its elements.
  std::vector<const Dynamic*> Flatten(std::size_t first) const;
  // A T made from this call, and kept until a dynamic argument changes.
  template <typename T>
  const T& Derived() const {
    return derived_.has_value() ? std::any_cast<const T&>(derived_) : derived_.emplace<T>(*this);
  }

  // Results are checked anyway. This is for one that could be many times its arguments' size.
  [[nodiscard]] Status CheckSize(plan::Wide bytes) const;

 private:
  struct Tree {
    Text json;
    Dynamic value;
  };

  // False if the result is null.
  Result<bool> Prepare();
  Result<plan::OwnedValue> Evaluate();

  const Entry* entry_;  // Null for kConversion.
  std::size_t most_bytes_;
  std::vector<plan::Value> values_;
  std::vector<Tree> trees_;
  mutable std::any derived_;
};

}  // namespace parallax::routines

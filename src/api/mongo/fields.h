#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "base/result.h"
#include "document/bson.h"

namespace parallax::api::mongo {

// What a field of a command may hold.
enum class Takes : std::uint8_t {
  kAnything,
  kObject,
  kArray,
  kString,
  kFlag,  // A boolean, or a number that stands for one.
  kNumber,
  kCount,      // A number that is not negative.
  kHint,       // The name or the keys of an index.
  kCollation,  // Only the simple one, which compares bytes.
  kNothing,    // MongoDB has it and Parallax has not. It is refused unless it is off or empty.
};

struct Parameter {
  std::string_view name;
  Takes takes = Takes::kAnything;
  bool is_required = false;
};
using Parameters = std::initializer_list<Parameter>;

inline constexpr bool kRequired = true;

// The fields of a command, or of an object in one. A null counts as left out.
class Fields {
 public:
  // Refuses a field that is unknown, repeated, of the wrong type, or absent though required.
  // `context` names the object in messages. Requires at most 64 parameters.
  [[nodiscard]] static Result<Fields> Check(bson::Value object, std::string_view context,
                                            Parameters parameters);

  // As Check, passing over the command's name and the fields that every command takes.
  [[nodiscard]] static Result<Fields> CheckCommand(bson::Value command, Parameters parameters);

  bson::Value operator[](std::string_view name) const {
    const bson::Value value = object_[name];
    return value.is_nullish() ? bson::Value() : value;
  }
  bool Flag(std::string_view name, bool otherwise = false) const {
    const bson::Value value = (*this)[name];
    return value.exists() ? value.truthy() : otherwise;
  }
  std::int64_t Integer(std::string_view name, std::int64_t otherwise = 0) const;

 private:
  explicit Fields(bson::Value object) : object_(object) {}

  bson::Value object_;
};

// A sort by $natural is a hint too. Missing if there is none.
bson::Value HintOf(const Fields& fields);

// Any number, without its fraction and clamped to what fits.
std::int64_t ClampedInteger(bson::Value number);

[[nodiscard]] Status CheckField(std::string_view context, bson::Field field, Takes takes);

}  // namespace parallax::api::mongo

#include "api/mongo/fields.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/format.h"
#include "base/text.h"
#include "lang/mongo/errors.h"

namespace parallax::api::mongo {
namespace {

using lang::mongo::Code;
using lang::mongo::Refuse;

// Those that are not harmless are checked before any command runs.
constexpr auto kCommonFields = std::to_array<std::string_view>(
    {"$db", "lsid", "writeConcern", "readConcern", "$readPreference", "$clusterTime", "maxTimeMS",
     "comment", "apiVersion", "apiStrict", "apiDeprecationErrors"});

// Empty if the value is of a right type.
std::string_view TypeWanted(bson::Value value, Takes takes) {
  switch (takes) {
    case Takes::kObject:
    case Takes::kCollation: return value.is_object() ? "" : "object";
    case Takes::kArray: return value.is_array() ? "" : "array";
    case Takes::kString: return value.is_string() ? "" : "string";
    case Takes::kFlag: return value.is(bson::Type::kBoolean) || value.is_number() ? "" : "bool";
    case Takes::kNumber:
    case Takes::kCount: return value.is_number() ? "" : "number";
    case Takes::kHint: return value.is_string() || value.is_object() ? "" : "string or object";
    default: return "";
  }
}

Status CheckAll(bson::FieldIterator field, std::string_view context, Parameters parameters,
                bool is_command) {
  std::uint64_t seen = 0;
  std::uint64_t given = 0;  // Those that are not null.
  for (; field != bson::FieldsEnd(); ++field) {
    const auto* parameter = std::ranges::find(parameters, field->name, &Parameter::name);
    if (parameter == parameters.end()) {
      if (is_command && std::ranges::contains(kCommonFields, field->name)) continue;
      return Refuse(Code::kIDLUnknownField, "BSON field '{}.{}' is an unknown field.", context,
                    Abbreviate(field->name));
    }
    const std::uint64_t bit = std::uint64_t{1} << (parameter - parameters.begin());
    if ((seen & bit) != 0)
      return Refuse(Code{40413}, "BSON field '{}.{}' is a duplicate field", context, field->name);
    seen |= bit;
    if (field->value.is_nullish()) continue;
    given |= bit;
    RETURN_IF_ERROR(CheckField(context, *field, parameter->takes));
  }
  for (const Parameter& parameter : parameters) {
    if (parameter.is_required && (given & 1) == 0) {
      return Refuse(Code::kIDLFailedToParse, "BSON field '{}.{}' is missing but a required field",
                    context, parameter.name);
    }
    given >>= 1;
  }
  return {};
}

}  // namespace

Status CheckField(std::string_view context, bson::Field field, Takes takes) {
  const auto [name, value] = field;
  if (const std::string_view wanted = TypeWanted(value, takes); !wanted.empty()) {
    return Refuse(Code::kTypeMismatch, "BSON field '{}.{}' is the wrong type '{}', expected {}",
                  context, name, bson::TypeName(value.type()), wanted);
  }
  if (takes == Takes::kCount && ClampedInteger(value) < 0) {
    return Refuse(Code::kBadValue, "BSON field '{}' value must be >= 0, actual value '{}'", name,
                  ClampedInteger(value));
  }
  if (takes == Takes::kCollation && !value.empty() && value["locale"].string() != "simple")
    return lang::mongo::Unsupported("a collation other than 'simple'");
  if (takes == Takes::kNothing && (value.is_object() ? !value.empty() : value.truthy()))
    return lang::mongo::Unsupported(Formatted("the option '{}' of {}", name, context));
  return {};
}

Result<Fields> Fields::Check(bson::Value object, std::string_view context, Parameters parameters) {
  if (!object.is_object()) {
    return Refuse(Code::kTypeMismatch, "BSON field '{}' is the wrong type '{}', expected object",
                  context, bson::TypeName(object.type()));
  }
  RETURN_IF_ERROR(CheckAll(object.begin(), context, parameters, false));
  return Fields(object);
}

Result<Fields> Fields::CheckCommand(bson::Value command, Parameters parameters) {
  bson::FieldIterator field = command.begin();
  const std::string_view name = field->name;
  RETURN_IF_ERROR(CheckAll(++field, name, parameters, true));
  return Fields(command);
}

std::int64_t Fields::Integer(std::string_view name, std::int64_t otherwise) const {
  const bson::Value value = (*this)[name];
  return value.exists() ? ClampedInteger(value) : otherwise;
}

bson::Value HintOf(const Fields& fields) {
  const bson::Value hint = fields[fields["sort"]["$natural"].exists() ? "sort" : "hint"];
  return hint.is_object() && hint.empty() ? bson::Value() : hint;
}

std::int64_t ClampedInteger(bson::Value number) {
  constexpr double kFarthest = 0x1p62;
  if (number.is_integer()) return number.integer();
  if (std::isnan(number.number())) return 0;
  return static_cast<std::int64_t>(std::clamp(number.number(), -kFarthest, kFarthest));
}

}  // namespace parallax::api::mongo

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "plan/type.h"
#include "plan/value.h"

// Kusto's types, and their values one at a time.
namespace parallax::routines {

// With how each is held in a plan::Value.
enum class Type : std::uint8_t {
  kBool,
  kInt,
  kLong,
  kDecimal,   // 34 digits and an exponent, packed in a Wide that sorts as the number does.
  kReal,      // May be NaN or infinite.
  kString,    // Never null.
  kDateTime,  // plan::Ticks, in UTC.
  kTimeSpan,  // Ticks of 100 ns.
  kGuid,      // Text in the 8-4-4-4-12 form, in upper case.
  kDynamic,   // JSON text, but never `null`: that is a null value.
};

plan::Type PlanType(Type type);
// Requires a PlanType, or one that a lake column has. A null of no type is dynamic.
Type TypeOf(const plan::Type& type);

constexpr bool IsInteger(Type type) { return type == Type::kInt || type == Type::kLong; }
constexpr bool IsNumber(Type type) { return type >= Type::kInt && type <= Type::kReal; }

std::string_view TypeName(Type type);    // Such as "long".
std::string_view DotNetName(Type type);  // Such as "System.Int64", and for bool "System.SByte".
// Takes either of those, or another spelling such as "double" or "date".
std::optional<Type> FindType(std::string_view name);

// As tolong() and its kin do: null, or the empty string, if the value has no such form.
plan::OwnedValue ConvertValue(const plan::Value& value, Type from, Type to);

// As tostring() does.
std::string ToString(const plan::Value& value, Type type);

// As a cell of a result in Kusto's REST protocol.
void AppendCell(std::string& json, const plan::Value& value, Type type);

}  // namespace parallax::routines

#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/result.h"
#include "plan/json_path.h"

namespace parallax::routines {

// The most elements that range(), make_list() and the like give, as in Kusto.
inline constexpr std::int64_t kMostElements = 1 << 20;

// A value of the type dynamic, as a tree. What JSON has no type for is held as its string:
// datetimes, timespans, guids, decimals, NaN and the infinities.
class Dynamic {
 public:
  using Array = std::vector<Dynamic>;
  using Bag = std::vector<std::pair<std::string, Dynamic>>;

  // NOLINTBEGIN(google-explicit-constructor): routines return any of these.
  Dynamic() = default;
  Dynamic(std::same_as<bool> auto value) : held_(value) {}
  template <std::integral Number>
    requires(!std::same_as<Number, bool>)
  Dynamic(Number value) : held_(static_cast<std::int64_t>(value)) {}
  Dynamic(double value) : held_(value) {}
  Dynamic(std::string value) : held_(std::move(value)) {}
  Dynamic(std::string_view value) : held_(std::string(value)) {}
  Dynamic(const char* value) : held_(std::string(value)) {}
  Dynamic(Array value) : held_(std::move(value)) {}
  Dynamic(Bag value) : held_(std::move(value)) {}
  template <typename T>
  Dynamic(std::optional<T> value) : Dynamic(value ? Dynamic(*std::move(value)) : Dynamic()) {}
  // NOLINTEND(google-explicit-constructor)

  // Fails if it is malformed, or has too many levels or values.
  [[nodiscard]] static Result<Dynamic> Parse(std::string_view json);
  // Requires an item that is neither an array nor an object.
  static Dynamic OfScalar(const plan::JsonItem& item);

  template <typename T>
  const T* get() const {
    return std::get_if<T>(&held_);
  }
  template <typename T>
  T* get() {
    return std::get_if<T>(&held_);
  }
  bool is_null() const { return held_.index() == 0; }
  // Of an integer or a real, including one that is not finite.
  std::optional<double> number() const;

  std::string ToJson() const;
  // As tostring() does.
  std::string ToString() const;
  // The same for values that are equal, in whatever order their properties are.
  std::string Key() const;
  // As gettype() gives it.
  std::string_view TypeName() const;
  // Roughly that of its JSON.
  std::size_t Bytes() const;

 private:
  void Write(std::string& json, bool is_key) const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, Bag> held_;
};

// The fewest digits that read back, always with a point or an exponent; or NaN or [-]Infinity.
std::string FormatReal(double value);

}  // namespace parallax::routines

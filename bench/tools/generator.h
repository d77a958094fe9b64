#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace parallax::bench {

enum class Shape : std::uint8_t {
  kTelemetry,  // Device readings: nested and regular, about 330 bytes.
  kOrders,     // With arrays of objects and of strings.
  kEvents,     // Each has a few of more than 300 possible properties.
};

// Makes documents from their numbers alone, so any part of a data set can be made by itself.
// Document n happens about 100 ms after document n - 1, from the start of 2026.
struct Generator {
  Shape shape = Shape::kTelemetry;
  std::uint64_t seed = 1;
  std::string id_property = "id";

  // Appends one line of JSON, without its line break.
  void Append(std::string_view id, std::int64_t number, std::string& out) const;
};

// Sixteen hexadecimal digits, unique to `key`, and in no useful order.
std::string DocumentId(std::int64_t key);

}  // namespace parallax::bench

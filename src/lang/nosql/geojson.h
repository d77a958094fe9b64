#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/result.h"
#include "lang/nosql/earth.h"
#include "lang/nosql/value.h"

namespace parallax::lang::nosql {

// A GeoJSON geometry, in one form for all six types.
struct Shape {
  enum class Dimension : std::uint8_t { kPoints, kLines, kPolygons };
  using Path = std::vector<Place>;  // One point, a line or a ring.

  Dimension dimension = Dimension::kPoints;
  // A polygon's outer ring and then its holes. Points and lines have a part each, of one path.
  std::vector<std::vector<Path>> parts;
  std::size_t places = 0;
};

// Checks the form and the ranges, but not whether edges cross. Fails with kInvalidArgument if it is
// not GeoJSON, and with another code if it is but cannot be used.
[[nodiscard]] Result<Shape> ReadShape(const Value& geojson, bool is_planar);

}  // namespace parallax::lang::nosql

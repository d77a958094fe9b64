#include "lang/nosql/geojson.h"

#include <cmath>

#include "base/limits.h"

namespace parallax::lang::nosql {
namespace {

using Dimension = Shape::Dimension;

std::unexpected<Error> Invalid(std::string_view reason) {
  return Fail(ErrorCode::kInvalidArgument, "{}", reason);
}

template <typename Read>
Status ReadEach(const Value& array, const Read& read) {
  if (!array.is(Kind::kArray) || array.Count() == 0)
    return Invalid("The coordinates do not have the form that the type needs.");
  Status status;
  array.ForEach(
      [&](std::string_view, const Value& element) { return (status = read(element)).has_value(); });
  return status;
}

struct ShapeReader {
  Status ReadPlace(const Value& position, Shape::Path& path) {
    const Value x = position.Element(0);
    const Value y = position.Element(1);
    if (!x.is(Kind::kNumber) || !y.is(Kind::kNumber) ||
        !(std::abs(x.number()) + std::abs(y.number()) < 1e100)) {
      return Invalid("A position must be an array of two numbers.");
    }
    if (!is_planar && std::abs(y.number()) > 90)
      return Invalid("Latitude values must be between -90 and 90 degrees.");
    if (++shape.places > limits::kGeometryPositions) {
      return Fail(ErrorCode::kExhausted, "a geometry may have {} positions",
                  limits::kGeometryPositions);
    }
    path.push_back({is_planar ? x.number() : std::remainder(x.number(), 360), y.number()});
    return {};
  }

  Status ReadPath(const Value& positions) {
    Shape::Path& path = shape.parts.back().emplace_back();
    if (shape.dimension == Dimension::kPoints) return ReadPlace(positions, path);
    RETURN_IF_ERROR(
        ReadEach(positions, [&](const Value& position) { return ReadPlace(position, path); }));
    if (shape.dimension == Dimension::kLines)
      return path.size() < 2 ? Invalid("A line needs two positions.") : Status();
    if (path.size() < 4 || path.front().x != path.back().x || path.front().y != path.back().y) {
      return Invalid("A ring needs at least four positions, and must end where it starts.");
    }
    return {};
  }

  Status ReadPart(const Value& coordinates) {
    shape.parts.emplace_back();
    if (shape.dimension != Dimension::kPolygons) return ReadPath(coordinates);
    return ReadEach(coordinates, [&](const Value& ring) { return ReadPath(ring); });
  }

  bool is_planar = false;
  Shape shape;
};

}  // namespace

Result<Shape> ReadShape(const Value& geojson, bool is_planar) {
  const Value type = geojson.Property("type");
  if (type.string() == "GeometryCollection")
    return Fail(ErrorCode::kUnsupported, "GeometryCollection is not supported");
  const bool is_multiple = type.string().starts_with("Multi");
  const std::string_view name = type.string().substr(is_multiple ? 5 : 0);
  if (name != "Point" && name != "LineString" && name != "Polygon")
    return Invalid("The type is not that of a GeoJSON geometry.");
  ShapeReader reader{is_planar};
  if (name != "Point")
    reader.shape.dimension = name == "Polygon" ? Dimension::kPolygons : Dimension::kLines;
  const Value coordinates = geojson.Property("coordinates");
  const auto read_part = [&](const Value& part) { return reader.ReadPart(part); };
  RETURN_IF_ERROR(is_multiple ? ReadEach(coordinates, read_part) : read_part(coordinates));
  return std::move(reader.shape);
}

}  // namespace parallax::lang::nosql

// The one file that includes Boost.Geometry, which is slow to compile.
#include <algorithm>
#include <array>
#include <limits>
#include <ranges>
#include <type_traits>
#include <variant>

// GCC sees uninitialised values in Boost's templates that are not there.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <boost/geometry.hpp>

#include "lang/nosql/functions.h"
#include "lang/nosql/geojson.h"

namespace parallax::lang::nosql {
namespace {

namespace bg = boost::geometry;
using Dimension = Shape::Dimension;
using Plane = bg::cs::cartesian;
using Sphere = bg::cs::spherical_equatorial<bg::degree>;

// Relating two shapes cannot be interrupted, and at worst meets every pair of their edges.
constexpr std::size_t kEdgePairs = 4'000'000;

// A valid shape, as Boost models it.
template <typename Surface>
struct Figure {
  using Point = bg::model::point<double, 2, Surface>;
  using Points = bg::model::multi_point<Point>;
  using Lines = bg::model::multi_linestring<bg::model::linestring<Point>>;
  using Polygons = bg::model::multi_polygon<bg::model::polygon<Point, /*ClockWise=*/false>>;

  Shape shape;
  std::variant<Points, Lines, Polygons> model;
  bool is_inverted = false;  // On the earth, a clockwise ring stands for all that is outside it.
  double area = 0;
};

// Turns outer rings anticlockwise and holes clockwise, and measures the area.
template <typename Surface>
Status OrientRings(Figure<Surface>& figure) {
  for (std::vector<Shape::Path>& rings : figure.shape.parts) {
    for (Shape::Path& ring : rings) {
      double area = 0;
      if constexpr (std::is_same_v<Surface, Sphere>) {
        area = std::remainder(AreaLeftOf(ring), AreaOfEarth());
      } else {
        bg::model::ring<typename Figure<Surface>::Point, /*ClockWise=*/false> model;
        for (const Place& place : ring) model.emplace_back(place.x, place.y);
        area = bg::area(model);
      }
      const bool is_outer = &ring == rings.data();
      if (is_outer != (area >= 0)) std::ranges::reverse(ring);
      figure.is_inverted =
          figure.is_inverted || (is_outer && area < 0 && std::is_same_v<Surface, Sphere>);
      figure.area += is_outer ? std::abs(area) : -std::abs(area);
    }
  }
  if (!figure.is_inverted) return {};
  figure.area = AreaOfEarth() - figure.area;
  if (figure.shape.parts.size() == 1 && figure.shape.parts[0].size() == 1) return {};
  return Fail(ErrorCode::kUnsupported,
              "a clockwise outer ring is not supported beside other rings: reverse it");
}

template <typename Surface>
Result<Figure<Surface>> ReadFigure(const Value& geojson) {
  Figure<Surface> figure;
  ASSIGN_OR_RETURN(figure.shape, ReadShape(geojson, std::is_same_v<Surface, Plane>));
  const auto append = [](auto& points, const Shape::Path& path) {
    for (const Place& place : path) points.emplace_back(place.x, place.y);
  };
  if (figure.shape.dimension == Dimension::kPoints) {
    for (const auto& part : figure.shape.parts) append(std::get<0>(figure.model), part[0]);
  } else if (figure.shape.dimension == Dimension::kLines) {
    auto& lines = figure.model.template emplace<1>();
    for (const auto& part : figure.shape.parts) append(lines.emplace_back(), part[0]);
  } else {
    RETURN_IF_ERROR(OrientRings(figure));
    auto& polygons = figure.model.template emplace<2>();
    for (const auto& rings : figure.shape.parts) {
      append(polygons.emplace_back().outer(), rings[0]);
      for (const auto& hole : std::span(rings).subspan(1))
        append(polygons.back().inners().emplace_back(), hole);
    }
    if (!bg::is_valid(polygons)) {
      return Fail(ErrorCode::kInvalidArgument,
                  "The rings cross, enclose nothing, or are not nested properly.");
    }
  }
  return figure;
}

// The two take no account of inversion.
template <typename Surface>
bool ModelsMeet(const Figure<Surface>& a, const Figure<Surface>& b) {
  if (a.model.index() > b.model.index()) return ModelsMeet(b, a);
  if (const auto* points = std::get_if<0>(&a.model)) {
    return std::visit([&](const auto& other) { return bg::intersects(*points, other); }, b.model);
  }
  if (b.model.index() == 1) return bg::intersects(std::get<1>(a.model), std::get<1>(b.model));
  if (a.model.index() == 1) return bg::intersects(std::get<1>(a.model), std::get<2>(b.model));
  return bg::intersects(std::get<2>(a.model), std::get<2>(b.model));
}

template <typename Surface>
bool ModelIsWithin(const Figure<Surface>& a, const Figure<Surface>& b) {
  if (a.model.index() > b.model.index()) return false;
  if (const auto* points = std::get_if<0>(&a.model)) {
    return std::visit([&](const auto& other) { return bg::within(*points, other); }, b.model);
  }
  if (b.model.index() == 1) return bg::within(std::get<1>(a.model), std::get<1>(b.model));
  if (a.model.index() == 1) return bg::within(std::get<1>(a.model), std::get<2>(b.model));
  return bg::within(std::get<2>(a.model), std::get<2>(b.model));
}

template <typename Surface>
bool Intersect(const Figure<Surface>& a, const Figure<Surface>& b) {
  if (a.is_inverted) return b.is_inverted || !ModelIsWithin(b, a);
  return b.is_inverted ? !ModelIsWithin(a, b) : ModelsMeet(a, b);
}

template <typename Surface>
bool IsWithin(const Figure<Surface>& a, const Figure<Surface>& b) {
  if (a.is_inverted) return b.is_inverted && ModelIsWithin(b, a);
  return b.is_inverted ? !ModelsMeet(a, b) : ModelIsWithin(a, b);
}

double DistanceToEdge(Place place, Place start, Place end, bool is_planar) {
  if (!is_planar) return MetresBetween(place, NearestOnEdge(place, start, end));
  using Point = Figure<Plane>::Point;
  return bg::distance(Point(place.x, place.y),
                      bg::model::segment<Point>({start.x, start.y}, {end.x, end.y}));
}

// From the nearest corner of `from` to an edge of `to`. A point is an edge of no length.
double DistanceFromCorners(const Shape& from, const Shape& to, Context& context) {
  double least = std::numeric_limits<double>::infinity();
  for (const Place& corner : from.parts | std::views::join | std::views::join) {
    for (const Shape::Path& path : to.parts | std::views::join) {
      for (std::size_t end = path.size() > 1 ? 1 : 0; end < path.size() && context.Spend(1024);
           ++end) {
        least = std::min(least, DistanceToEdge(corner, path[end > 0 ? end - 1 : 0], path[end],
                                               context.is_planar));
      }
    }
  }
  return least;
}

enum class Question : std::uint8_t {
  kArea,
  kDistance,
  kIntersects,
  kIsValid,
  kWhyInvalid,
  kWithin
};

Value Validity(const Error* problem) {
  Value::Builder detail(Kind::kObject);
  detail.Add("valid", Value::Boolean(problem == nullptr));
  if (problem != nullptr) detail.Add("reason", Value::String(problem->message));
  return detail.Finish();
}

template <typename Surface>
Value AnswerOn(Question question, const Arguments& a) {
  std::vector<Figure<Surface>> figures;
  for (const Value& geojson : a.values) {
    auto figure = ReadFigure<Surface>(geojson);
    if (figure) {
      figures.push_back(*std::move(figure));
    } else if (figure.error().code != ErrorCode::kInvalidArgument) {
      return a.context.Fail(std::unexpected(figure.error()));
    } else if (question == Question::kWhyInvalid) {
      return Validity(&figure.error());
    } else {
      return question == Question::kIsValid ? Value::Boolean(false) : Value();
    }
  }
  const Figure<Surface>& first = figures.front();
  const Figure<Surface>& last = figures.back();
  const std::size_t pairs = first.shape.places * last.shape.places;
  if (figures.size() > 1 && pairs > kEdgePairs) {
    return a.context.Fail(
        Fail(ErrorCode::kExhausted, "the two geometries have too many positions to compare"));
  }
  a.context.Spend(pairs * 32);
  switch (question) {
    case Question::kArea: return Value::Number(first.area);
    case Question::kIntersects: return Value::Boolean(Intersect(first, last));
    case Question::kIsValid: return Value::Boolean(true);
    case Question::kWhyInvalid: return Validity(nullptr);
    case Question::kWithin: return Value::Boolean(IsWithin(first, last));
    case Question::kDistance: break;
  }
  if (Intersect(first, last)) return Value::Number(0);
  return Value::Number(std::min(DistanceFromCorners(first.shape, last.shape, a.context),
                                DistanceFromCorners(last.shape, first.shape, a.context)));
}

template <Question kQuestion>
Value Answer(const Arguments& a) {
  try {
    return a.context.is_planar ? AnswerOn<Plane>(kQuestion, a) : AnswerOn<Sphere>(kQuestion, a);
  } catch (const std::exception& problem) {
    return a.context.Fail(
        Fail(ErrorCode::kInvalidArgument, "the geometry cannot be used: {}", problem.what()));
  }
}

constexpr auto kSpatialFunctions = std::to_array<Function>({
    {"ST_AREA", "o", Answer<Question::kArea>},
    {"ST_DISTANCE", "oo", Answer<Question::kDistance>},
    {"ST_INTERSECTS", "oo", Answer<Question::kIntersects>},
    {"ST_ISVALID", "d", Answer<Question::kIsValid>},
    {"ST_ISVALIDDETAILED", "d", Answer<Question::kWhyInvalid>},
    {"ST_WITHIN", "oo", Answer<Question::kWithin>},
});

}  // namespace

std::span<const Function> SpatialFunctions() { return kSpatialFunctions; }

}  // namespace parallax::lang::nosql

#include "lang/nosql/earth.h"

#include <cmath>
#include <numbers>

#include <boost/math/quadrature/gauss.hpp>

namespace parallax::lang::nosql {
namespace {

using Quadrature = boost::math::quadrature::gauss<double, 15>;

constexpr double kRadiansPerDegree = std::numbers::pi / 180;
constexpr double kEquatorialRadius = 6'378'137;
constexpr double kPolarRadius = kEquatorialRadius * (1 - 1 / 298.257223563);
constexpr double kSquash = kPolarRadius * kPolarRadius / (kEquatorialRadius * kEquatorialRadius);

struct Vector {
  double x = 0, y = 0, z = 0;
};

Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
Vector operator*(double scale, Vector a) { return {scale * a.x, scale * a.y, scale * a.z}; }
double Dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
double Norm(Vector a) { return std::sqrt(Dot(a, a)); }

// Straight up.
Vector NormalAt(Place place) {
  const double longitude = place.x * kRadiansPerDegree;
  const double latitude = place.y * kRadiansPerDegree;
  return {std::cos(latitude) * std::cos(longitude), std::cos(latitude) * std::sin(longitude),
          std::sin(latitude)};
}

// The normals along an edge, by the angle turned from its start.
struct Edge {
  Edge(Place from, Place to) : start(NormalAt(from)) {
    const Vector end = NormalAt(to);
    const Vector chord = end + -1 * start;
    const Vector across = chord + -Dot(chord, start) * start;
    angle = std::atan2(Norm(across), Dot(start, end));
    // Between opposite places, go by the pole.
    heading = Norm(across) > 1e-14 ? 1 / Norm(across) * across : NormalAt({from.x, from.y + 90});
  }

  Vector At(double turned) const { return std::cos(turned) * start + std::sin(turned) * heading; }
  Vector RateAt(double turned) const { return At(turned + std::numbers::pi / 2); }

  Vector start;
  Vector heading;
  double angle = 0;
};

// The area between the equator and a latitude, for each radian of longitude.
double ZoneArea(double sine) {
  const double e = std::sqrt(1 - kSquash);
  return kPolarRadius * kPolarRadius / 2 *
         (sine / (1 - e * e * sine * sine) + std::atanh(e * sine) / e);
}

}  // namespace

double MetresBetween(Place from, Place to) {
  const Edge edge(from, to);
  const auto squashed = [](Vector v) { return Vector{v.x, v.y, kSquash * v.z}; };
  // The surface under a normal n is at radius * squashed(n) / sqrt(n . squashed(n)).
  const auto speed = [&](double turned) {
    const Vector outward = squashed(edge.At(turned));
    const Vector rate = edge.RateAt(turned);
    const double weight = Dot(edge.At(turned), outward);
    return Norm(squashed(rate) + -Dot(rate, outward) / weight * outward) / std::sqrt(weight);
  };
  return kEquatorialRadius * Quadrature::integrate(speed, 0.0, edge.angle);
}

double AreaOfEarth() { return 4 * std::numbers::pi * ZoneArea(1); }

double AreaLeftOf(std::span<const Place> ring) {
  double latitudes = 0;
  for (const Place& place : ring) latitudes += place.y;
  // Adds up the slivers between each edge and the nearer pole.
  const double pole = ZoneArea(latitudes < 0 ? -1 : 1);
  double area = 0;
  for (std::size_t i = 1; i < ring.size(); ++i) {
    const Edge edge(ring[i - 1], ring[i]);
    const double sweep = edge.start.x * edge.heading.y - edge.start.y * edge.heading.x;
    const auto sliver = [&](double turned) {
      const Vector normal = edge.At(turned);
      const double from_axis = normal.x * normal.x + normal.y * normal.y;
      return from_axis < 1e-20 ? 0 : (pole - ZoneArea(normal.z)) * sweep / from_axis;
    };
    area += Quadrature::integrate(sliver, 0.0, edge.angle);
  }
  return area - std::floor(area / AreaOfEarth()) * AreaOfEarth();
}

Place NearestOnEdge(Place place, Place start, Place end) {
  const Edge edge(start, end);
  const Vector normal = NormalAt(place);
  const double turned = std::atan2(Dot(normal, edge.heading), Dot(normal, edge.start));
  if (turned <= 0 || turned >= edge.angle) {
    return Dot(normal, edge.start) >= Dot(normal, NormalAt(end)) ? start : end;
  }
  const Vector foot = edge.At(turned);
  return {std::atan2(foot.y, foot.x) / kRadiansPerDegree, std::asin(foot.z) / kRadiansPerDegree};
}

}  // namespace parallax::lang::nosql

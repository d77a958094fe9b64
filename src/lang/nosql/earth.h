#pragma once

#include <span>

// Measures on the WGS 84 ellipsoid. As in Cosmos, an edge is the shorter arc that the plane through
// its ends and the earth's centre cuts. Such an edge is a great circle if longitude and latitude
// are drawn on a sphere, so what crosses or contains what can be settled there.
namespace parallax::lang::nosql {

// Longitude and latitude in degrees, or coordinates on a plane.
struct Place {
  double x = 0;
  double y = 0;
};

double MetresBetween(Place from, Place to);

// The square metres to the left of a closed ring: most of the earth, if it runs clockwise.
double AreaLeftOf(std::span<const Place> ring);
double AreaOfEarth();

// The place on an edge that is nearest to `place` on the sphere.
Place NearestOnEdge(Place place, Place start, Place end);

}  // namespace parallax::lang::nosql

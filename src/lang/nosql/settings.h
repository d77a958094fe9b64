#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "document/value.h"

namespace parallax::lang::nosql {

// The settings of a container that change what its queries mean.
struct Settings {
  struct ComputedProperty {
    std::string name;
    std::string query;  // SELECT VALUE ... FROM c
  };
  struct Embedding {
    std::string path;  // Such as /details/vector.
    std::string distance_function;
  };

  std::vector<ComputedProperty> computed_properties;
  std::vector<Embedding> embeddings;
  bool is_planar = false;  // Whether coordinates lie on a plane, rather than on the earth.

  // From computedProperties, vectorEmbeddingPolicy and geospatialConfig in a container's JSON.
  static Settings Of(const document::Value& container);

  // Refuses what a container must not be given.
  [[nodiscard]] Status Check() const;
};

}  // namespace parallax::lang::nosql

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
  struct TextPath {
    std::string path;
    std::string language;
  };

  std::vector<ComputedProperty> computed_properties;
  std::vector<Embedding> embeddings;
  std::vector<TextPath> text_paths;
  std::string text_language = "en-US";  // Of any other path.
  bool is_planar = false;  // Whether coordinates lie on a plane, rather than on the earth.

  // From a container's computedProperties, vectorEmbeddingPolicy, fullTextPolicy and
  // geospatialConfig.
  static Settings Of(const document::Value& container);

  // Refuses what a container must not be given.
  [[nodiscard]] Status Check() const;
};

}  // namespace parallax::lang::nosql

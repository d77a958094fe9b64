#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/result.h"
#include "document/value.h"
#include "external/locations.h"

namespace parallax::flow {

// What one of Azure's linked services comes to here. No error quotes a secret.
struct LinkedService {
  enum class Kind : std::uint8_t { kCosmos, kKusto, kPostgres, kFiles };

  // From the resource's `properties`.
  [[nodiscard]] static Result<LinkedService> Read(const document::Value& properties);

  Kind kind = Kind::kCosmos;
  std::string database;                           // Of this server.
  std::map<std::string, std::string> connection;  // By libpq's keywords.
  external::DataSource location;
};

// Refuses an expression of a pipeline, such as @dataset().name, at any depth.
[[nodiscard]] Status CheckIsLiteral(const document::Value& value);

}  // namespace parallax::flow

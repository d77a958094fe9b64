#pragma once

#include <string>

#include "api/admin/lake_routes.h"
#include "base/result.h"

// The routes for a table's schema. docs/schema.md gives their bodies.
namespace parallax::api::admin {

[[nodiscard]] Result<std::string> DescribeSchema(const LakeCall& call);

// These return once queries and outside readers have the new schema.
[[nodiscard]] Result<std::string> SetRepresentation(const LakeCall& call);
[[nodiscard]] Result<std::string> SetPlainType(const LakeCall& call);

}  // namespace parallax::api::admin

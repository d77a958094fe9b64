#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "document/value.h"
#include "lake/schema.h"

// A table's fields as Spark sees them: in SQL's order and under SQL's names, which files may not
// have. Types are spelled in Spark's JSON.
namespace parallax::spark {

// Its last field is the residual, unless a property has taken that name.
std::string ShownSchema(const lake::Field& root);

// The part of `root` that `wanted`, a part of its shown schema, stands for.
[[nodiscard]] Result<lake::Field> ChooseFields(const lake::Field& root,
                                               const document::Value& wanted);

// The chosen fields that shown names lead through. Empty if there are none.
std::vector<const lake::Field*> FindFields(const lake::Field& root,
                                           std::span<const std::string> names);

}  // namespace parallax::spark

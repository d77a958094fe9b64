#pragma once

#include <arrow/type_fwd.h>

#include "base/result.h"
#include "document/value.h"

namespace parallax::lake {

// Appends a JSON value as `type`, which is the builder's, and fails if that cannot hold it. A
// struct takes only the properties that it has fields for, and a string takes any other value as
// its JSON. Times are in ISO 8601 and UTC, and bytes in Base64. After a failure the builder is of
// no use.
[[nodiscard]] Status AppendJsonValue(arrow::ArrayBuilder& builder, const arrow::DataType& type,
                                     const document::Value& value);

}  // namespace parallax::lake

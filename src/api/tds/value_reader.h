#pragma once

#include "api/tds/bytes.h"
#include "base/result.h"
#include "sql/session.h"

namespace parallax::api::tds {

// Reads a TYPE_INFO and a value into `parameter`. What it gives is always a valid value of its
// type. Table-valued parameters, CLR types and vectors are refused, and xml and json become text.
[[nodiscard]] Status ReadTypedValue(Reader& reader, sql::Parameter& parameter);

}  // namespace parallax::api::tds

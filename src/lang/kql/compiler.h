#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lake/lake.h"
#include "lang/kql/environment.h"
#include "plan/calendar.h"
#include "plan/plan.h"

namespace parallax::lang::kql {

using Properties = std::map<std::string, std::string, std::less<>>;

struct Request {
  std::string_view text;  // In UTF-8.
  std::string_view database;
  plan::Ticks now = 0;
  // For `declare query_parameters`: a string as it is, and any other value as a literal or as text
  // that converts to its type.
  Properties parameters;
};

// What one tabular statement gives.
struct ResultTable {
  std::string name;   // From a last `as`, or else empty.
  plan::Query query;  // Its outputs have the columns' names and types.
  // From `render`: a JSON object, as Kusto's Visualization property. Empty if there is none.
  std::string visualization;
};

struct Program {
  std::vector<ResultTable> results;  // Never empty.
  // From `set`, for the caller to obey or refuse. A name with no value has "true".
  Properties options;
};

// Turns a request into plans over one snapshot of all its tables. An error about the text gives the
// line and column.
[[nodiscard]] Result<Program> Compile(const Request& request, Environment& environment,
                                      lake::Lake& lake);

}  // namespace parallax::lang::kql

#pragma once

#include <string>
#include <vector>

#include "flow/inputs.h"

namespace parallax::flow {

// What a flow reads and writes.
struct Routes {
  std::vector<store::ContainerId> followed;  // Those in whose logs it keeps a place.
  bool needs_history = false;
  std::string source;  // For the status.
  std::string target;
};

// Refuses a container that is missing, a location that is not allowed, and a continuous flow that
// could never be up to date.
[[nodiscard]] Result<Routes> SurveyRoutes(const Services& services, const Binding& binding,
                                          bool is_continuous);

}  // namespace parallax::flow

#include "jobs/status.h"

#include <array>
#include <utility>

namespace parallax::jobs {

std::string_view StateName(State state) {
  constexpr auto kNames = std::to_array({"running", "retrying", "paused", "failed", "idle"});
  return kNames[std::to_underlying(state)];
}

}  // namespace parallax::jobs

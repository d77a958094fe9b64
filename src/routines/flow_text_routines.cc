// The string functions of data flows.

#include <array>

#include "routines/regex.h"
#include "routines/routine.h"

namespace parallax::routines {
namespace {

constexpr auto kFlowTextRoutines = std::to_array<Routine>({
    {"$flow_matches", "string, string -> bool",
     [](In a) -> Out {
       ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(a.text(1)));
       return regex.Matches(a.text(0));
     }},
});

}  // namespace

std::span<const Routine> FlowTextRoutines() { return kFlowTextRoutines; }

}  // namespace parallax::routines

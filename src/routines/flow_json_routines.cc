// The arrays, maps and structures of data flows, which are JSON text.

#include <array>

#include "routines/routine.h"

namespace parallax::routines {
namespace {

constexpr auto kFlowJsonRoutines = std::to_array<Routine>({
    {"$flow_quote", "string -> text", [](In a) -> Out { return Dynamic(a.text(0)).ToJson(); }},
});

}  // namespace

std::span<const Routine> FlowJsonRoutines() { return kFlowJsonRoutines; }

}  // namespace parallax::routines

// Numbers and times to and from text, as data flows have them.

#include <array>

#include "routines/routine.h"

namespace parallax::routines {
namespace {

constexpr auto kFlowFormatRoutines = std::to_array<Routine>({
    {"$flow_real_text", "real -> text", [](In a) -> Out { return FormatReal(a.real(0)); }},
});

}  // namespace

std::span<const Routine> FlowFormatRoutines() { return kFlowFormatRoutines; }

}  // namespace parallax::routines

#pragma once

#include <string>

#include "plan/calendar.h"

// How data flows write values that JSON and text have no one spelling for.
namespace parallax::routines {

// As Java does: 5.0, 1.0E10, NaN. With `is_float`, in the fewest digits that read back as a float.
std::string FlowRealText(double value, bool is_float);
// A number, or a string for NaN and the infinities.
std::string FlowRealJson(double value, bool is_float);

// Such as 2024-02-29 13:05:09.5, with no fraction if that is zero.
std::string FlowTimeText(plan::Ticks ticks);
// A string, such as "2024-02-29T13:05:09.5Z".
std::string FlowTimeJson(plan::Ticks ticks);

}  // namespace parallax::routines

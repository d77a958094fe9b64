#pragma once

#include <chrono>
#include <string>

#include "base/result.h"
#include "document/value.h"
#include "jobs/preset.h"

// What the runtime itself makes of a definition, whatever its kind.
namespace parallax::jobs {

// How long a paused or failing job keeps changes from being trimmed.
[[nodiscard]] Result<std::chrono::seconds> LongestHold(const document::Value& definition);

// Refuses a bad name and any field that the kind does not have.
[[nodiscard]] Status CheckDefinition(const Preset& preset, const document::Value& definition);

// Whether they differ in more than the order of their fields. Fails if they do in one that is
// fixed.
[[nodiscard]] Result<bool> CheckChange(const Preset& preset, const document::Value& before,
                                       const document::Value& after);

// `after`, with each of the kept fields of `before` that it leaves out.
std::string WithKeptFields(const Preset& preset, const document::Value& before,
                           const document::Value& after);

// The definition as it may be shown: without its secrets.
std::string Redact(const Preset& preset, const document::Value& definition);

}  // namespace parallax::jobs

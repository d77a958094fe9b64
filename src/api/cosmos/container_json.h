#pragma once

#include "base/result.h"
#include "document/json_writer.h"
#include "document/value.h"
#include "store/catalog.h"

// A container's settings as Cosmos spells them.
namespace parallax::api::cosmos {

// Refuses, by name, a setting that Parallax would not act on. `current` is the container being
// replaced, or null.
[[nodiscard]] Result<store::ContainerSettings> ReadSettings(const document::Value& definition,
                                                            const store::Container* current);

// Adds the settings to an open object.
void WriteSettings(const store::ContainerSettings& settings, document::JsonWriter& json);

}  // namespace parallax::api::cosmos

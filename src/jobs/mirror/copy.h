#pragma once

#include <string_view>

#include "base/result.h"
#include "jobs/mirror/mapping.h"
#include "jobs/preset.h"
#include "store/store.h"

// {kind: "copy", name, database, container, target: {database, container, partitionKey}, query,
//  softDelete: {path, value}, overwrite}
namespace parallax::jobs::mirror {

inline constexpr std::string_view kCopyKind = "copy";

Preset CopyPreset(store::Store& store);

// What a copy takes from its source, whatever its target is. The spec has no target.
[[nodiscard]] Result<Spec> SpecOfSource(const store::Catalog& catalog,
                                        const Definition& definition);

// Fails with kNotFound if either container is missing.
[[nodiscard]] Result<Spec> SpecOfCopy(const store::Catalog& catalog, const Definition& definition);

}  // namespace parallax::jobs::mirror

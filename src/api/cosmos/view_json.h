#pragma once

#include <optional>
#include <string_view>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "document/json_writer.h"
#include "document/value.h"
#include "store/catalog.h"

// Materialized views in a container's JSON. Newer SDKs call them global secondary indexes.
namespace parallax::api::cosmos {

// Whether a property of a container is one of those below.
bool IsViewProperty(std::string_view name);

// Sets `settings.view` from a new container's JSON, or from that of a replacement for
// call.container, and refuses a view that could not be maintained.
[[nodiscard]] Status ReadView(const Call& call, const document::Value& json,
                              store::ContainerSettings& settings);

// Adds to an open object the container's definition, if it is a view, and the views that it has.
void WriteViews(const Call& call, const store::Container& container, document::JsonWriter& json);

}  // namespace parallax::api::cosmos

#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "store/store.h"

// Saved dashboards, each shown as {name, etag, definition}. Only the page reads a definition.
namespace parallax::api::studio {

std::string ListDashboards(const store::Store& store);

// Takes {definition, etag}. With no etag it only creates, and with one it replaces only that
// version, so that no one saves over another's work unawares.
[[nodiscard]] Result<std::string> PutDashboard(store::Store& store, std::string_view name,
                                               std::string_view body);

[[nodiscard]] Result<std::string> DeleteDashboard(store::Store& store, std::string_view name);

}  // namespace parallax::api::studio

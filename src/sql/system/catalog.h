#pragma once

#include <memory>
#include <string_view>

#include "base/result.h"
#include "sql/system_catalog.h"

// The sys and INFORMATION_SCHEMA views, and the procedures that drivers call. They are written in
// T-SQL, in the .sql files beside this one, over a few tables that base_tables.cc fills.
namespace parallax::sql::system {

// `version` is Parallax's own, for @@VERSION.
[[nodiscard]] Result<std::unique_ptr<SystemCatalog>> MakeCatalog(std::string_view version);

}  // namespace parallax::sql::system

#pragma once

#include <filesystem>
#include <string>

#include "base/result.h"
#include "kusto/tables.h"
#include "lake/lake.h"
#include "store/store.h"

namespace parallax::api::studio {

// Every database, with its containers and tables, as studio/src/api/catalog.ts has them.
std::string DescribeCatalog(const store::Store& store, kusto::Tables& tables);

// What takes room: the parts of the data folder, and each analytical store.
std::string DescribeStorage(const store::Store& store, lake::Lake& lake,
                            const std::filesystem::path& data_folder);

}  // namespace parallax::api::studio

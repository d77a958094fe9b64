#pragma once

#include <cstdint>
#include <filesystem>

#include "api/common/account_key.h"
#include "base/result.h"
#include "cli/commands.h"
#include "region/options.h"

namespace parallax::cli {

// What `parallax serve` was told of regions, but for Options::restart. Before the data folder is
// open there is no `port` and no `key`; once there is, the key must outlive the options.
[[nodiscard]] Result<region::Options> RegionOptionsOf(const ServeArguments& arguments,
                                                      const std::filesystem::path& data_folder,
                                                      std::uint16_t port = 0,
                                                      api::AccountKey* key = nullptr);

}  // namespace parallax::cli

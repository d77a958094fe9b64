#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "region/primary_client.h"
#include "region/protocol.h"

namespace parallax::region {

struct Options {
  Location self;
  Upstream upstream;
  std::filesystem::path data_folder;
  std::uint64_t most_backlog_bytes = 0;  // Of the commits that are kept for regions.
  // Has the server close and open again soon, since its role or its store has changed.
  std::function<void()> restart;
};

}  // namespace parallax::region

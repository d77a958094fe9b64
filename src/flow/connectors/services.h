#pragma once

#include <filesystem>
#include <functional>

#include "base/crypto.h"
#include "store/store.h"

namespace parallax::engine {
class Engine;
}
namespace parallax::external {
class Files;
}
namespace parallax::kusto {
class Tables;
}
namespace parallax::lake {
class Lake;
}

namespace parallax::flow {

// What flows work with. All of it must outlive them.
struct Services {
  std::filesystem::path NewDraft() const { return draft_folder / RandomUuid(); }

  store::Store& store;
  lake::Lake& lake;
  engine::Engine& engine;
  const external::Files& files;
  kusto::Tables& tables;
  std::filesystem::path files_folder;  // What a relative path is within.
  std::filesystem::path draft_folder;  // Emptied at each start of the server.
  std::filesystem::path spool_folder;  // For rows that must outlast a crash.
  // Fails with kOverloaded while clients' writes to the container would. 0 asks only of the disk.
  std::function<Status(store::ContainerId)> admit_write;
};

}  // namespace parallax::flow

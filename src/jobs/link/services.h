#pragma once

#include <functional>

#include "base/result.h"
#include "document/value.h"
#include "store/store.h"

namespace parallax::mongo {
class Collections;
}

namespace parallax::jobs::link {

// What links use of the server.
struct Services {
  store::Store& store;
  mongo::Collections& collections;
  // Reads the definition of a container, as Cosmos spells it.
  std::function<Result<store::ContainerSettings>(const document::Value&)> read_settings;
  // Fails while the container should take no writes.
  std::function<Status(store::ContainerId)> admit_write;
};

}  // namespace parallax::jobs::link

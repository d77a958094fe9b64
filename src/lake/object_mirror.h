#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file_system.h"
#include "base/result.h"
#include "lake/lake.h"
#include "lake/object_store.h"

namespace parallax::lake {

// A lake in an object store, as a file system whose root is LakeOptions::folder. That folder holds:
//
//   outbox/   what has been written and not yet uploaded; as durable as the store's own files
//   cache/    copies of objects, of which the Parquet segments least recently read are dropped
//   outages   when uploads have lately failed
//
// Writing never waits for the object store. Files go up in the background, in an order in which no
// Delta commit comes before a file that it names. Removing does wait, and fails during an outage.
// A file is uploaded once it is synced, unless its name starts with a dot.
class ObjectMirror : public FileSystem {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // `clock` must outlive the mirror.
  [[nodiscard]] static Result<std::unique_ptr<ObjectMirror>> Make(
      std::unique_ptr<ObjectStore> remote, const LakeOptions& options, const Clock& clock);

  // Nothing is uploaded until this, so that the object store can be checked to be the right one.
  virtual void StartUploads() = 0;

  virtual std::string UriOf(const Path& path) const = 0;

  // Blocks until all that was written before the call is uploaded, or an attempt at that fails.
  [[nodiscard]] virtual Status AwaitUploads(Time deadline = Time::max()) = 0;

  // A version has had its retention if the next was made by this time. Nothing during an outage.
  virtual std::optional<Timestamp> RetentionCutoff() const = 0;

  // As List, but gives only the names on the disk, and so never waits for the object store. A Delta
  // log can be read from those alone: if the object store's turns out to have gone further, nothing
  // of that table is uploaded or removed.
  [[nodiscard]] virtual Result<std::vector<std::string>> ListLocal(const Path& folder) = 0;
};

}  // namespace parallax::lake

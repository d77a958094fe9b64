#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/memory.h"
#include "base/result.h"
#include "document/value.h"
#include "lake/chore.h"
#include "lake/lake.h"
#include "store/store.h"

namespace parallax::spark {

// The tables behind Spark's DataFrames. A DataFrame holds a *token*, which names a moment of a
// table's history. So the server owes it nothing: it outlasts a restart, holds up no purge, and can
// be read for as long as time travel can. Thread-safe. What it is given must outlive it.
class Snapshots {
 public:
  Snapshots(store::Store& store, lake::Lake& lake);

  // From {database, container, past?}, gives {token, schema, lake, table}. Without `past`, the
  // snapshot has every write acknowledged before the call, and all of it is in files.
  [[nodiscard]] Result<std::string> Take(const document::Value& request);

  // The analytical TTL is today's. Fails with kExpired once the moment is no longer kept.
  [[nodiscard]] Result<lake::Snapshot> Find(const document::Value& token);

 private:
  struct Recent {
    lake::Snapshot snapshot;
    std::chrono::steady_clock::time_point last_use;
  };

  Result<lake::Snapshot> Load(const store::Container& container, const document::Value& token);
  lake::Rest ForgetIdle();
  void ForgetOlderHalf();
  void ForgetOldest();  // Requires mutex_.

  store::Store& store_;
  lake::Lake& lake_;
  std::mutex mutex_;
  std::map<std::string, Recent> recent_;  // By token. Guarded by mutex_.
  const std::shared_ptr<lake::Chore> forget_idle_;
  lake::ChorePool thread_{"spark", 1, Priority::kBackground};
  const memory::Shrinker shrinker_{[this] { ForgetOlderHalf(); }};
};

}  // namespace parallax::spark

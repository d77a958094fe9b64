#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "jobs/runtime.h"
#include "jobs/scheduler.h"

namespace parallax::api::cosmos {

// Holds a read of a view back until the view has every write acknowledged before the read came.
//
// It goes by the time, not by the session token: SDKs keep tokens by container, so none sends a
// source's to its view unasked. Thread-safe.
class ViewGate {
 public:
  explicit ViewGate(jobs::Runtime& jobs) : jobs_(jobs) {}

  // Whether the call must go through Hold first. Never blocks.
  static bool Stops(const Call& call);

  // Waits on a thread of its own, and then calls `go_on` there with the outcome. If too many
  // are waiting already, it calls `go_on` at once with kOverloaded.
  void Hold(const Call& call, std::move_only_function<void(Status)> go_on);

 private:
  bool Enter(store::ContainerId view);  // False if there is no room.
  void Leave(store::ContainerId view);

  jobs::Runtime& jobs_;
  std::mutex mutex_;
  std::multiset<store::ContainerId> awaited_;  // Once for each waiting read. Guarded by mutex_.
  jobs::Scheduler threads_;
};

}  // namespace parallax::api::cosmos

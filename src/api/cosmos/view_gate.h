#pragma once

#include <functional>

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

  // Waits on a thread of its own, and then calls `go_on` there with the outcome.
  void Hold(const Call& call, std::move_only_function<void(Status)> go_on);

 private:
  jobs::Runtime& jobs_;
  jobs::Scheduler threads_;
};

}  // namespace parallax::api::cosmos

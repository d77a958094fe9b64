#include "api/cosmos/view_gate.h"

#include "api/cosmos/session.h"
#include "jobs/mirror/view.h"

namespace parallax::api::cosmos {
namespace {

// Each waiting read has a thread. One view that is far behind leaves room for the others.
constexpr std::size_t kMostWaitingForOneView = 64;
constexpr std::size_t kMostWaiting = 256;

// SDKs retry a 429. They would end by reporting Cosmos's 404 as a missing document.
Status Refusal(const Error& error) {
  return Fail(error.code == ErrorCode::kTimedOut ? ErrorCode::kOverloaded : error.code,
              "{}; a read with Eventual consistency takes the view as it is", error.message);
}

}  // namespace

bool ViewGate::Stops(const Call& call) {
  return !jobs::mirror::IsCurrent(call.store, *call.container) && !AcceptsStale(call);
}

void ViewGate::Hold(const Call& call, std::move_only_function<void(Status)> go_on) {
  if (!Enter(call.container->id)) {
    return go_on(
        Refusal({ErrorCode::kOverloaded, "too many reads are waiting for views to catch up"}));
  }
  threads_.Run(
      [this, &store = call.store, view = call.container, go_on = std::move(go_on)]() mutable {
        const Status awaited =
            jobs::mirror::AwaitView(store, jobs_, *view, jobs::mirror::kReadPatience);
        Leave(view->id);
        if (awaited || awaited.error().code == ErrorCode::kNotFound) return go_on(awaited);
        go_on(Refusal(awaited.error()));
      });
}

bool ViewGate::Enter(store::ContainerId view) {
  const std::scoped_lock lock(mutex_);
  if (awaited_.size() >= kMostWaiting || awaited_.count(view) >= kMostWaitingForOneView)
    return false;
  awaited_.insert(view);
  return true;
}

void ViewGate::Leave(store::ContainerId view) {
  const std::scoped_lock lock(mutex_);
  awaited_.erase(awaited_.find(view));
}

}  // namespace parallax::api::cosmos

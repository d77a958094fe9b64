#include "api/cosmos/view_gate.h"

#include "api/cosmos/session.h"
#include "jobs/mirror/view.h"

namespace parallax::api::cosmos {

bool ViewGate::Stops(const Call& call) {
  return !jobs::mirror::IsCurrent(call.store, *call.container) && !AcceptsStale(call);
}

void ViewGate::Hold(const Call& call, std::move_only_function<void(Status)> go_on) {
  threads_.Run(
      [this, &store = call.store, view = call.container, go_on = std::move(go_on)]() mutable {
        const Status awaited =
            jobs::mirror::AwaitView(store, jobs_, *view, jobs::mirror::kReadPatience);
        if (awaited || awaited.error().code == ErrorCode::kNotFound) return go_on(awaited);
        const Error& error = awaited.error();
        // SDKs retry a 429. They would end by reporting Cosmos's 404 as a missing document.
        go_on(Fail(error.code == ErrorCode::kTimedOut ? ErrorCode::kOverloaded : error.code,
                   "{}; a read with Eventual consistency takes the view as it is", error.message));
      });
}

}  // namespace parallax::api::cosmos

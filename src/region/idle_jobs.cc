#include "region/idle_jobs.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "jobs/mirror/view.h"
#include "store/replication.h"

namespace parallax::region {
namespace {

constexpr std::chrono::milliseconds kViewWaitSlice{100};  // Between looks for a stop.

std::unexpected<Error> JobsAreElsewhere() {
  return Fail(ErrorCode::kReadOnly, "this server is a read region: jobs run on the primary");
}

class IdleJobs final : public jobs::Runtime {
 public:
  explicit IdleJobs(const store::Store& store) : store_(store) {}

  Result<Applied> Apply(const document::Value& /*definition*/) override {
    return JobsAreElsewhere();
  }
  std::vector<jobs::JobStatus> List() override { return {}; }
  Result<jobs::JobStatus> Find(std::string_view /*name*/) override { return JobsAreElsewhere(); }
  Status Delete(std::string_view /*name*/) override { return JobsAreElsewhere(); }
  Status Pause(std::string_view /*name*/) override { return JobsAreElsewhere(); }
  Status Resume(std::string_view /*name*/) override { return JobsAreElsewhere(); }
  Status Replay(std::string_view /*name*/, const jobs::Start& /*from*/) override {
    return JobsAreElsewhere();
  }

  Status WaitUntil(std::string_view name, store::Sequence sequence,
                   std::chrono::milliseconds timeout, const std::stop_token& stop) override {
    const std::size_t slash = name.find('/');
    if (slash == std::string_view::npos) return JobsAreElsewhere();
    ASSIGN_OR_RETURN(const auto view, store_.catalog()->FindContainer(name.substr(0, slash),
                                                                      name.substr(slash + 1)));
    if (!view->settings.view) return JobsAreElsewhere();
    ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(view->settings.view->source));
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (true) {
      const store::Sequence seen = store_.committed();
      if (jobs::mirror::HasTaken(store_, *view, std::min(sequence, end.sequence))) return {};
      if (stop.stop_requested() || std::chrono::steady_clock::now() >= deadline) break;
      store_.replication().AwaitCommit(seen, kViewWaitSlice);
    }
    return Fail(stop.stop_requested() ? ErrorCode::kCancelled : ErrorCode::kTimedOut,
                "view '{}' has not caught up yet in this region", name);
  }

 private:
  const store::Store& store_;
};

}  // namespace

std::unique_ptr<jobs::Runtime> MakeIdleJobs(const store::Store& store) {
  return std::make_unique<IdleJobs>(store);
}

}  // namespace parallax::region

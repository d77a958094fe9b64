#include "api/cosmos/view_gate.h"

#include <atomic>
#include <future>
#include <latch>
#include <memory>

#include <gtest/gtest.h>

#include "support/check.h"

namespace parallax::api::cosmos {
namespace {

using test::Must;

// Its views catch up only when they are told to.
class SlowJobs final : public jobs::Runtime {
 public:
  Status WaitUntil(std::string_view /*name*/, store::Sequence /*sequence*/,
                   std::chrono::milliseconds /*timeout*/,
                   const std::stop_token& /*stop*/) override {
    caught_up.wait();
    return {};
  }

  Result<Applied> Apply(const document::Value& /*definition*/) override { return Unused(); }
  std::vector<jobs::JobStatus> List() override { return {}; }
  Result<jobs::JobStatus> Find(std::string_view /*name*/) override { return Unused(); }
  Status Delete(std::string_view /*name*/) override { return Unused(); }
  Status Pause(std::string_view /*name*/) override { return Unused(); }
  Status Resume(std::string_view /*name*/) override { return Unused(); }
  Status Replay(std::string_view /*name*/, const jobs::Start& /*from*/) override {
    return Unused();
  }

  std::latch caught_up{1};

 private:
  static std::unexpected<Error> Unused() { return Fail(ErrorCode::kInternal, "unused"); }
};

TEST(ViewGateTest, OnlySoManyReadsWait) {
  const test::TemporaryFolder folder;
  const auto store = Must(store::Store::Open({.folder = folder.path()}));
  const net::Request request;
  const auto read_of = [&](store::ContainerId id) {
    store::Container view{.id = id};
    view.settings.view.emplace();
    return Call{.request = request,
                .store = *store,
                .container = std::make_shared<const store::Container>(view)};
  };
  std::atomic<int> refused = 0;
  std::latch answered(500);
  std::promise<Status> later;
  SlowJobs jobs;
  ViewGate gate(jobs);
  for (store::ContainerId view = 1; view <= 5; ++view) {
    for (int i = 0; i < 100; ++i) {
      gate.Hold(read_of(view), [&](const Status& status) {
        if (!status && status.error().code == ErrorCode::kOverloaded) ++refused;
        answered.count_down();
      });
    }
    EXPECT_EQ(refused.exchange(0), view < 5 ? 100 - 64 : 100);
  }
  jobs.caught_up.count_down();
  answered.wait();
  EXPECT_EQ(refused, 0);
  gate.Hold(read_of(1), [&](const Status& status) { later.set_value(status); });
  Must(later.get_future().get());
}

}  // namespace
}  // namespace parallax::api::cosmos

#include "base/memory.h"

#include <atomic>
#include <fstream>
#include <future>
#include <thread>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "base/limits.h"
#include "base/memory_governor.h"
#include "base/thread_pool.h"
#include "support/check.h"
#include "support/random_json.h"

namespace parallax::memory {
namespace {

using limits::kMebibyte;

// A process of 1,000 MiB, which uses what the test says.
class Memory : public testing::Test {
 protected:
  static void Await(const auto& condition) {
    while (!condition()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  // Close to high pressure, so that the governor looks often.
  std::atomic<std::size_t> used_mebibytes_ = 790;
  const Governor governor_{{.limit_bytes = 1000 * kMebibyte,
                            .pool_bytes = 100 * kMebibyte,
                            .measure = [this] { return used_mebibytes_ * kMebibyte; }}};
};

TEST_F(Memory, TheLargestAnalyticsGivesWayFirst) {
  Claim small(Use::kAnalytics, "a");
  Claim large(Use::kAnalytics, "b");
  Claim query(Use::kQuery, "c");
  Claim request(Use::kTransfer, "d");
  ASSERT_TRUE(small.Resize(10 * kMebibyte) && large.Resize(30 * kMebibyte));
  ASSERT_TRUE(query.Resize(55 * kMebibyte));
  EXPECT_EQ(large.Resize(40 * kMebibyte).error().code, ErrorCode::kOverloaded);
  EXPECT_TRUE(request.Resize(20 * kMebibyte));
  EXPECT_TRUE(large.is_stopped());
  EXPECT_FALSE(large.Resize(30 * kMebibyte));
  EXPECT_FALSE(small.is_stopped() || query.is_stopped());
}

TEST_F(Memory, NothingIsStoppedInVain) {
  Claim analytics(Use::kAnalytics, "a");
  Claim first(Use::kTransfer, "b");
  ASSERT_TRUE(analytics.Resize(10 * kMebibyte) && first.Resize(80 * kMebibyte));
  EXPECT_EQ(Claim(Use::kTransfer, "c").Resize(30 * kMebibyte).error().code, ErrorCode::kOverloaded);
  EXPECT_EQ(Claim(Use::kTransfer, "c").Resize(101 * kMebibyte).error().code, ErrorCode::kExhausted);
  EXPECT_FALSE(analytics.is_stopped());
}

TEST_F(Memory, RandomClaimsStayWithinThePoolAndAreAllGivenBack) {
  test::Dice dice(1);
  {
    std::vector<std::pair<Claim, std::size_t>> claims;
    claims.reserve(16);
    for (int i = 0; i < 16; ++i) claims.emplace_back(Claim(static_cast<Use>(i % 4), "it"), 0);
    for (int round = 0; round < 20'000; ++round) {
      auto& [claim, bytes] = claims[dice.Below(claims.size())];
      const std::size_t wanted = dice.Below(std::size_t{1} << (1 + dice.Below(26)));
      if (claim.is_stopped()) claim.Insist(bytes = 0);
      if (claim.Resize(wanted)) bytes = wanted;
      std::size_t running = 0;
      std::size_t kept = 0;
      for (std::size_t i = 0; i < claims.size(); ++i) {
        if (!claims[i].first.is_stopped()) running += claims[i].second;
        if (static_cast<Use>(i % 4) == Use::kKept) kept += claims[i].second;
      }
      const std::size_t free = claims.size() * Claim::kFreeBytes;
      ASSERT_LE(running, 100 * kMebibyte + free);
      ASSERT_LE(kept, 50 * kMebibyte + free);
    }
  }
  EXPECT_EQ(figures().claimed_bytes, 0U);
}

TEST_F(Memory, CachesShrinkBeforeAnyWorkIsStopped) {
  const Claim query(Use::kAnalytics, "a", std::stop_source());
  const Shrinker cache([this] { used_mebibytes_ -= 100; });
  used_mebibytes_ = 990;
  Await([&] { return used_mebibytes_ < 800; });
  EXPECT_FALSE(query.is_stopped());
  EXPECT_EQ(pressure(), Pressure::kNone);
}

TEST_F(Memory, PressureStopsAnalyticsAndThenRefusesWrites) {
  Claim query(Use::kQuery, "a");
  ASSERT_TRUE(query.Resize(kMebibyte));
  const std::stop_source stop;
  const Claim analytics(Use::kAnalytics, "b", stop);
  const std::stop_callback unwind(stop.get_token(), [this] { used_mebibytes_ = 790; });
  used_mebibytes_ = 900;
  Await([&] { return stop.stop_requested() && pressure() == Pressure::kNone; });
  EXPECT_FALSE(query.is_stopped());

  used_mebibytes_ = 950;
  Await([&] { return query.is_stopped(); });
  EXPECT_EQ(pressure(), Pressure::kCritical);
  EXPECT_FALSE(Claim(Use::kTransfer, "c").Resize(kMebibyte));
  EXPECT_FALSE(CheckRoom("d", 2 * kMebibyte));
  used_mebibytes_ = 790;
  EXPECT_TRUE(AwaitRoom(std::chrono::minutes(1), {}));
}

TEST_F(Memory, APoolsThreadsMakeWayForNewOnesAndLoseNoTask) {
  used_mebibytes_ = 850;
  ThreadPool pool("test", 1, Priority::kNormal);
  const auto is_on_new_thread = [&] {
    std::promise<bool> is_new;
    std::future<bool> answer = is_new.get_future();
    pool.Submit([is_new = std::move(is_new)]() mutable {
      thread_local bool has_worked = false;
      is_new.set_value(!std::exchange(has_worked, true));
    });
    return answer.get();
  };
  ASSERT_TRUE(is_on_new_thread());
  Await(is_on_new_thread);
}

TEST(ControlGroup, TheTightestLimitOfEitherVersionCounts) {
  using Files = std::vector<std::pair<std::string, std::string>>;
  const auto limit = [](const std::string& groups, const Files& files) {
    const test::TemporaryFolder root;
    const auto write = [&](const std::string& name, const std::string& text) {
      std::filesystem::create_directories((root.path() / name).parent_path());
      std::ofstream(root.path() / name) << text << '\n';
    };
    write("proc/self/cgroup", groups);
    for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
    return ControlGroupLimit(root.path());
  };
  EXPECT_EQ(limit("0::/a/b", {{"a/b/memory.max", "max"}}), std::nullopt);
  EXPECT_EQ(limit("0::/a/b", {{"a/b/memory.max", "900"}, {"a/memory.max", "700"}}), 700U);
  EXPECT_EQ(limit("0::/a:b", {{"a:b/memory.max", "900"}, {"a:b/memory.high", "800"}}), 800U);
  EXPECT_EQ(limit("0::/", {{"memory.max", "600"}, {"other/memory.max", "1"}}), 600U);
  EXPECT_EQ(limit("5:cpu:/x\n4:memory:/docker/1\n0::/", {{"memory/memory.limit_in_bytes", "500"}}),
            500U);
}

}  // namespace
}  // namespace parallax::memory

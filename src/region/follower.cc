#include "region/follower.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/log.h"
#include "base/thread_pool.h"
#include "feed/sleep.h"
#include "region/seeding.h"
#include "store/replication.h"

namespace parallax::region {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::seconds kFetchPatience{10};
constexpr std::chrono::milliseconds kFirstPause{20};
constexpr std::chrono::milliseconds kLongestPause{1000};
// A copy that fails may have cost the primary much.
constexpr std::chrono::seconds kPauseAfterCopy{10};
constexpr std::chrono::seconds kKeysPace{1};

}  // namespace

std::string_view Follower::StateName(State state) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"connecting", "following", "disconnected", "diverged", "copying"});
  return kNames[std::to_underlying(state)];
}

Follower::Follower(store::Store& store, const Options& options, Freshness& freshness)
    : store_(store),
      options_(options),
      freshness_(freshness),
      fetcher_(std::bind_front(&Follower::Follow, this)),
      prober_(std::bind_front(&Follower::Probe, this)) {}

Follower::Health Follower::health() const {
  const std::scoped_lock lock(mutex_);
  return health_;
}

void Follower::Report(State state, const std::string& error) {
  const std::scoped_lock lock(mutex_);
  health_.error = error;
  if (std::exchange(health_.state, state) == state) return;
  if (state == State::kFollowing) return log::Info("following the primary");
  (state == State::kDiverged ? log::Error : log::Warning)("not following the primary: " + error,
                                                          {});
}

Result<Page> Follower::Ask(PrimaryClient& client, std::string_view method,
                           std::string_view action) {
  const auto asked = steady_clock::now();
  Result<Page> page = Position::Of(store_).and_then([&](const Position& position) {
    return client.Ask(method, position.Target(options_.self.name, action));
  });
  if (!page) {
    freshness_.FailToLearn(asked, page.error());
    return page;
  }
  // The two clocks may run at slightly different rates.
  freshness_.Learn(std::min(asked + page->held * 99 / 100, steady_clock::now()), page->committed);
  return page;
}

Status Follower::Join(PrimaryClient& client) {
  ASSIGN_OR_RETURN(const Position position, Position::Of(store_));
  ASSIGN_OR_RETURN(const Page page, client.Ask("PUT", position.Target(options_.self.name, ""),
                                               options_.self.endpoint));
  const Location primary{page.primary_name, options_.upstream.endpoint};
  ASSIGN_OR_RETURN(const Location known, Location::LoadPrimary(store_));
  return known == primary ? Status() : primary.SaveAsPrimary(store_);
}

Status Follower::Fetch(PrimaryClient& client) {
  ASSIGN_OR_RETURN(const Page page, Ask(client, "POST", "/commits"));
  const Status applied = store_.replication().Apply(page.commits);
  freshness_.NoteProgress();
  return applied;
}

void Follower::Follow(const std::stop_token& stop) {
  SetUpThread("region", Priority::kNormal);
  PrimaryClient client(options_.upstream, kFetchPatience, stop);
  for (std::chrono::milliseconds pause = kFirstPause; !stop.stop_requested();) {
    Status status = Join(client);
    for (steady_clock::time_point keys_due; status;) {
      if (steady_clock::now() >= keys_due) {
        status = client.CopyKeys(options_.self.name);
        keys_due = steady_clock::now() + kKeysPace;
      }
      if (status) status = Fetch(client);
      if (!status) break;
      Report(State::kFollowing);
      pause = kFirstPause;
    }
    if (status.error().code == ErrorCode::kExpired) {
      Report(State::kCopying, status.error().message);
      status = StageCopy(options_.upstream, options_.self, options_.data_folder, stop);
      if (status) return options_.restart();
      pause = kPauseAfterCopy;
    }
    if (stop.stop_requested()) return;
    const bool has_diverged = status.error().code == ErrorCode::kPreconditionFailed;
    Report(has_diverged ? State::kDiverged : State::kDisconnected, status.error().message);
    feed::SleepUntil(steady_clock::now() + pause, stop);
    pause = std::min(2 * pause, kLongestPause);
  }
}

void Follower::Probe(const std::stop_token& stop) {
  SetUpThread("region-probe", Priority::kNormal);
  PrimaryClient client(options_.upstream, Freshness::kPatience, stop);
  // One answer serves all the reads that came before the question.
  while (freshness_.AwaitQuestion(stop)) std::ignore = Ask(client, "GET", "/position");
}

}  // namespace parallax::region

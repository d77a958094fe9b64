#include "region/publisher.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <thread>
#include <utility>

#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "region/terms.h"

namespace parallax::region {
namespace {

constexpr std::size_t kPageBudgetBytes = 2 * limits::kMebibyte;
constexpr std::chrono::milliseconds kTrimPace{250};
constexpr std::chrono::seconds kSilenceOfGone{10};
constexpr std::chrono::seconds kDrainPatience{5};
constexpr std::chrono::seconds kKeysPatience{5};

// A region that has gone must not fill the disk, and so stop writers.
std::uint64_t RoomForBacklog(const Options& options) {
  std::error_code unknown;  // It then gives the largest number.
  return std::min<std::uint64_t>(options.most_backlog_bytes,
                                 std::filesystem::space(options.data_folder, unknown).available);
}

}  // namespace

Publisher::Publisher(store::Store& store, const Options& options)
    : store_(store),
      replication_(store.replication()),
      options_(options),
      trimmer_(store, "region-backlog", kTrimPace, [this](const std::stop_token&) {
        const Result<std::uint64_t> kept = replication_.TrimShipped(RoomForBacklog(options_));
        if (kept) backlog_bytes_ = *kept;
        return kept != 0U;
      }) {}

Status Publisher::CheckServes(std::string_view region) const {
  if (!replication_.is_read_only()) return {};
  ASSIGN_OR_RETURN(const Location primary, Location::LoadPrimary(store_));
  if (primary.name == region && Find(region)) return {};
  return Fail(ErrorCode::kUnavailable, "'{}' is a read region: follow its primary, '{}' at {}",
              options_.self.name, primary.name, primary.endpoint);
}

Status Publisher::CheckHistory(const Position& position) const {
  const std::vector<store::Epoch> epochs = replication_.epochs();
  const auto epoch = std::ranges::find(epochs, position.epoch, &store::Epoch::id);
  const bool is_current = position.epoch == epochs.back().id;
  std::optional<store::Sequence> shared;
  if (is_current) {
    ASSIGN_OR_RETURN(shared, EndOfTerm(store_, position.term));
  } else if (epoch != epochs.end()) {
    shared = epoch->last;
  }
  if (!shared) {
    return Fail(ErrorCode::kPreconditionFailed,
                "the region's data is of another account than the primary's, or of another fork of "
                "it; to discard that data, start the region with an empty --data");
  }
  if (position.sequence > *shared) {
    return Fail(ErrorCode::kPreconditionFailed,
                "the region has changes that the primary has lost, from sequence {} to {}; to "
                "discard them, start the region with an empty --data",
                *shared + 1, position.sequence);
  }
  if (is_current) return {};
  return Fail(ErrorCode::kExpired, "the primary has been promoted or restored since");
}

Result<store::Subscriber> Publisher::Find(std::string_view region) const {
  const std::vector<store::Subscriber> all = replication_.subscribers();
  const auto found = std::ranges::find(all, region, &store::Subscriber::name);
  if (found != all.end()) return *found;
  return Fail(ErrorCode::kNotFound, "there is no region '{}'", Abbreviate(region));
}

Result<store::Subscriber> Publisher::Admit(std::string_view region,
                                           const Position& position) const {
  RETURN_IF_ERROR(CheckServes(region));
  RETURN_IF_ERROR(CheckHistory(position));
  return Find(region);
}

Page Publisher::PageSince(Time asked) const {
  const auto held = std::chrono::floor<std::chrono::microseconds>(Time::clock::now() - asked);
  return {options_.self.name, store_.committed(), held};
}

Result<Page> Publisher::Join(const Location& region, const Position& position) {
  RETURN_IF_ERROR(Location::CheckName(region.name));
  std::string endpoint;
  if (!region.endpoint.empty()) {
    ASSIGN_OR_RETURN(endpoint, Location::CheckEndpoint(region.endpoint));
  }
  const std::scoped_lock lock(changing_mutex_);
  RETURN_IF_ERROR(CheckServes(region.name));
  const bool wants_copy = position.epoch.empty();
  if (!wants_copy) RETURN_IF_ERROR(CheckHistory(position));
  if (EqualsIgnoreAsciiCase(region.name, options_.self.name)) {
    return Fail(ErrorCode::kInvalidArgument,
                "'{}' is the primary's name: give the region another with --region", region.name);
  }
  const Result<store::Subscriber> known = Find(region.name);
  if (!known && replication_.subscribers().size() >= kMostRegions) {
    return Fail(ErrorCode::kTooLarge,
                "an account can have {} regions: remove one with `parallax regions --remove NAME`",
                kMostRegions);
  }
  if (LastTerm(store_) == "") RETURN_IF_ERROR(BeginTerm(store_));
  // What was kept for it is of no use to a copy.
  if (known && wants_copy) RETURN_IF_ERROR(replication_.Unsubscribe(region.name));
  if (!known || wants_copy || known->details != endpoint)
    RETURN_IF_ERROR(replication_.Subscribe(region.name, endpoint));
  return PageSince(Time::clock::now());
}

Result<Page> Publisher::Commits(std::string_view region, const Position& position) {
  const Time asked = Time::clock::now();
  RETURN_IF_ERROR(Admit(region, position));
  const auto ship = [&] { return replication_.Ship(region, position.sequence, kPageBudgetBytes); };
  Page page = PageSince(asked);
  ASSIGN_OR_RETURN(page.commits, ship());
  std::unique_lock lock(mutex_);
  const bool is_new = last_asked_.insert_or_assign(std::string(region), asked).second;
  KeyTimes& keys = key_times_[std::string(region)];
  keys.taken = keys.asked;
  lock.unlock();
  if (!page.commits.empty() || is_new) return page;
  replication_.AwaitCommit(position.sequence, kLongestPoll);
  page = PageSince(asked);
  ASSIGN_OR_RETURN(page.commits, ship());
  return page;
}

Result<Page> Publisher::Locate(std::string_view region, const Position& position) {
  const Time asked = Time::clock::now();
  RETURN_IF_ERROR(Admit(region, position));
  return PageSince(asked);
}

Result<Page> Publisher::HandOver(std::string_view region, const Position& position) {
  const std::scoped_lock lock(changing_mutex_);
  ASSIGN_OR_RETURN(const store::Subscriber successor, Admit(region, position));
  if (!replication_.is_read_only()) {
    RETURN_IF_ERROR((Location{successor.name, successor.details}.SaveAsPrimary(store_)));
  }
  const Status stopped = replication_.StopWriting();
  log::Info("handing over to a new primary", {{"region", region}});
  // The successor can fetch the rest after the restart too, but writers would wait longer.
  const Time deadline = Time::clock::now() + kDrainPatience;
  while (stopped && Time::clock::now() < deadline &&
         Find(region).value_or(successor).position < store_.committed())
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  options_.restart();
  return stopped.transform([this] { return PageSince(Time::clock::now()); });
}

void Publisher::NoteKeysAsked(std::string_view region) {
  if (!Find(region)) return;
  const std::scoped_lock lock(mutex_);
  key_times_[std::string(region)].asked = Time::clock::now();
}

std::vector<std::string> Publisher::AwaitKeysTaken() const {
  const Time changed = Time::clock::now();
  while (true) {
    std::vector<std::string> lacking;
    bool may_come = false;
    for (const Member& member : members()) {
      const std::scoped_lock lock(mutex_);
      const auto keys = key_times_.find(member.location.name);
      if (keys != key_times_.end() && keys->second.taken > changed) continue;
      lacking.push_back(member.location.name);
      may_come |= member.is_connected;
    }
    if (!may_come || Time::clock::now() > changed + kKeysPatience) return lacking;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

Status Publisher::Remove(std::string_view region) {
  const std::scoped_lock changing(changing_mutex_);
  RETURN_IF_ERROR(replication_.CheckWritable());
  RETURN_IF_ERROR(Find(region));
  RETURN_IF_ERROR(replication_.Unsubscribe(region));
  const std::scoped_lock lock(mutex_);
  last_asked_.erase(std::string(region));
  key_times_.erase(std::string(region));
  return {};
}

std::vector<Publisher::Member> Publisher::members() const {
  std::vector<Member> members;
  const std::scoped_lock lock(mutex_);
  for (store::Subscriber& subscriber : replication_.subscribers()) {
    const auto asked = last_asked_.find(subscriber.name);
    members.push_back(
        {{std::move(subscriber.name), std::move(subscriber.details)},
         asked != last_asked_.end() && Time::clock::now() < asked->second + kSilenceOfGone,
         subscriber.position});
  }
  return members;
}

}  // namespace parallax::region

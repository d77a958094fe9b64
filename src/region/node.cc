#include "region/node.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/format.h"
#include "base/log.h"
#include "region/seeding.h"
#include "region/terms.h"

namespace parallax::region {
namespace {

constexpr std::chrono::seconds kHandoverPatience{30};

std::unexpected<Error> NotPromoted(const Error& cause) {
  return Fail(ErrorCode::kUnavailable,
              "nothing was promoted: {}. If the primary is gone for good, `parallax promote "
              "--force` goes on without the writes that this region lacks",
              cause.message);
}

}  // namespace

std::unexpected<Error> TooStale(Level level, const Error& cause) {
  return Fail(ErrorCode::kUnavailable, "this region cannot serve a read with {} consistency: {}",
              LevelName(level), cause.message);
}

Status Node::PrepareFolder(const Options& options) {
  const std::filesystem::path& data = options.data_folder;
  if (!options.upstream.endpoint.empty()) {
    if (const Status staged = StageFirstCopy(options.upstream, options.self, data); !staged)
      return WithContext("cannot copy the primary", staged.error());
  }
  return InstallStagedCopy(data);
}

Result<std::unique_ptr<Node>> Node::Open(store::Store& store, Options options) {
  if (!options.upstream.endpoint.empty() && !store.replication().is_read_only()) {
    return Fail(ErrorCode::kInvalidArgument,
                "{} is a primary's data folder, and may have writes that {} lacks. To serve it, "
                "leave out --follow; to make a region, give an empty --data",
                options.data_folder.string(), options.upstream.endpoint);
  }
  ASSIGN_OR_RETURN(const std::string term, LastTerm(store));
  if (store.replication().is_read_only()) {
    RETURN_IF_ERROR(RemoveUnfinishedCopy(options.data_folder));
  } else if (!term.empty()) {
    // A server must start even on a full disk. It then goes on with the term before.
    if (const Status begun = BeginTerm(store); !begun)
      log::Warning("cannot record this start for the regions: " + begun.error().message);
  }
  return std::make_unique<Node>(store, std::move(options));
}

Node::Node(store::Store& store, Options options)
    : store_(store),
      replication_(store.replication()),
      options_(std::move(options)),
      freshness_(store),
      publisher_(store, options_) {
  if (!options_.upstream.endpoint.empty()) {
    freshness_.Open();
    follower_ = std::make_unique<Follower>(store, options_, freshness_);
  } else if (is_region()) {
    log::Warning("this is a read region that follows no primary: give --follow, or promote it");
  }
}

void Node::Stop() {
  std::unique_lock lock(mutex_);
  follower_.reset();
  lock.unlock();
  freshness_.Close();
}

Result<std::vector<Location>> Node::Locations(const std::string& own_endpoint) const {
  std::vector<Location> locations = {{options_.self.name, own_endpoint}};
  if (is_region()) {
    ASSIGN_OR_RETURN(Location primary, Location::LoadPrimary(store_));
    if (primary.endpoint.empty()) return locations;
    // One that has handed over gets no more writes, so its readers would fall behind for ever.
    if (std::ranges::contains(replication_.subscribers(), primary.name, &store::Subscriber::name))
      locations.clear();
    locations.insert(locations.begin(), std::move(primary));
    return locations;
  }
  for (Publisher::Member& member : publisher_.members()) {
    if (member.is_connected && !member.location.endpoint.empty())
      locations.push_back(std::move(member.location));
  }
  return locations;
}

std::optional<Follower::Health> Node::health() const {
  const std::scoped_lock lock(mutex_);
  return follower_ == nullptr ? std::nullopt : std::optional(follower_->health());
}

Status Node::AwaitAccountLevel() {
  if (!is_region()) return {};
  const Consistency account = Consistency::Of(*store_.catalog());
  std::optional<Freshness::Need> need = Freshness::Need::Of(account.level, account);
  const Status fresh = need ? freshness_.Await(*std::move(need)) : Status();
  return fresh ? fresh : TooStale(account.level, fresh.error());
}

Status Node::TakeOver() {
  // Writers are stopped only once little is left to fetch.
  if (const Status near = freshness_.Await(Freshness::Need::Latest()); !near)
    return NotPromoted(near.error());
  PrimaryClient client(options_.upstream, kHandoverPatience, {});
  ASSIGN_OR_RETURN(const Position position, Position::Of(store_));
  const Result<Page> last = client.Ask("POST", position.Target(options_.self.name, "/handover"));
  const auto deadline = std::chrono::steady_clock::now() + kHandoverPatience;
  while (last && std::chrono::steady_clock::now() < deadline) {
    const store::Sequence applied = store_.committed();
    if (applied >= last->committed) return {};
    replication_.AwaitCommit(applied, kLongestPoll);
  }
  return Fail(ErrorCode::kUnavailable,
              "the handover did not finish, and the primary may have stopped taking writes, so run "
              "`parallax promote` again: {}",
              last ? "its last commits have not come" : last.error().message);
}

Result<store::Epoch> Node::Promote(bool is_forced) {
  const std::scoped_lock lock(promoting_mutex_);
  if (!is_region() || is_promoted_)
    return Fail(ErrorCode::kInvalidArgument, "this server is the primary already");
  if (!is_forced) RETURN_IF_ERROR(TakeOver());
  Stop();
  const Status begun =
      HasStagedCopy(options_.data_folder)
          ? Fail(ErrorCode::kUnavailable, "the region is restarting with a new copy: try again")
          : replication_.BeginEpoch();
  is_promoted_ = begun.has_value();
  options_.restart();
  RETURN_IF_ERROR(Status(begun));
  const std::vector<store::Epoch> epochs = replication_.epochs();
  const store::Epoch& ended = epochs[epochs.size() - 2];
  log::Info("promoted to primary", {{"after", Formatted("{}", ended.last)}});
  return ended;
}

}  // namespace parallax::region

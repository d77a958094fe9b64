#include "jobs/link/cosmos_follower.h"

#include <algorithm>
#include <set>
#include <utility>

#include "document/json_writer.h"
#include "jobs/link/cosmos_feed.h"

namespace parallax::jobs::link {
namespace {

class CosmosFollower final : public Follower {
 public:
  CosmosFollower(const Services& services, const Settings& settings,
                 std::unique_ptr<CosmosAccount> account, std::string generation)
      : services_(services),
        settings_(settings),
        account_(std::move(account)),
        generation_(std::move(generation)) {}

  Result<Time> Advance(const std::stop_token& stop) override {
    if (std::chrono::steady_clock::now() >= next_listing_) RETURN_IF_ERROR(Relist(stop));
    Time next = next_listing_;
    for (auto& [name, feed] : feeds_) {
      const Result<Time> due = feed.Advance(stop);
      if (!due) return WithContext(name.path(), due.error());
      next = std::min(next, *due);
    }
    return next;
  }

  Status SetGoal(const std::stop_token& stop) override {
    RETURN_IF_ERROR(Relist(stop));
    for (auto& [name, feed] : feeds_) RETURN_IF_ERROR(feed.SetGoal(stop));
    return {};
  }

  bool has_caught_up() const override {
    return std::ranges::all_of(feeds_,
                               [](const auto& each) { return each.second.has_caught_up(); });
  }

  std::vector<Member> members() override {
    std::vector<Member> members;
    members.reserve(feeds_.size());
    for (auto& [name, feed] : feeds_) members.push_back(feed.member());
    return members;
  }

  std::chrono::milliseconds lag() const override {
    const Timestamp now = services_.store.clock().Now();
    Timestamp oldest = now;
    for (const auto& [name, feed] : feeds_) oldest = std::min(oldest, feed.current_as_of());
    return now - oldest;
  }

 private:
  Status Relist(const std::stop_token& stop) {
    ASSIGN_OR_RETURN(const std::vector<CosmosAccount::Remote> remotes, account_->List(stop));
    skipped_.clear();
    caveats_.clear();
    std::set<Name> listed;
    for (const CosmosAccount::Remote& remote : remotes) {
      listed.insert(remote.name);
      if (const Status joined = Join(remote); !joined)
        RETURN_IF_ERROR(Skip(remote.name, joined.error()));
    }
    for (const auto& local : ContainersOf(*services_.store.catalog(), settings_.name)) {
      const Name name{local->database_name, local->name};
      if (listed.contains(name) || !settings_.Covers(name) || local->settings.collection) continue;
      feeds_.erase(name);
      RETURN_IF_ERROR(Empty(name, *local, stop));
    }
    next_listing_ = std::chrono::steady_clock::now() + kListingInterval;
    return {};
  }

  Status Join(const CosmosAccount::Remote& remote) {
    auto found = feeds_.find(remote.name);
    if (found != feeds_.end() && found->second.rid() != remote.rid) {
      feeds_.erase(found);
      found = feeds_.end();
    }
    ASSIGN_OR_RETURN(const store::ContainerSettings settings, SettingsOf(remote));
    if (found == feeds_.end()) {
      ASSIGN_OR_RETURN(Target target, Target::Open(services_, settings_, remote.name, settings));
      const CosmosFeed::Context context{services_.store, settings_, *account_, generation_};
      found = feeds_.try_emplace(remote.name, context, remote, std::move(target)).first;
    }
    return found->second.member().target->SetDefaultTtl(settings.default_ttl_seconds);
  }

  // A policy that Parallax does not take is left behind, since the documents do not depend on it.
  Result<store::ContainerSettings> SettingsOf(const CosmosAccount::Remote& remote) {
    document::Parser parser;
    ASSIGN_OR_RETURN(const document::Value* definition, parser.ParseObject(remote.definition));
    const auto read = [&](const std::vector<std::string_view>& names) {
      std::string text;
      document::JsonWriter json(text);
      json.BeginObject();
      for (const std::string_view name : names) {
        if ((*definition)[name].exists()) json.Key(name).Write((*definition)[name]);
      }
      json.EndObject();
      document::Parser chosen;
      return chosen.Parse(text).and_then(
          [&](const document::Value* object) { return services_.read_settings(*object); });
    };
    std::vector<std::string_view> names = {"partitionKey", "uniqueKeyPolicy", "defaultTtl"};
    RETURN_IF_ERROR(read(names));
    for (const std::string_view policy :
         {"geospatialConfig", "computedProperties", "fullTextPolicy", "vectorEmbeddingPolicy",
          "indexingPolicy"}) {
      names.push_back(policy);
      if (const auto tried = read(names); !tried) {
        caveats_[remote.name].push_back("its " + std::string(policy) +
                                        " is not copied: " + tried.error().message);
        names.pop_back();
      }
    }
    return read(names);
  }

  // Its archive stays, and so do its views and grants.
  Status Empty(const Name& name, const store::Container& local, const std::stop_token& stop) {
    caveats_[name].emplace_back("it has been deleted at the source");
    ASSIGN_OR_RETURN(Target target, Target::Open(services_, settings_, name, local.settings));
    if (target.documents() == 0 && target.left_out().empty()) return {};
    RETURN_IF_ERROR(target.Write({}, "deleted", stop));
    target.BeginCensus();
    RETURN_IF_ERROR(target.EndCensus(stop));
    return target.Settle();
  }

  const Services& services_;
  const Settings& settings_;
  const std::unique_ptr<CosmosAccount> account_;
  const std::string generation_;
  std::map<Name, CosmosFeed> feeds_;
  Time next_listing_;
};

}  // namespace

Result<std::unique_ptr<Follower>> FollowCosmos(const Services& services, const Settings& settings,
                                               Throttle& throttle) {
  ASSIGN_OR_RETURN(auto account, CosmosAccount::Make(settings, throttle));
  ASSIGN_OR_RETURN(const Bookmark bookmark, Bookmark::Load(services.store, settings.id));
  RETURN_IF_ERROR(bookmark.Save(services.store, settings.id));
  return std::make_unique<CosmosFollower>(services, settings, std::move(account),
                                          bookmark.generation);
}

}  // namespace parallax::jobs::link

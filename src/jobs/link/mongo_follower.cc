#include "jobs/link/mongo_follower.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/log.h"
#include "base/packing.h"
#include "document/bson_builder.h"
#include "jobs/link/mongo_cluster.h"
#include "jobs/link/mongo_indexes.h"
#include "mongo/collection.h"

namespace parallax::jobs::link {
namespace {

constexpr std::chrono::milliseconds kStreamWait{250};
constexpr std::chrono::seconds kBookmarkInterval{1};
// InvalidResumeToken, ChangeStreamFatalError, ChangeStreamHistoryLost, and BSONObjectTooLarge for a
// change that no stream can pass.
constexpr auto kLostPlaceCodes = std::to_array({260, 280, 286, 10334});

// MongoDB's tokens are hex text that sorts as the changes do, and starts with their cluster time.
// This gives 0 for a token of another make.
std::uint64_t TimeOfToken(std::string_view data) {
  const auto bytes = DecodeHex(data.substr(0, 18)).value_or("");
  return bytes.size() == 9 && bytes[0] == '\x82' ? LoadBigEndian<std::uint64_t>(bytes.substr(1))
                                                 : 0;
}

Name NameOfNamespace(bson::Value ns) {
  return {std::string(ns["db"].string()), std::string(ns["coll"].string())};
}

Result<store::ContainerSettings> SettingsOfCollection(const Name& name, bson::Value description) {
  if (description["type"].string() == "timeseries")
    return Fail(ErrorCode::kUnsupported, "a time series collection has no change stream");
  RETURN_IF_ERROR(store::CheckName("collection", name.container));
  store::ContainerSettings settings;
  bson::Builder options(settings.collection.emplace().options);
  for (const char* option : {"validator", "validationLevel", "validationAction"})
    options.Add(option, description["options"][option]);
  options.Finish();
  ASSIGN_OR_RETURN(settings.partitioning,
                   store::PartitionScheme::Make(store::PartitionScheme::Kind::kHashV2, {"/id"}));
  return settings;
}

struct LinkedCollection {
  explicit LinkedCollection(Target opened) : target(std::move(opened)) {
    Unpacker saved(target.checkpoint());
    for (std::string* field : {&generation, &uuid, &token, &last_loaded}) *field = saved.Bytes();
    is_loading = saved.Number() != 0;
    must_sweep = saved.Number() != 0;
  }

  // Commits the rows that have been gathered.
  Status Save(const std::stop_token& stop) {
    Packer out;
    out.Bytes(generation).Bytes(uuid).Bytes(token).Bytes(last_loaded);
    return target.Write(std::exchange(rows, {}), out.Number(is_loading).Number(must_sweep).Finish(),
                        stop);
  }

  void Reload() {
    is_loading = true;
    must_sweep = !target.checkpoint().empty();
    last_loaded.clear();
    rows.clear();
    stale_ids.clear();
    load.reset();
  }

  Target target;

  // The checkpoint.
  std::string generation;
  std::string uuid;         // Empty if the source no longer has the collection.
  std::string token;        // Its `_data`.
  std::string last_loaded;  // BSON: {_id}. A load that need not sweep goes on from there.
  bool is_loading = false;
  bool must_sweep = false;

  std::unique_ptr<MongoCluster::Cursor> load;
  std::vector<Row> rows;
  std::vector<bson::Value> stale_ids;  // To be looked up. They point into the stream's batch.
};

class MongoFollower final : public Follower {
 public:
  MongoFollower(const Services& services, const Settings& settings,
                std::unique_ptr<MongoCluster> cluster, Bookmark bookmark)
      : services_(services),
        settings_(settings),
        cluster_(std::move(cluster)),
        bookmark_(std::move(bookmark)),
        current_as_of_(services.store.clock().Now()) {}

  Result<Time> Advance(const std::stop_token& stop) override {
    const Status advanced = Step(stop);
    if (advanced) return Time();
    Error error = advanced.error();
    if (!std::ranges::contains(kLostPlaceCodes, error.number)) return std::unexpected(error);
    RETURN_IF_ERROR(Bookmark::Erase(services_.store, settings_.id));
    error.message.insert(0, "it has lost its place, and will load everything again: ");
    log::Warning(Formatted("link '{}': {}", settings_.name, error.message));
    return std::unexpected(error);
  }

  Status SetGoal(const std::stop_token& /*stop*/) override {
    ASSIGN_OR_RETURN(goal_, cluster_->TimeOfLastWrite());
    next_listing_ = {};
    return {};
  }

  bool has_caught_up() const override {
    return !goal_ && std::ranges::none_of(collections_, IsLoading);
  }

  std::vector<Member> members() override {
    std::vector<Member> members;
    members.reserve(collections_.size());
    for (auto& [name, each] : collections_)
      members.push_back({&each.target, each.is_loading, "feed"});
    return members;
  }

  std::chrono::milliseconds lag() const override {
    return std::max(services_.store.clock().Now() - current_as_of_, std::chrono::milliseconds(0));
  }

 private:
  using Entry = std::pair<const Name, LinkedCollection>;

  static bool IsLoading(const Entry& entry) { return entry.second.is_loading; }

  Status Step(const std::stop_token& stop) {
    if (stream_ == nullptr || !stream_->has_more()) RETURN_IF_ERROR(OpenStream());
    if (std::chrono::steady_clock::now() >= next_listing_) RETURN_IF_ERROR(Relist(stop));
    const auto loading = std::ranges::find_if(collections_, IsLoading);
    if (loading == collections_.end()) return ReadChanges(stop);
    was_loading_ = true;
    const Status loaded = LoadBatch(loading->first, loading->second, stop);
    if (!loaded) return WithContext(loading->first.path(), loaded.error());
    return {};
  }

  Status OpenStream() {
    const std::string& token = bookmark_.resume_token;
    ASSIGN_OR_RETURN(stream_,
                     cluster_->Watch(token.empty() ? bson::Value() : bson::Value::Object(token)));
    NoteClusterTime();
    if (!token.empty()) return {};
    bookmark_.resume_token = stream_->reply()["cursor"]["postBatchResumeToken"].bytes();
    if (token.empty()) return Fail(ErrorCode::kUnsupported, "a link needs MongoDB 4.2 or later");
    return bookmark_.Save(services_.store, settings_.id);
  }

  void NoteClusterTime() {
    cluster_time_ = stream_->reply()["$clusterTime"]["clusterTime"].timestamp();
  }

  Status Relist(const std::stop_token& stop) {
    ASSIGN_OR_RETURN(const std::vector<MongoCluster::Remote> remotes, cluster_->List());
    skipped_.clear();
    caveats_.clear();
    std::set<Name> listed;
    for (const MongoCluster::Remote& remote : remotes) {
      const bson::Value description = bson::Value::Object(remote.description);
      if (description["type"].string() == "view") {
        caveats_[remote.name].emplace_back("it is a view, which is not copied");
        continue;
      }
      listed.insert(remote.name);
      for (const char* option : {"capped", "collation", "expireAfterSeconds"}) {
        if (description["options"][option].truthy())
          caveats_[remote.name].push_back(Formatted("its option '{}' is not copied", option));
      }
      const Status joined =
          SettingsOfCollection(remote.name, description).and_then([&](const auto& made) {
            return Join(remote.name, '#' + std::string(description["info"]["uuid"].binary()), made,
                        stop);
          });
      if (!joined) RETURN_IF_ERROR(Skip(remote.name, joined.error()));
    }
    for (const auto& local : ContainersOf(*services_.store.catalog(), settings_.name)) {
      const Name name{local->database_name, local->name};
      if (listed.contains(name) || !settings_.Covers(name) || !local->settings.collection) continue;
      caveats_[name].emplace_back("it has been dropped at the source");
      RETURN_IF_ERROR(Join(name, "", local->settings, stop));
    }
    next_listing_ = std::chrono::steady_clock::now() + kListingInterval;
    return {};
  }

  Status Join(const Name& name, const std::string& uuid, const store::ContainerSettings& settings,
              const std::stop_token& stop) {
    auto found = collections_.find(name);
    if (found == collections_.end()) {
      ASSIGN_OR_RETURN(Target target, Target::Open(services_, settings_, name, settings));
      found = collections_.try_emplace(name, std::move(target)).first;
    }
    LinkedCollection& collection = found->second;
    if (collection.generation == bookmark_.generation && collection.uuid == uuid)
      return collection.is_loading || uuid.empty() ? Status() : UpdateIndexes(name, collection);
    if (collection.generation != bookmark_.generation) collection.token.clear();
    collection.generation = bookmark_.generation;
    collection.uuid = uuid;
    collection.Reload();
    return collection.Save(stop);
  }

  Status UpdateIndexes(const Name& name, const LinkedCollection& collection) {
    ASSIGN_OR_RETURN(const std::vector<std::string> indexes, cluster_->ListIndexes(name));
    ASSIGN_OR_RETURN(const auto caveats,
                     CopyIndexes(services_, collection.target.container(), indexes));
    for (const std::string& caveat : caveats) {
      if (!std::ranges::contains(caveats_[name], caveat)) caveats_[name].push_back(caveat);
    }
    return {};
  }

  Status LoadBatch(const Name& name, LinkedCollection& collection, const std::stop_token& stop) {
    if (collection.load != nullptr) {
      RETURN_IF_ERROR(collection.load->More({}));
    } else {
      const bool resumes = !collection.must_sweep && !collection.last_loaded.empty();
      const bson::Value first =
          resumes ? bson::Value::Object(collection.last_loaded)["_id"] : bson::Value();
      ASSIGN_OR_RETURN(collection.load, cluster_->ReadInOrder(name, first, cluster_time_));
      if (collection.must_sweep) collection.target.BeginCensus();
    }
    bson::Value last;
    for (const bson::Field& document : collection.load->batch())
      collection.rows.push_back(RowOfDocument(last = document.value));
    if (last.exists()) {
      collection.last_loaded.clear();
      bson::Builder(collection.last_loaded).Add("_id", last["_id"]).Finish();
    }
    RETURN_IF_ERROR(collection.Save(stop));
    if (collection.load->has_more()) return {};

    collection.load.reset();
    RETURN_IF_ERROR(collection.target.EndCensus(stop));
    if (!collection.uuid.empty()) RETURN_IF_ERROR(UpdateIndexes(name, collection));
    collection.is_loading = collection.must_sweep = false;
    collection.last_loaded.clear();
    RETURN_IF_ERROR(collection.Save(stop));
    return collection.target.Settle();
  }

  Status ReadChanges(const std::stop_token& stop) {
    // The source closes a cursor that a long load has left idle.
    if (std::exchange(was_loading_, false)) RETURN_IF_ERROR(OpenStream());
    RETURN_IF_ERROR(stream_->More(goal_ ? kStreamWait / 10 : kStreamWait));
    NoteClusterTime();
    RETURN_IF_ERROR(JoinNewCollections(stop));
    bson::Value last;
    for (const bson::Field& event : stream_->batch()) Gather(last = event.value);
    for (auto& [name, collection] : collections_) {
      RETURN_IF_ERROR(cluster_->LookUp(name, std::exchange(collection.stale_ids, {}),
                                       last["clusterTime"].timestamp(), collection.rows));
      if (!collection.rows.empty() || collection.is_loading) RETURN_IF_ERROR(collection.Save(stop));
    }
    current_as_of_ = last.exists() ? TimeOfEvent(last) : services_.store.clock().Now();

    const bson::Value after_batch = stream_->reply()["cursor"]["postBatchResumeToken"];
    const bson::Value token =
        stream_->has_more() && after_batch.exists() ? after_batch : last["_id"];
    if (!token.exists()) return {};
    // An idle shard holds the stream back, so an empty batch alone proves nothing.
    const std::uint64_t reached = TimeOfToken(token["_data"].string());
    if (reached > goal_ || (!last.exists() && (reached == 0 || reached == goal_))) goal_.reset();
    return MoveBookmark(token);
  }

  static Timestamp TimeOfEvent(bson::Value event) {
    if (event["wallTime"].exists())
      return Timestamp(std::chrono::milliseconds(event["wallTime"].milliseconds()));
    return Timestamp(std::chrono::seconds(event["clusterTime"].timestamp() >> 32));
  }

  // One that the listing then lacks is gone again, so its changes no longer matter.
  Status JoinNewCollections(const std::stop_token& stop) {
    for (const bson::Field& event : stream_->batch()) {
      const bool is_rename = event.value["operationType"].string() == "rename";
      const Name name = NameOfNamespace(event.value[is_rename ? "to" : "ns"]);
      if (!name.container.empty() && settings_.Covers(name) && !collections_.contains(name) &&
          !skipped_.contains(name)) {
        return Relist(stop);
      }
    }
    return {};
  }

  void Gather(bson::Value event) {
    const std::string_view operation = event["operationType"].string();
    const std::string_view token = event["_id"]["_data"].string();
    if (operation == "invalidate") {
      for (auto& [name, collection] : collections_) collection.Reload();
      next_listing_ = {};
      return;
    }
    const auto claim = [&](bson::Value ns) -> LinkedCollection* {
      const auto found = collections_.find(NameOfNamespace(ns));
      if (found == collections_.end()) return nullptr;
      if (token <= found->second.token && TimeOfToken(token) != 0) return nullptr;
      found->second.token = token;
      return &found->second;
    };
    const bson::Value key = event["documentKey"];
    if (!key.exists()) {
      for (const char* field : {"ns", "to"}) {
        if (LinkedCollection* collection = claim(event[field])) collection->Reload();
      }
      next_listing_ = {};
    } else if (LinkedCollection* collection = claim(event["ns"])) {
      if (collection->is_loading) return;
      if (operation == "insert" || operation == "replace") {
        collection->rows.push_back(RowOfDocument(event["fullDocument"]));
      } else if (operation == "delete" && key.size() == 1) {
        collection->rows.push_back(
            {Row::Kind::kGone, mongo::Collection::KeyOf(key["_id"]), "", TimeOfEvent(event)});
      } else {
        // A delete from one shard may be half of a move to another.
        collection->stale_ids.push_back(key["_id"]);
      }
    }
  }

  Status MoveBookmark(bson::Value token) {
    const auto now = std::chrono::steady_clock::now();
    has_moved_ |= token.bytes() != bookmark_.resume_token;
    bookmark_.resume_token = token.bytes();
    if (!has_moved_ || now < next_bookmark_) return {};
    for (auto& [name, collection] : collections_) RETURN_IF_ERROR(collection.target.Settle());
    has_moved_ = false;
    next_bookmark_ = now + kBookmarkInterval;
    return bookmark_.Save(services_.store, settings_.id);
  }

  const Services& services_;
  const Settings& settings_;
  const std::unique_ptr<MongoCluster> cluster_;
  std::unique_ptr<MongoCluster::Cursor> stream_;
  std::map<Name, LinkedCollection> collections_;
  Bookmark bookmark_;
  bool has_moved_ = false;  // Since the bookmark was saved.
  bool was_loading_ = false;
  std::uint64_t cluster_time_ = 0;  // No earlier than the stream's place.
  std::optional<std::uint64_t> goal_;
  Timestamp current_as_of_;
  Time next_listing_;
  Time next_bookmark_;
};

}  // namespace

Result<std::unique_ptr<Follower>> FollowMongo(const Services& services, const Settings& settings) {
  ASSIGN_OR_RETURN(auto cluster, MongoCluster::Make(settings));
  ASSIGN_OR_RETURN(Bookmark bookmark, Bookmark::Load(services.store, settings.id));
  return std::make_unique<MongoFollower>(services, settings, std::move(cluster),
                                         std::move(bookmark));
}

}  // namespace parallax::jobs::link

#include "spark/snapshots.h"

#include <algorithm>
#include <utility>

#include "document/json_writer.h"
#include "document/parser.h"
#include "lake/archive.h"
#include "lake/lake_folder.h"
#include "spark/columns.h"
#include "spark/past.h"

namespace parallax::spark {
namespace {

// A query's tasks share one reading of the log. It is well within the time that a purge waits.
constexpr auto kIdleTime = std::chrono::seconds(5);
constexpr std::size_t kMostRecent = 16;

Timestamp TimeOf(const document::Value& milliseconds) {
  return Timestamp(std::chrono::milliseconds(milliseconds.integer()));
}

}  // namespace

Snapshots::Snapshots(store::Store& store, lake::Lake& lake)
    : store_(store),
      lake_(lake),
      forget_idle_(
          std::make_shared<lake::Chore>("release snapshots", [this] { return ForgetIdle(); })) {}

Result<std::string> Snapshots::Take(const document::Value& request) {
  ASSIGN_OR_RETURN(
      const auto container,
      store_.catalog()->FindContainer(request["database"].string(), request["container"].string()));
  RETURN_IF_ERROR(lake_.TakeSnapshots({&container->id, 1}));  // Waits for a view, or for a build.
  const Timestamp now = store_.clock().Now();
  // For the past too: once no commit is under way, a time always leads to the same files.
  ASSIGN_OR_RETURN(const lake::FlushedTable flushed, lake_.Flush(container->id));

  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("container").Integer(container->id);
  json.Key("turnedOn").Integer(static_cast<std::int64_t>(container->analytical_since));
  if (const document::Value& past = request["past"]; past.exists()) {
    const Timestamp time = past["time"].exists() ? TimeOf(past["time"]) : now;
    json.Key("time").Integer(time.time_since_epoch().count()).Key("past").Write(past);
  } else {
    json.Key("version").Integer(flushed.version);
  }
  json.EndObject();
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* token, parser.ParseObject(text));
  ASSIGN_OR_RETURN(const lake::Snapshot snapshot, Find(*token));

  const std::string table = lake::TablePath({}, *container);
  std::string body;
  document::JsonWriter reply(body);
  reply.BeginObject().Key("token").Json(text).Key("schema").Json(ShownSchema(*snapshot.schema));
  reply.Key("lake").String(flushed.location.substr(0, flushed.location.size() - table.size() - 1));
  reply.Key("table").String(table).EndObject();
  return body;
}

Result<lake::Snapshot> Snapshots::Find(const document::Value& token) {
  const auto container = store_.catalog()->ContainerWithId(token["container"].integer());
  if (!container || std::cmp_not_equal(container->analytical_since, token["turnedOn"].integer())) {
    return Fail(ErrorCode::kExpired,
                "the DataFrame's container has been deleted, or its analytical store turned off");
  }
  const std::string name(token.json());
  std::unique_lock lock(mutex_);
  auto known = recent_.find(name);
  if (known == recent_.end()) {
    lock.unlock();
    ASSIGN_OR_RETURN(lake::Snapshot loaded, Load(*container, token));
    lock.lock();
    if (recent_.size() >= kMostRecent) ForgetOldest();
    known = recent_.try_emplace(name, std::move(loaded)).first;
    thread_.Wake(forget_idle_);
  }
  known->second.last_use = std::chrono::steady_clock::now();
  lake::Snapshot snapshot = known->second.snapshot;
  snapshot.oldest_visible_second = lake::OldestVisibleSecond(*container, store_.clock().Now());
  return snapshot;
}

Result<lake::Snapshot> Snapshots::Load(const store::Container& container,
                                       const document::Value& token) {
  if (const document::Value& past = token["past"]; past.exists()) {
    return ReadPast(store_, lake_, container,
                    {.time = TimeOf(token["time"]),
                     .since = TimeOf(past["since"]),
                     .has_all_versions = past["allVersions"].boolean(),
                     .keeps_deleted = past["keepsDeleted"].boolean(),
                     .keeps_expired = past["keepsExpired"].boolean()});
  }
  Result<lake::Snapshot> snapshot =
      lake_.TakePastSnapshot(container.id, token["version"].integer());
  if (snapshot || snapshot.error().code != ErrorCode::kExpired) return snapshot;
  return WithContext(
      "the DataFrame's snapshot is older than the server's --lake-retention, or than a purge, so "
      "load it again",
      snapshot.error());
}

void Snapshots::ForgetOldest() {
  recent_.erase(
      std::ranges::min_element(recent_, {}, [](const auto& each) { return each.second.last_use; }));
}

// The newest stays, since each of its query's tasks would otherwise load it again.
void Snapshots::ForgetOlderHalf() {
  const std::scoped_lock lock(mutex_);
  for (std::size_t count = recent_.size() / 2; count > 0; --count) ForgetOldest();
}

lake::Rest Snapshots::ForgetIdle() {
  const std::scoped_lock lock(mutex_);
  const auto cutoff = std::chrono::steady_clock::now() - kIdleTime;
  std::erase_if(recent_, [&](const auto& each) { return each.second.last_use <= cutoff; });
  lake::Rest rest;
  for (const auto& [name, each] : recent_) rest = lake::Sooner(rest, each.last_use - cutoff);
  return rest;
}

}  // namespace parallax::spark

#include "mongo/reaper.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/limits.h"
#include "base/log.h"
#include "document/bson_builder.h"
#include "mongo/candidates.h"
#include "store/dropped_collection.h"

namespace parallax::mongo {
namespace {

// For how long change streams can read a dropped collection.
constexpr auto kDroppedLogLifetime = std::chrono::minutes(5);
constexpr int kRestPerExpiring = 9;
constexpr std::size_t kExpiryBatch = 200;

// Says whether a document has expired. `written` is the time of its last write.
using ExpiryTest = std::function<bool(bson::Value document, Timestamp written)>;

// Removes documents in batches. Each is tested again, since it may have changed since it was found.
class Expirer {
 public:
  Expirer(Collections& collections, const Collection& collection, ExpiryTest has_expired)
      : collections_(collections), collection_(collection), has_expired_(std::move(has_expired)) {}

  Status Offer(bson::Value document, Timestamp written) {
    if (!has_expired_(document, written)) return {};
    keys_.push_back(Collection::KeyOf(document["_id"]));
    bytes_ += document.bytes().size();
    return keys_.size() < kExpiryBatch && bytes_ < limits::kPageBytes ? Status() : Flush();
  }

  Status Flush() {
    bytes_ = 0;
    const std::vector<store::DocumentKey> keys = std::exchange(keys_, {});
    if (keys.empty()) return {};
    return collections_.TransactAndWait(
        collection_, [&](const Collection& latest, store::Transaction& transaction) -> Status {
          if (latest.container().version != collection_.container().version)
            return Fail(ErrorCode::kCancelled, "the TTL may have changed");
          for (const store::DocumentKey& key : keys) {
            ASSIGN_OR_RETURN(const store::Document* document, transaction.Read(key));
            if (document != nullptr &&
                has_expired_(DocumentOf(document->body), document->stamp.time))
              RETURN_IF_ERROR(latest.Expire(transaction, key));
          }
          return {};
        });
  }

 private:
  Collections& collections_;
  const Collection& collection_;
  const ExpiryTest has_expired_;
  std::vector<store::DocumentKey> keys_;
  std::size_t bytes_ = 0;
};

// MongoDB's rule: the field holds a date, or an array with one, that is old enough.
Status ExpireByDate(Collections& collections, const CollectionPointer& collection,
                    const IndexDefinition& index, Timestamp now, const std::stop_token& stop) {
  const Timestamp cutoff = now - std::chrono::seconds(index.expire_after_seconds.value_or(0));
  std::string bytes;
  bson::Builder query(bytes);
  query.BeginObject(index.pattern.fields[0].dotted);
  query.Add("$lte", bson::Value::Date(cutoff.time_since_epoch().count())).End();
  ASSIGN_OR_RETURN(const auto filter, lang::mongo::Filter::Parse(query.Finish()));
  ASSIGN_OR_RETURN(const auto candidates, Candidates::Open(collections, collection, {filter}));
  Expirer expirer(collections, *collection, [&](bson::Value document, Timestamp) {
    return filter.Matches(document).value_or(false) &&
           index.partial.Matches(document).value_or(false);
  });
  while (!stop.stop_requested()) {
    ASSIGN_OR_RETURN(const bson::Value document, candidates->Next());
    if (!document.exists()) break;
    RETURN_IF_ERROR(expirer.Offer(document, {}));
  }
  return expirer.Flush();
}

// Cosmos DB's rule, for an index of `_ts`: the time counts from the last write, and a document's
// own `ttl` comes first if it is -1 or a whole number of seconds.
Status ExpireByAge(Collections& collections, const Collection& collection,
                   const IndexDefinition& index, Timestamp now, const std::stop_token& stop) {
  Expirer expirer(collections, collection, [&](bson::Value document, Timestamp written) {
    const double own = document["ttl"].number();
    const auto usual = static_cast<double>(index.expire_after_seconds.value_or(0));
    const std::chrono::duration<double> lifetime(own >= 1 && own == std::floor(own) ? own : usual);
    return own != store::kKeepForever && now - written >= lifetime &&
           index.partial.Matches(document).value_or(false);
  });
  Status status;
  RETURN_IF_ERROR(collections.store().Scan(
      collection.id(), std::array{store::KeySpan()},
      [&](std::string_view, const store::Stamp& stamp, std::string_view body) {
        status = expirer.Offer(DocumentOf(body), stamp.time);
        return status && !stop.stop_requested();
      }));
  return status ? expirer.Flush() : status;
}

}  // namespace

Reaper::Reaper(Collections& collections)
    : collections_(collections),
      follower_(collections.store(), "reaper", std::chrono::seconds(1),
                std::bind_front(&Reaper::Step, this)) {}

bool Reaper::Step(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  store::Store& store = collections_.store();
  const auto catalog = store.catalog();
  std::erase_if(resting_until_, [](const auto& rest) { return rest.second <= Clock::now(); });
  bool has_more = false;
  for (const auto& [id, container] : catalog->containers) {
    const store::ContainerSettings& settings = container->settings;
    const bool is_dropped = store::IsDropped(settings);
    const bool expires = settings.collection && settings.collection->has_ttl_index;
    if (!is_dropped && !(expires && settings.link.empty())) continue;
    has_more = true;
    if (resting_until_.contains(id) ||
        (is_dropped && store.clock().Now() < container->modified + kDroppedLogLifetime)) {
      continue;
    }
    const auto started = Clock::now();
    const Status done = is_dropped ? store.DeleteContainer(id) : ExpireDocuments(*container, stop);
    resting_until_[id] = Clock::now() + kRestPerExpiring * (Clock::now() - started);
    // A change or a drop explains a failure.
    if (done || store.catalog()->ContainerWithId(id) != container) continue;
    log::Warning(Formatted("cannot remove old documents of '{}'; will retry: {}", container->path(),
                           done.error().message));
    resting_until_[id] += std::chrono::minutes(1);
  }
  return has_more;
}

Status Reaper::ExpireDocuments(const store::Container& container, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const CollectionPointer collection,
                   collections_.Find(container.database_name, container.name));
  // While indexes are being made, any of them may yet be refused, and all with it.
  if (collection == nullptr ||
      !std::ranges::all_of(collection->indexes(), &IndexDefinition::is_ready))
    return {};
  const Timestamp now = collections_.store().clock().Now();
  for (const IndexDefinition& index : collection->indexes()) {
    if (!index.expire_after_seconds) continue;
    RETURN_IF_ERROR(index.pattern.fields[0].dotted == "_ts"
                        ? ExpireByAge(collections_, *collection, index, now, stop)
                        : ExpireByDate(collections_, collection, index, now, stop));
  }
  return {};
}

}  // namespace parallax::mongo

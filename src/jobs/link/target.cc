#include "jobs/link/target.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/murmur.h"
#include "mongo/collections.h"
#include "store/expiry.h"

namespace parallax::jobs::link {
namespace {

constexpr std::string_view kCheckpointMemo = "link/checkpoint";
constexpr std::size_t kRemovalsPerBatch = 1000;
constexpr auto kAdmissionPatience = std::chrono::seconds(30);

using ContainerPointer = std::shared_ptr<const store::Container>;

Result<ContainerPointer> MakeContainer(const Services& services, const Settings& link,
                                       const Name& name, store::ContainerSettings settings) {
  store::Store& store = services.store;
  const Result<store::Database> made = store.CreateDatabase(name.database);
  if (!made && made.error().code != ErrorCode::kAlreadyExists) return std::unexpected(made.error());
  const auto catalog = store.catalog();
  ASSIGN_OR_RETURN(const store::Database* database, catalog->FindDatabase(name.database));
  settings.link = link.name;
  settings.analytical_ttl_seconds = store::kKeepForever;
  return store.CreateContainer(database->id, name.container, std::move(settings));
}

bool IsPastTtlIndex(const mongo::IndexDefinition& index, bson::Value document, Timestamp time) {
  if (!index.expire_after_seconds || !index.partial.Matches(document).value_or(false)) return false;
  const Timestamp cutoff = time - std::chrono::seconds(*index.expire_after_seconds);
  const auto keys = index.KeysOf(document);
  return keys && std::ranges::any_of(*keys, [&](const mongo::IndexDefinition::Key& key) {
           return key[0].is(bson::Type::kDate) &&
                  key[0].milliseconds() <= cutoff.time_since_epoch().count();
         });
}

}  // namespace

Status CheckIsFree(const store::Catalog& catalog, const Name& name, const Settings& link) {
  const auto found = catalog.FindContainer(name.database, name.container);
  if (!found) return {};
  const store::ContainerSettings& settings = (*found)->settings;
  if (settings.link == link.name && settings.collection.has_value() == link.is_mongo()) return {};
  return Fail(ErrorCode::kAlreadyExists, "'{}' exists here already, and is not this link's",
              name.path());
}

std::vector<ContainerPointer> ContainersOf(const store::Catalog& catalog, std::string_view link) {
  std::vector<ContainerPointer> containers;
  for (const auto& [id, container] : catalog.containers) {
    if (!link.empty() && container->settings.link == link) containers.push_back(container);
  }
  return containers;
}

bool HasLapsed(const Services& services, const store::Container& container,
               const store::Document& document, Timestamp time) {
  if (!container.settings.collection) {
    return store::Expiry(container.settings.default_ttl_seconds, time)
        .Hides(document.stamp, document.body);
  }
  const mongo::CollectionPointer collection =
      services.collections.Find(container.database_name, container.name).value_or(nullptr);
  return collection && std::ranges::any_of(collection->indexes(), [&](const auto& index) {
           return IsPastTtlIndex(index, mongo::DocumentOf(document.body), time);
         });
}

void Census::Add(std::string_view key) {
  hashes_.push_back(Murmur128(key).first);
  is_sorted_ = false;
}

bool Census::Has(std::string_view key) {
  if (!std::exchange(is_sorted_, true)) std::ranges::sort(hashes_);
  return std::ranges::binary_search(hashes_, Murmur128(key).first);
}

Result<Target> Target::Open(const Services& services, const Settings& link, const Name& name,
                            store::ContainerSettings settings) {
  const auto catalog = services.store.catalog();
  RETURN_IF_ERROR(CheckIsFree(*catalog, name, link));
  ContainerPointer container =
      catalog->FindContainer(name.database, name.container).value_or(nullptr);
  if (container == nullptr) {
    ASSIGN_OR_RETURN(container, MakeContainer(services, link, name, std::move(settings)));
  } else if (container->settings.partitioning != settings.partitioning ||
             container->settings.unique_keys != settings.unique_keys) {
    return Fail(ErrorCode::kAlreadyExists,
                "'{}' now has another partition key or other unique keys at the source: delete it "
                "here, and it is loaded again",
                name.path());
  }
  Target target(services, container);
  // Through a transaction, which waits for whatever an earlier Target has left unsynced.
  RETURN_IF_ERROR(services.store.TransactAndWait(container->id, [&](store::Transaction& reading) {
    return reading.ReadMemo(kCheckpointMemo).transform([&](const std::string* memo) {
      target.checkpoint_ = memo != nullptr ? *memo : "";
    });
  }));
  RETURN_IF_ERROR(services.store.ScanMemos(
      container->id, kLeftOutPrefix, [&](std::string_view memo, std::string_view reason) {
        target.left_out_.emplace(memo.substr(kLeftOutPrefix.size()), reason);
        return true;
      }));
  return target;
}

bool Target::exists() const {
  return services_->store.catalog()
      ->FindContainer(container_->database_name, container_->name)
      .transform([&](const auto& named) { return named->id == container_->id; })
      .value_or(false);
}

std::uint64_t Target::documents() const {
  const store::LogEnd end = services_->store.EndOfLog(container_->id).value_or(store::LogEnd());
  std::uint64_t count = 0;
  for (const store::Usage& range : end.usage) count += range.documents;
  return count;
}

Status Target::SetDefaultTtl(std::optional<std::int32_t> seconds) {
  if (auto latest = services_->store.catalog()->ContainerWithId(container_->id))
    container_ = std::move(latest);
  if (container_->settings.default_ttl_seconds == seconds) return {};
  store::ContainerSettings settings = container_->settings;
  settings.default_ttl_seconds = seconds;
  ASSIGN_OR_RETURN(container_, services_->store.ReplaceContainer(*container_, std::move(settings)));
  return {};
}

Status Target::Admit(const std::stop_token& stop) const {
  const auto deadline = std::chrono::steady_clock::now() + kAdmissionPatience;
  while (true) {
    const auto now = std::chrono::steady_clock::now();
    Status admitted = services_->admit_write(container_->id);
    if (admitted || now > deadline) return admitted;
    RETURN_IF_ERROR(SleepUntil(now + std::chrono::milliseconds(20), stop));
  }
}

Status Target::Write(std::span<const Row> rows, std::string checkpoint,
                     const std::stop_token& stop) {
  if (rows.empty() && checkpoint == checkpoint_) return {};
  RETURN_IF_ERROR(Admit(stop));
  do {
    RETURN_IF_ERROR(Settle());  // Or a later checkpoint could commit after an earlier failure.
    std::size_t taken = 0;
    const auto body = [&](store::Transaction& transaction) -> Status {
      transaction.AllowWritesFromLink();
      for (taken = 0; taken < rows.size(); ++taken) {
        // left_out_ must have a row before any later one can take it back.
        if (taken > 0 && rows[taken - 1].kind == Row::Kind::kLeftOut) return {};
        ASSIGN_OR_RETURN(const bool fits, Remove(transaction, rows[taken]));
        if (!fits) return {};
        RETURN_IF_ERROR(Apply(transaction, rows[taken]));
      }
      return transaction.WriteMemo(kCheckpointMemo, checkpoint);
    };
    unsynced_ = services_->store.StartTransaction(container_->id, body);
    for (const Row& row : rows.first(taken)) Remember(row);
    rows = rows.subspan(taken);
  } while (!rows.empty());
  checkpoint_ = std::move(checkpoint);
  return {};
}

Result<bool> Target::Remove(store::Transaction& transaction, const Row& row) const {
  if (row.kind == Row::Kind::kPut) return true;
  ASSIGN_OR_RETURN(const store::Document* current, transaction.Read(row.key));
  if (current == nullptr) return true;
  const Timestamp time = row.time.value_or(services_->store.clock().Now());
  // After a load, the feed may tell of the expiry of an earlier document with the same key.
  const bool has_expired =
      row.kind == Row::Kind::kExpire
          ? current->stamp.time < time
          : row.kind == Row::Kind::kGone && HasLapsed(*services_, *container_, *current, time);
  // Only a version that has been committed can stay as archive.
  if (has_expired && transaction.SlotOf(row.key).written) return false;
  RETURN_IF_ERROR(has_expired ? transaction.Expire(row.key) : transaction.Delete(row.key));
  return true;
}

Status Target::Apply(store::Transaction& transaction, const Row& row) const {
  const auto memo = [&] { return std::string(kLeftOutPrefix) + row.key.bytes; };
  if (row.kind == Row::Kind::kLeftOut) return transaction.WriteMemo(memo(), row.body);
  if (left_out_.contains(row.key.bytes)) RETURN_IF_ERROR(transaction.WriteMemo(memo(), {}));
  if (row.kind != Row::Kind::kPut) return {};
  ASSIGN_OR_RETURN(const store::Document* current, transaction.Read(row.key));
  // So a second load changes only what differs.
  if (current != nullptr && current->body == row.body &&
      row.time.value_or(current->stamp.time) == current->stamp.time) {
    return {};
  }
  RETURN_IF_ERROR(transaction.Put(row.key, row.body));
  if (row.time) transaction.Backdate(row.key, *row.time);
  return {};
}

void Target::Remember(const Row& row) {
  ++changes_;
  if (row.kind == Row::Kind::kLeftOut) {
    left_out_[row.key.bytes] = row.body;
  } else {
    left_out_.erase(row.key.bytes);
  }
  if (row.kind == Row::Kind::kPut || row.kind == Row::Kind::kLeftOut) Count(row.key.bytes);
}

Status Target::Settle() { return unsynced_.valid() ? unsynced_.get() : Status(); }

void Target::Count(std::string_view key) {
  if (census_) census_->Add(key);
}

Status Target::EndCensus(const std::stop_token& stop) {
  if (!census_) return {};
  Census census = *std::exchange(census_, std::nullopt);
  RETURN_IF_ERROR(Settle());
  std::vector<Row> gone;
  const auto check = [&](std::string_view key) {
    if (census.Has(key)) return;
    const store::RangeId range = container_->settings.partitioning.RangeOf(key);
    gone.push_back({Row::Kind::kGone, {range, std::string(key)}});
  };
  for (const auto& [key, reason] : left_out_) check(key);
  Status status;
  RETURN_IF_ERROR(
      services_->store.Scan(container_->id, std::array{store::KeySpan()},
                            [&](std::string_view key, const store::Stamp&, std::string_view) {
                              check(key);
                              if (gone.size() >= kRemovalsPerBatch)
                                status = Write(std::exchange(gone, {}), checkpoint_, stop);
                              return status && !stop.stop_requested();
                            }));
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(SleepUntil({}, stop));
  return Write(gone, checkpoint_, stop);
}

}  // namespace parallax::jobs::link

#include "kusto/tables.h"

#include <algorithm>
#include <future>
#include <limits>
#include <set>
#include <vector>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/log.h"
#include "kusto/view_state.h"
#include "store/internal_container.h"
#include "store/replication.h"

namespace parallax::kusto {
namespace {

using Kind = Entity::Kind;

// Small enough that other writers hardly wait for one.
constexpr std::size_t kRowsPerFill = 4096;

// Keys rise, which RocksDB likes best, and all lie in the first range.
Status PutRows(const store::Store& store, store::Transaction& transaction,
               std::span<const std::string> rows) {
  std::string prefix(1, '\0');
  AppendBigEndian(prefix, store.committed());
  prefix += RandomBytes(8);
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    store::DocumentKey key{.bytes = prefix};
    AppendBigEndian(key.bytes, i);
    RETURN_IF_ERROR(transaction.Put(key, rows[i]));
  }
  return {};
}

bool HaveSameColumns(const Entity& a, const Entity& b) {
  return std::ranges::equal(a.columns, b.columns, [](const auto& x, const auto& y) {
    return x.property == y.property && x.column.type == y.column.type;
  });
}

const Entity* FindByKey(const Directory& directory, const Entity& entity) {
  if (const Entity* named = directory.Find(entity.name); named && named->key == entity.key)
    return named;
  for (const auto& [name, other] : directory.entities) {
    if (other.key == entity.key) return &other;
  }
  return nullptr;
}

// A view is computed from its table's rows, so they are kept for as long as either shows them.
std::int32_t SecondsToKeep(const Directory& directory, const Entity& table) {
  constexpr std::int64_t kLongest = std::numeric_limits<std::int32_t>::max();
  std::vector<const Entity*> readers = directory.ViewsOf(table.name);
  readers.push_back(&table);
  std::int64_t seconds = 1;
  for (const Entity* reader : readers)
    seconds = std::max(seconds, directory.RetentionSeconds(*reader).value_or(kLongest));
  return seconds >= kLongest ? store::kKeepForever : static_cast<std::int32_t>(seconds);
}

// The change that ended their table has been made, so it must not be reported as refused.
void DropRows(store::Store& store, store::ContainerId container) {
  if (const Status deleted = store.DeleteContainer(container); !deleted)
    log::Warning("a table's old rows stay until the next start: " + deleted.error().message);
}

}  // namespace

Result<std::unique_ptr<Tables>> Tables::Open(store::Store& store) {
  auto tables = std::unique_ptr<Tables>(new Tables(store));
  if (store.replication().is_read_only()) return tables;  // Clearing up is for the primary.
  const auto catalog = store.catalog();
  std::set<store::ContainerId> in_use;
  for (const auto& [name, database] : catalog->databases) {
    ASSIGN_OR_RETURN(const auto directory, tables->Read(name));
    for (const Entity* table : directory->List(Kind::kTable)) in_use.insert(table->container);
    RETURN_IF_ERROR(tables->ApplyRetention(name));
  }
  for (const auto& [id, container] : catalog->containers) {
    const store::ContainerSettings& settings = container->settings;
    const bool is_table =
        store::IsInternal(settings) && !settings.collection && !IsViewState(settings);
    if (is_table && !in_use.contains(id)) RETURN_IF_ERROR(store.DeleteContainer(id));
  }
  return tables;
}

Result<std::shared_ptr<const Directory>> Tables::Read(std::string_view database) {
  const std::scoped_lock lock(cache_mutex_);
  auto catalog = store_.catalog();
  if (!cache_.empty() && cache_.begin()->second->catalog != catalog) cache_.clear();
  if (const auto found = cache_.find(database); found != cache_.end()) return found->second;
  if (database.empty()) return Fail(ErrorCode::kInvalidArgument, "the request names no database");

  const auto directory = std::make_shared<Directory>(catalog);
  ASSIGN_OR_RETURN(directory->database, catalog->FindDatabase(database));
  for (const metastore::Entry& entry :
       metastore::Snapshot(std::move(catalog))
           .List(metastore::Kind::kKustoEntity, directory->database->id)) {
    ASSIGN_OR_RETURN(Entity entity, Entity::FromEntry(entry));
    directory->entities.emplace(entry.option("NAME"), std::move(entity));
  }
  return cache_.emplace(database, directory).first->second;
}

Result<Tables::Editor> Tables::Edit(std::string_view database) {
  Editor editor(*this);
  ASSIGN_OR_RETURN(editor.directory_, Read(database));
  return editor;
}

std::shared_ptr<const store::Container> Tables::FindContainer(std::string_view database,
                                                              std::string_view table) {
  const auto directory = Read(database).value_or(nullptr);
  const Entity* entity = directory != nullptr ? directory->Find(table) : nullptr;
  if (entity == nullptr || directory->FindContainer(table) != nullptr) return nullptr;
  return directory->catalog->ContainerWithId(entity->container);
}

Status Tables::Editor::Put(Entity entity, std::optional<store::Sequence> last_write) {
  const store::Database& database = *directory_->database;
  if (entity.kind != Kind::kDatabase)
    RETURN_IF_ERROR(CheckName(KindName(entity.kind), entity.name));
  if (entity.kind == Kind::kTable && entity.columns.empty())
    return Fail(ErrorCode::kInvalidArgument, "the table '{}' needs a column", entity.name);
  if (entity.key.empty()) entity.key = RandomUuid();
  ++entity.version;
  if (entity.kind == Kind::kTable && entity.container == 0) {
    ASSIGN_OR_RETURN(entity.container, tables_.MakeContainer(*directory_, entity.name));
  }
  const Entity* before = FindByKey(*directory_, entity);
  std::unique_lock appending(tables_.appending_, std::defer_lock);
  if (before != nullptr && before->container != entity.container) {
    appending.lock();
    RETURN_IF_ERROR(tables_.HandOver(*before, entity.container, last_write));
    entity.dropped_properties.clear();
  }
  RETURN_IF_ERROR(entries_.Put(entity.ToEntry(database.id)));
  if (appending) {
    appending.unlock();
    DropRows(tables_.store_, before->container);
  }
  return tables_.ApplyRetention(database.name);
}

Status Tables::Editor::Drop(const Entity& entity) {
  RETURN_IF_ERROR(entries_.Drop(entity.ToEntry(directory_->database->id)));
  if (entity.container != 0) DropRows(tables_.store_, entity.container);
  return tables_.ApplyRetention(directory_->database->name);
}

// Requires appending_.
Status Tables::HandOver(const Entity& before, store::ContainerId after,
                        std::optional<store::Sequence> last_write) {
  // Once this is on disk, so is every append before it.
  RETURN_IF_ERROR(store_.TransactAndWait(before.container, [](store::Transaction& transaction) {
    return transaction.WriteMemo("barrier", std::nullopt);
  }));
  if (last_write && LastWrite(before) != *last_write) {
    return Fail(ErrorCode::kContended,
                "nothing was ingested, since '{}' was written meanwhile, and would have lost those "
                "rows: try again while nothing else ingests into it",
                before.name);
  }
  std::vector<Memo> memos;
  RETURN_IF_ERROR(store_.ScanMemos(before.container, "", [&](auto name, auto value) {
    memos.emplace_back(std::string(name), std::string(value));
    return true;
  }));
  return store_.TransactAndWait(after, [&](store::Transaction& transaction) -> Status {
    for (const Memo& memo : memos) RETURN_IF_ERROR(transaction.WriteMemo(memo.name, memo.value));
    return {};
  });
}

Status Tables::ApplyRetention(std::string_view database) {
  ASSIGN_OR_RETURN(const auto directory, Read(database));
  for (const Entity* table : directory->List(Kind::kTable)) {
    const auto container = directory->catalog->ContainerWithId(table->container);
    const std::int32_t seconds = SecondsToKeep(*directory, *table);
    if (container == nullptr || container->settings.analytical_ttl_seconds == seconds) continue;
    store::ContainerSettings settings = container->settings;
    settings.analytical_ttl_seconds = seconds;
    // So that rows leave the store and its log as they leave the lake.
    const bool expires = seconds != store::kKeepForever;
    settings.default_ttl_seconds = expires ? std::optional(seconds) : std::nullopt;
    settings.feed_retention_minutes = expires ? std::optional(1) : std::nullopt;
    RETURN_IF_ERROR(store_.ReplaceContainer(*container, std::move(settings)));
  }
  return {};
}

Status Tables::Append(const Directory& directory, const Entity& table,
                      std::span<const std::string> rows, const std::optional<Memo>& memo) {
  std::unique_lock lock(appending_);
  ASSIGN_OR_RETURN(const auto latest, Read(directory.database->name));
  const Entity* current = FindByKey(*latest, table);
  if (current == nullptr)
    return Fail(ErrorCode::kNotFound, "the table '{}' has been dropped", table.name);
  if (current->container != table.container && !HaveSameColumns(*current, table))
    return Fail(ErrorCode::kContended, "the table '{}' was replaced meanwhile", table.name);
  std::future<Status> outcome =
      store_.StartTransaction(current->container, [&](store::Transaction& transaction) {
        const Status put = PutRows(store_, transaction, rows);
        return put && memo ? transaction.WriteMemo(memo->name, memo->value) : put;
      });
  lock.unlock();
  return outcome.get();
}

Result<std::optional<std::string>> Tables::ReadMemo(const Entity& table,
                                                    std::string_view name) const {
  ASSIGN_OR_RETURN(const auto memo, store_.Read(table.container, store::DocumentKey::OfMemo(name)));
  return memo.transform([](const store::Document& found) { return found.body; });
}

Result<store::Sequence> Tables::LastWrite(const Entity& table) const {
  ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(table.container));
  return end.sequence;
}

Result<store::ContainerId> Tables::MakeContainer(const Directory& directory,
                                                 std::string_view table) {
  // The name is only a hint, in that of the lake's folder.
  ASSIGN_OR_RETURN(const auto container,
                   store_.CreateContainer(
                       directory.database->id, store::CheckName("table", table) ? table : "table",
                       {.analytical_ttl_seconds = store::kKeepForever,
                        .client_properties = R"({"indexingPolicy":{"indexingMode":"none"}})"}));
  return container->id;
}

Status Tables::Fill(store::ContainerId container, std::span<const std::string> rows) {
  while (!rows.empty()) {
    const auto some = rows.first(std::min(rows.size(), kRowsPerFill));
    RETURN_IF_ERROR(store_.TransactAndWait(container, [&](store::Transaction& transaction) {
      return PutRows(store_, transaction, some);
    }));
    rows = rows.subspan(some.size());
  }
  return {};
}

}  // namespace parallax::kusto

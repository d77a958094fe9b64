#include "lake/archive.h"

#include <algorithm>
#include <array>
#include <functional>

#include <arrow/array.h>

#include "base/text.h"
#include "lake/segment.h"
#include "store/item.h"
#include "store/resource_id.h"

namespace parallax::lake {
namespace {

constexpr std::size_t kDeletesPerTransaction = 8;  // Even the largest documents fit.

// Marks the live rows that `is_chosen` picks by a system column, in the blocks that `may_have` any.
template <typename ArrayType>
Status KillWhere(LivePart& live, const Field& field,
                 const std::function<bool(const Bounds&)>& may_have, const auto& is_chosen) {
  const std::array path{&field};
  roaring::Roaring chosen;
  ASSIGN_OR_RETURN(const std::vector<Block> blocks, live.part->Blocks());
  for (const Block& block : blocks) {
    if (live.dead->containsRange(block.first_row, block.first_row + block.rows)) continue;
    ASSIGN_OR_RETURN(const Bounds bounds, live.part->BoundsOf(block, path));
    if (!may_have(bounds)) continue;
    ASSIGN_OR_RETURN(const auto read, live.part->Read(block, path));
    const auto* values = dynamic_cast<const ArrayType*>(read.get());
    if (values == nullptr) return Fail(ErrorCode::kCorruption, "a segment has no {}", field.key);
    for (std::uint32_t row = 0; row < block.rows; ++row) {
      if (!live.dead->contains(block.first_row + row) && is_chosen(values->GetView(row))) {
        chosen.add(block.first_row + row);
      }
    }
  }
  if (!chosen.isEmpty()) live.dead = std::make_shared<const roaring::Roaring>(*live.dead | chosen);
  return {};
}

Status ReleaseClaims(store::Transaction& transaction, const store::DocumentKey& key,
                     std::span<const std::string> claims) {
  for (const std::string& claim : claims) {
    ASSIGN_OR_RETURN(const std::string* owner, transaction.ReadMemo(claim));
    if (owner != nullptr && *owner == key.bytes)
      RETURN_IF_ERROR(transaction.WriteMemo(claim, std::nullopt));
  }
  return {};
}

}  // namespace

std::int64_t OldestVisibleSecond(const store::Container& container, Timestamp now) {
  const std::int32_t ttl = container.settings.analytical_ttl_seconds.value_or(store::kKeepForever);
  return ttl == store::kKeepForever ? 0 : store::EpochSeconds(now) - ttl + 1;
}

Result<std::optional<std::int64_t>> KillOlderThan(std::span<LivePart> parts, std::int64_t second) {
  const Field field = PlainField(kTimestampColumn, document::Type::kInteger);
  std::optional<std::int64_t> oldest_left;
  const auto is_old = [&](std::int64_t written) {
    if (written >= second) oldest_left = std::min(written, oldest_left.value_or(written));
    return written < second;
  };
  const auto may_have_old = [&](const Bounds& bounds) {
    const auto* min = std::get_if<std::int64_t>(&bounds.min);
    return min == nullptr || is_old(*min);
  };
  for (LivePart& live : parts) {
    const auto* segment = dynamic_cast<const Segment*>(live.part.get());
    if (segment != nullptr && !may_have_old(segment->KnownBounds(std::array{&field}))) continue;
    RETURN_IF_ERROR(KillWhere<arrow::Int64Array>(live, field, may_have_old, is_old));
  }
  return oldest_left;
}

Result<roaring::Roaring64Map> ParseIdentities(const store::Container& container,
                                              std::span<const std::string> rids) {
  roaring::Roaring64Map identities;
  for (const std::string& text : rids) {
    const auto rid = store::ResourceId::Parse(text);
    if (!rid || rid->container != container.id || rid->item == 0) {
      return Fail(ErrorCode::kInvalidArgument, "'{}' is not the _rid of a document of '{}'",
                  Abbreviate(text), container.name);
    }
    identities.add(rid->item);
  }
  return identities;
}

Status KillIdentities(std::span<LivePart> segments, const roaring::Roaring64Map& identities) {
  if (identities.isEmpty()) return {};
  const Field field = PlainField(kRidColumn, document::Type::kString);
  for (LivePart& live : segments) {
    RETURN_IF_ERROR(KillWhere<arrow::StringArray>(
        live, field, [](const Bounds&) { return true; },
        [&](std::string_view text) {
          return identities.contains(
              store::ResourceId::Parse(text).value_or(store::ResourceId()).item);
        }));
  }
  return {};
}

Status DeleteDocuments(store::Store& store, const store::Container& container,
                       const roaring::Roaring64Map& identities) {
  std::vector<store::DocumentKey> keys;
  RETURN_IF_ERROR(store.Scan(
      container.id, std::array{store::KeySpan()},
      [&](std::string_view key, const store::Stamp& stamp, std::string_view) {
        if (!identities.contains(stamp.created)) return true;
        keys.emplace_back(container.settings.partitioning.RangeOf(key), std::string(key));
        return true;
      }));
  // The store releases a container's unique keys, but knows nothing of a collection's.
  StringMap<std::vector<std::string>> claims;
  if (container.settings.collection) {
    for (const store::DocumentKey& key : keys) claims[key.bytes];
    RETURN_IF_ERROR(store.ScanMemos(container.id, "unique/", [&](auto name, auto owner) {
      if (const auto found = claims.find(owner); found != claims.end())
        found->second.emplace_back(name);
      return true;
    }));
  }
  std::vector<std::future<Status>> outcomes;
  for (std::span rest(keys); !rest.empty();) {
    const std::span some = rest.first(std::min(kDeletesPerTransaction, rest.size()));
    outcomes.push_back(
        store.StartTransaction(container.id, [&](store::Transaction& transaction) -> Status {
          transaction.AllowWritesToCollection();
          for (const store::DocumentKey& key : some) {
            ASSIGN_OR_RETURN(const store::Document* document, transaction.Read(key));
            if (document == nullptr || !identities.contains(document->stamp.created)) continue;
            RETURN_IF_ERROR(transaction.Delete(key));
            RETURN_IF_ERROR(ReleaseClaims(transaction, key, claims[key.bytes]));
          }
          return {};
        }));
    rest = rest.subspan(some.size());
  }
  for (std::future<Status>& outcome : outcomes) RETURN_IF_ERROR(outcome.get());
  RETURN_IF_ERROR(store.SweepExpired(container.id, {}));
  return {};
}

Result<Census> Census::Take(const store::Store& store, store::ContainerId container) {
  ASSIGN_OR_RETURN(const auto snapshot, store.TakeSnapshot(container));
  Census census{snapshot->sequence()};
  RETURN_IF_ERROR(
      snapshot->Scan(std::array{store::KeySpan()},
                     [&](std::string_view, const store::Stamp& stamp, std::string_view) {
                       census.versions.add(stamp.sequence);
                       return true;
                     }));
  return census;
}

Result<std::uint64_t> Census::CountArchived(const TableVersion& table) const {
  std::uint64_t count = 0;
  for (const LivePart& live : table.parts) {
    ASSIGN_OR_RETURN(const roaring::Roaring64Map* rows, live.part->Sequences());
    std::uint32_t row = 0;
    for (const store::Sequence written : *rows) {
      if (!live.dead->contains(row++) && written <= sequence && !versions.contains(written))
        ++count;
    }
  }
  return count;
}

}  // namespace parallax::lake

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/clock.h"
#include "base/result.h"
#include "lake/table_version.h"
#include "store/store.h"

// Rows that outlive their documents, and the ways in which rows end with no change in the log.
namespace parallax::lake {

// A row with a lower _ts is past the container's analytical TTL.
std::int64_t OldestVisibleSecond(const store::Container& container, Timestamp now);

// Marks the rows whose _ts is below `second`. Gives the lowest of the rest, or something lower.
[[nodiscard]] Result<std::optional<std::int64_t>> KillOlderThan(std::span<LivePart> parts,
                                                                std::int64_t second);

// A document's identity is its Stamp::created, which its rows have in their _rid.
[[nodiscard]] Result<roaring::Roaring64Map> ParseIdentities(const store::Container& container,
                                                            std::span<const std::string> rids);
[[nodiscard]] Status KillIdentities(std::span<LivePart> segments,
                                    const roaring::Roaring64Map& identities);
// Also sweeps away the container's expired documents.
[[nodiscard]] Status DeleteDocuments(store::Store& store, const store::Container& container,
                                     const roaring::Roaring64Map& identities);

// The versions that a container's documents have at one moment.
struct Census {
  store::Sequence sequence = 0;
  roaring::Roaring64Map versions;

  [[nodiscard]] static Result<Census> Take(const store::Store& store, store::ContainerId container);

  // The rows of `table` whose documents had expired. Requires a table no older than the census.
  [[nodiscard]] Result<std::uint64_t> CountArchived(const TableVersion& table) const;
};

}  // namespace parallax::lake

#include "lake/sequence_range.h"

#include <memory>
#include <utility>

#include "lake/table_version.h"

namespace parallax::lake {

Result<Snapshot> RowsBetween(Snapshot table, store::Sequence after, store::Sequence through) {
  const TableVersion& whole = *table.version;
  TableVersion some{.sequence = whole.sequence, .schema = whole.schema};
  for (std::size_t i = 0; i < whole.parts.size(); ++i) {
    LivePart live = whole.parts[i];
    const Part::Extent& extent = live.part->extent();
    if (extent.last <= after || extent.first > through) continue;
    if (extent.first <= after || extent.last > through) {
      ASSIGN_OR_RETURN(const roaring::Roaring64Map* sequences, live.part->Sequences());
      roaring::Roaring dead = *live.dead;
      dead.addRange(0, sequences->rank(after));
      dead.addRange(sequences->rank(through), extent.rows);
      live.dead = std::make_shared<const roaring::Roaring>(std::move(dead));
    }
    some.parts.push_back(std::move(live));
    if (i < whole.segment_count) ++some.segment_count;
  }
  table.version = std::make_shared<const TableVersion>(std::move(some));
  return table;
}

}  // namespace parallax::lake

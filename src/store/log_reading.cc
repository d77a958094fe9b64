#include "store/log_reading.h"

#include <string>
#include <utility>

#include "store/layout.h"

namespace parallax::store {
namespace {

// The change points into `value`.
Result<std::optional<Change>> GetChange(const Rocks& rocks, ContainerId container, RangeId range,
                                        Sequence sequence, std::string& value) {
  ASSIGN_OR_RETURN(const bool found,
                   rocks.Get(Family::kLog, layout::LogKey(container, range, sequence), value));
  if (!found) return std::nullopt;
  return layout::DecodeChange(range, value);
}

}  // namespace

RocksLogReader::RocksLogReader(const Rocks& rocks, ContainerId container, RangeId range,
                               Sequence after, Sequence through)
    : container_(container), range_(range), entries_(rocks, Family::kLog, "", "") {
  Move(after, through);
}

void RocksLogReader::Move(Sequence after, Sequence through) {
  entries_.Move(layout::LogKey(container_, range_, after + 1),
                layout::LogKey(container_, range_, through + 1));
}

Result<const Change*> RocksLogReader::Next() {
  ASSIGN_OR_RETURN(const auto entry, entries_.Next());
  if (!entry) return nullptr;
  ASSIGN_OR_RETURN(change_, layout::DecodeChange(range_, entry->value));
  return &change_;
}

Result<Sequence> SeekInLog(const Rocks& rocks, ContainerId container, RangeId range, Sequence end,
                           Lsn after, Timestamp since) {
  // No change up to `low` is wanted, and every one past `high` is.
  Sequence low = 0;
  Sequence high = end;
  RocksLogReader log(rocks, container, range, low, high);
  while (low < high) {
    const Sequence middle = low + (high - low) / 2;
    log.Move(middle, high);
    ASSIGN_OR_RETURN(const Change* change, log.Next());
    if (change == nullptr || (change->stamp.lsn > after && change->log_time >= since)) {
      high = middle;
    } else {
      low = change->stamp.sequence;
    }
  }
  return low;
}

Result<std::optional<Document>> ReadLoggedVersion(const Rocks& rocks, ContainerId container,
                                                  RangeId range, Sequence sequence) {
  std::string value;
  ASSIGN_OR_RETURN(const auto change, GetChange(rocks, container, range, sequence, value));
  if (!change || change->is_removal()) return std::nullopt;
  value.erase(0, value.size() - change->body.size());
  return Document{change->stamp, std::move(value)};
}

Result<std::optional<DocumentKey>> FindLoggedKey(const Rocks& rocks, ContainerId container,
                                                 RangeId range, Sequence created) {
  // In this order, since trimming turns the first into the second.
  std::string value;
  ASSIGN_OR_RETURN(const auto change, GetChange(rocks, container, range, created, value));
  if (change && change->kind == Change::Kind::kCreate)
    return DocumentKey{range, std::string(change->key)};
  ASSIGN_OR_RETURN(const bool found,
                   rocks.Get(Family::kLog, layout::OriginKey(container, range, created), value));
  if (!found) return std::nullopt;
  return DocumentKey{range, std::move(value)};
}

}  // namespace parallax::store

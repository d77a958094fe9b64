#include "feed/cursor.h"

namespace parallax::feed {

Result<Cursor> Cursor::Open(const store::Store& store, store::ContainerId container,
                            store::Sequence after, store::Sequence through) {
  Cursor cursor;
  for (store::RangeId range = 0; range < store::kRangesPerContainer; ++range) {
    ASSIGN_OR_RETURN(cursor.ranges_[range].reader, store.ReadLog(container, range, after, through));
  }
  return cursor;
}

Result<const store::Change*> Cursor::Next() {
  Range* earliest = nullptr;
  for (Range& range : ranges_) {
    if (range.head_is_spent) {
      ASSIGN_OR_RETURN(range.head, range.reader->Next());
      range.head_is_spent = false;
    }
    if (range.head != nullptr &&
        (earliest == nullptr || range.head->stamp.sequence < earliest->head->stamp.sequence)) {
      earliest = &range;
    }
  }
  if (earliest == nullptr) return nullptr;
  earliest->head_is_spent = true;
  const store::Sequence last_transaction = current_.transaction;
  current_ = *earliest->head;
  current_.starts_transaction = current_.transaction != last_transaction;
  return &current_;
}

}  // namespace parallax::feed

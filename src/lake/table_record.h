#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/result.h"
#include "store/store.h"

namespace parallax::lake {

// What the store remembers of a table, from before its folder is made until after that is gone.
struct TableFacts {
  store::ContainerId container = 0;
  std::int64_t version = -1;        // The log must have this one, or some of it has been lost.
  std::int64_t oldest_version = 0;  // Those before it may lack files.
  bool may_hold_archive = false;    // The container has had a TTL for its documents.
  Timestamp dropped;                // When the container was found to be deleted, if it has been.

  bool operator==(const TableFacts&) const = default;
};

// Thread-safe.
class TableRecord {
 public:
  TableRecord(store::Store& store, const std::string& folder_name)
      : store_(store), note_("lake/table/" + folder_name) {}

  // Nothing if the store does not know of the table.
  [[nodiscard]] Result<std::optional<TableFacts>> Read() const;

  // Durable on return. Writes nothing if `change` leaves a known table's facts as they are.
  [[nodiscard]] Status Update(const std::function<void(TableFacts&)>& change);

  [[nodiscard]] Status Erase() { return store_.WriteNote(note_, std::nullopt); }

 private:
  store::Store& store_;
  const std::string note_;
  std::mutex update_mutex_;
};

}  // namespace parallax::lake

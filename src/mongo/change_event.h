#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "document/bson.h"
#include "store/store.h"

// The events of change streams, as MongoDB spells them.
namespace parallax::mongo {

// A place in the order of all events, which is what a resume token holds.
struct StreamPosition {
  // One sequence can make several events, in this order.
  enum class Step : std::uint8_t { kChange, kDropDatabase, kInvalidate, kPastAll };

  [[nodiscard]] static Result<StreamPosition> Parse(bson::Value token);
  std::string ToToken() const;

  bool operator<(const StreamPosition& other) const {
    return sequence != other.sequence ? sequence < other.sequence : step < other.step;
  }

  store::Sequence sequence = 0;
  Step step = Step::kPastAll;
  // The collection that a stream of one is reading, or 0. While that lasts, so does its log.
  store::ContainerId collection = 0;
};

// Which whole documents an update comes with.
struct EventImages {
  bool latest = false;  // fullDocument: "updateLookup"
  bool after = false;   // fullDocument: "whenAvailable" or "required"
  bool before = false;  // fullDocumentBeforeChange, likewise
};

// Fails with kExpired if the version that the change replaced has been trimmed.
[[nodiscard]] Result<std::string> ChangeEvent(const store::Store& store,
                                              const store::Container& collection,
                                              const store::Change& change,
                                              const StreamPosition& position, EventImages images);

// A `drop`, a `dropDatabase` or an `invalidate`, as the position's step says.
std::string DropEvent(const store::Container& dropped, const StreamPosition& position);

}  // namespace parallax::mongo

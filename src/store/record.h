#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "store/partition_key.h"
#include "store/types.h"

namespace parallax::store {

// Names a document within its container. The bytes sort by partition key hash.
struct DocumentKey {
  RangeId range = 0;
  std::string bytes;

  static DocumentKey Of(const PartitionKey& partition, std::string_view id);

  // Where a memo is kept: past every document.
  static DocumentKey OfMemo(std::string_view name) { return {0, '\xFF' + std::string(name)}; }
};

// The document keys from `start` to just before `end`. By default, all of them.
struct KeySpan {
  std::string start;
  std::string end = "\xFF";
};

// What the store adds to each version of a document.
struct Stamp {
  Sequence sequence = 0;  // Of the change that wrote this version.
  Sequence created = 0;   // Of the change that created the document; its identity until deleted.
  Lsn lsn = 0;
  Timestamp time;

  // The same, but with the present time if it is provisional and so has none.
  Stamp Dated(const Clock& clock) const {
    return time == Timestamp() ? Stamp{sequence, created, lsn, clock.Now()} : *this;
  }
};

struct Document {
  Stamp stamp;
  std::string body;  // A JSON object without system properties, or in a collection BSON.
};

// One entry of the change log. The text belongs to whatever read it.
struct Change {
  enum class Kind : std::uint8_t { kCreate, kReplace, kDelete, kExpire };

  Kind kind = Kind::kCreate;
  bool is_update = false;  // A kReplace that edited the document. See Transaction::MarkUpdate.
  RangeId range = 0;
  // From a feed::Cursor, this marks the first change that trimming has left of each transaction.
  bool starts_transaction = false;
  Sequence transaction = 0;  // The sequence of its transaction's first change.
  Stamp stamp;
  // The latest stamp.time in the container so far. Unlike the clock, it never steps back.
  Timestamp log_time;
  Sequence previous = 0;             // The version that this change replaces or removes.
  std::uint32_t previous_bytes = 0;  // Of that version's body.
  std::string_view key;
  std::string_view body;  // Empty for a delete or an expiry.

  bool is_removal() const { return kind == Kind::kDelete || kind == Kind::kExpire; }

  // The row that dies in the analytical store. An expired version stays there, as archive.
  Sequence supersedes() const { return kind == Kind::kExpire ? 0 : previous; }
};

}  // namespace parallax::store

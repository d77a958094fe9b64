#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "store/log_bounds.h"
#include "store/record.h"

// The bytes that the store keeps in RocksDB. Any change here is a new kFormatVersion.
//
//   Family      Key                                Value
//   documents   container, document key            stamp, body format, body
//               container, FF, memo name           the same
//   log         container, range, sequence         stamp, the rest of Change, body format, body
//               container, 80 + range, sequence    the key of a document whose create is trimmed
//   default     "database/" id, "container/" id    JSON
//               "child/" id                        JSON
//               "log-end/" id, "log-start/" id     LogEnd, LogStart
//               "note/" name                       the note
//               "sequence", "last-id", "trimmed"   a number
//               "time"                             a number
//               "epochs"                           the id, first and last sequence of each, packed
//               "subscriber/" name                 its details
//               "outbox/" last sequence            the sequence before, an offset, a RocksDB batch
//               "read-only"                        1, on a region, as are these:
//               "primary-start/" id                the primary's LogStart
//               "errand/" sequence                 its text
//
// Numbers are big-endian in keys and little-endian in values.
namespace parallax::store::layout {

inline constexpr int kFormatVersion = 2;

inline constexpr std::string_view kDatabasePrefix = "database/";
inline constexpr std::string_view kContainerPrefix = "container/";
inline constexpr std::string_view kChildPrefix = "child/";
inline constexpr std::string_view kLogEndPrefix = "log-end/";
inline constexpr std::string_view kLogStartPrefix = "log-start/";
inline constexpr std::string_view kNotePrefix = "note/";
inline constexpr std::string_view kSubscriberPrefix = "subscriber/";
inline constexpr std::string_view kOutboxPrefix = "outbox/";
inline constexpr std::string_view kPrimaryLogStartPrefix = "primary-start/";
inline constexpr std::string_view kErrandPrefix = "errand/";
inline constexpr std::string_view kEpochsKey = "epochs";
inline constexpr std::string_view kReadOnlyKey = "read-only";
inline constexpr std::string_view kSequenceKey = "sequence";
inline constexpr std::string_view kTimeKey = "time";  // Of the last write, in milliseconds.
inline constexpr std::string_view kLastIdKey = "last-id";
inline constexpr std::string_view kTrimmedBytesKey =
    "trimmed";  // Since the log was last rewritten.

std::string CatalogKey(std::string_view prefix, std::uint32_t id);
std::string SequenceKey(std::string_view prefix, Sequence sequence);
bool IsLocalNote(std::string_view key);  // See kLocalNotePrefix.
std::string EncodeNumber(std::uint64_t number);

// With no `key`, this is where the container starts in both the documents and the log.
std::string RowKey(ContainerId container, std::string_view key = {});
std::string LogKey(ContainerId container, RangeId range, Sequence sequence);
std::string OriginKey(ContainerId container, RangeId range, Sequence created);
std::optional<RangeId> RangeOfChange(std::string_view key);  // Nothing unless it is a LogKey.

// The encoders overwrite `out`. What the decoders give points into `value`.
void EncodeRow(const Stamp& stamp, std::string_view body, std::string& out);
void EncodeChange(const Change& change, std::string& out);

struct Row {
  Stamp stamp;
  std::string_view body;
};
[[nodiscard]] Result<Row> DecodeRow(std::string_view value);
[[nodiscard]] Result<Change> DecodeChange(RangeId range, std::string_view value);

// How much of a container's log has been removed.
struct LogStart {
  LogHorizon horizon;
  // In each range, the last change that trimming has passed. Erasure can put the horizon beyond it.
  std::array<Sequence, kRangesPerContainer> passed{};
};

// An empty value decodes as all zeros.
std::string EncodeLogEnd(const LogEnd& end);
std::string EncodeLogStart(const LogStart& start);
LogEnd DecodeLogEnd(std::string_view value);
LogStart DecodeLogStart(std::string_view value);

}  // namespace parallax::store::layout

#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "store/record.h"

// The bytes that the store keeps in RocksDB. Any change here is a new kFormatVersion.
//
//   Family      Key                                Value
//   documents   container, document key            stamp, body format, body
//               container, FF, memo name           the same
//   log         container, range, sequence         stamp, the rest of Change, body format, body
//   default     "database/" id, "container/" id    JSON
//               "child/" id                        JSON
//               "note/" name                       the note
//               "sequence", "last-id"              a number
//
// Numbers are big-endian in keys and little-endian in values.
namespace parallax::store::layout {

inline constexpr int kFormatVersion = 1;

inline constexpr std::string_view kDatabasePrefix = "database/";
inline constexpr std::string_view kContainerPrefix = "container/";
inline constexpr std::string_view kChildPrefix = "child/";
inline constexpr std::string_view kNotePrefix = "note/";
inline constexpr std::string_view kSequenceKey = "sequence";
inline constexpr std::string_view kLastIdKey = "last-id";

std::string CatalogKey(std::string_view prefix, std::uint32_t id);
std::string EncodeNumber(std::uint64_t number);

// With no `key`, this is where the container starts in both the documents and the log.
std::string RowKey(ContainerId container, std::string_view key = {});
std::string LogKey(ContainerId container, RangeId range, Sequence sequence);

// The encoders overwrite `out`. What the decoders give points into `value`.
void EncodeRow(const Stamp& stamp, std::string_view body, std::string& out);
void EncodeChange(const Change& change, std::string& out);

struct Row {
  Stamp stamp;
  std::string_view body;
};
[[nodiscard]] Result<Row> DecodeRow(std::string_view value);
[[nodiscard]] Result<Change> DecodeChange(std::string_view value);

}  // namespace parallax::store::layout

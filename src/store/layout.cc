#include "store/layout.h"

#include <utility>

#include "base/encoding.h"
#include "document/parser.h"
#include "store/replication.h"

namespace parallax::store::layout {
namespace {

constexpr char kJsonFormat = 'J';
constexpr char kBsonFormat = 'B';
constexpr std::uint8_t kUpdateFlag = 0x80;  // Added to a change's kind.
constexpr RangeId kOrigins = 0x80;  // Added to a range, so past all of a container's changes.

void AppendTime(std::string& out, Timestamp time) {
  AppendLittleEndian<std::int64_t>(out, time.time_since_epoch().count());
}

void AppendStamp(std::string& out, const Stamp& stamp) {
  AppendLittleEndian(out, stamp.sequence);
  AppendLittleEndian(out, stamp.created);
  AppendLittleEndian(out, stamp.lsn);
  AppendTime(out, stamp.time);
}

void AppendBody(std::string& out, std::string_view body) {
  out += document::IsBson(body) ? kBsonFormat : kJsonFormat;
  out += body;
}

// Reading past the end gives zeros, and then Body fails.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Bytes(std::size_t count) {
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  template <typename Number>
  Number Next() {
    const std::string_view bytes = Bytes(sizeof(Number));
    return bytes.size() == sizeof(Number) ? LoadLittleEndian<Number>(bytes) : Number{};
  }

  Timestamp NextTime() { return Timestamp(std::chrono::milliseconds(Next<std::int64_t>())); }
  Stamp NextStamp() { return {Next<Sequence>(), Next<Sequence>(), Next<Lsn>(), NextTime()}; }

  Result<std::string_view> Body() {
    if (const char format = Next<char>(); format != kJsonFormat && format != kBsonFormat) {
      return Fail(ErrorCode::kCorruption, "the store holds a malformed record");
    }
    return rest_;
  }

 private:
  std::string_view rest_;
};

}  // namespace

std::string CatalogKey(std::string_view prefix, std::uint32_t id) {
  std::string key(prefix);
  AppendBigEndian(key, id);
  return key;
}

std::string SequenceKey(std::string_view prefix, Sequence sequence) {
  std::string key(prefix);
  AppendBigEndian(key, sequence);
  return key;
}

bool IsLocalNote(std::string_view key) {
  if (!key.starts_with(kNotePrefix)) return false;
  key.remove_prefix(kNotePrefix.size());
  return key.starts_with(kLocalNotePrefix) || key.starts_with("lake/");
}

std::string EncodeNumber(std::uint64_t number) {
  std::string value;
  AppendLittleEndian(value, number);
  return value;
}

std::string RowKey(ContainerId container, std::string_view key) {
  std::string bytes;
  bytes.reserve(sizeof container + key.size());
  AppendBigEndian(bytes, container);
  bytes += key;
  return bytes;
}

std::string LogKey(ContainerId container, RangeId range, Sequence sequence) {
  std::string key = RowKey(container);
  AppendBigEndian(key, range);
  AppendBigEndian(key, sequence);
  return key;
}

std::string OriginKey(ContainerId container, RangeId range, Sequence created) {
  return LogKey(container, kOrigins + range, created);
}

std::optional<RangeId> RangeOfChange(std::string_view key) {
  if (key.size() != sizeof(ContainerId) + sizeof(RangeId) + sizeof(Sequence)) return std::nullopt;
  const auto range = static_cast<RangeId>(key[sizeof(ContainerId)]);
  return range < kOrigins ? std::optional(range) : std::nullopt;
}

void EncodeRow(const Stamp& stamp, std::string_view body, std::string& out) {
  out.clear();
  AppendStamp(out, stamp);
  AppendBody(out, body);
}

void EncodeChange(const Change& change, std::string& out) {
  out.clear();
  AppendStamp(out, change.stamp);
  out += static_cast<char>(std::to_underlying(change.kind) | (change.is_update ? kUpdateFlag : 0));
  AppendLittleEndian(out, static_cast<std::uint32_t>(change.stamp.sequence - change.transaction));
  AppendTime(out, change.log_time);
  AppendLittleEndian(out, change.previous);
  AppendLittleEndian(out, change.previous_bytes);
  AppendLittleEndian(out, static_cast<std::uint32_t>(change.key.size()));
  out += change.key;
  AppendBody(out, change.body);
}

Result<Row> DecodeRow(std::string_view value) {
  Reader reader(value);
  Row row{.stamp = reader.NextStamp()};
  ASSIGN_OR_RETURN(row.body, reader.Body());
  return row;
}

Result<Change> DecodeChange(RangeId range, std::string_view value) {
  Reader reader(value);
  Change change{.range = range};
  change.stamp = reader.NextStamp();
  const auto kind = reader.Next<std::uint8_t>();
  change.kind = static_cast<Change::Kind>(kind & ~kUpdateFlag);
  change.is_update = (kind & kUpdateFlag) != 0;
  change.transaction = change.stamp.sequence - reader.Next<std::uint32_t>();
  change.starts_transaction = change.transaction == change.stamp.sequence;
  change.log_time = reader.NextTime();
  change.previous = reader.Next<Sequence>();
  change.previous_bytes = reader.Next<std::uint32_t>();
  change.key = reader.Bytes(reader.Next<std::uint32_t>());
  ASSIGN_OR_RETURN(change.body, reader.Body());
  return change;
}

std::string EncodeLogEnd(const LogEnd& end) {
  std::string value;
  AppendLittleEndian(value, end.sequence);
  AppendTime(value, end.log_time);
  for (RangeId range = 0; range < kRangesPerContainer; ++range) {
    AppendLittleEndian(value, end.lsns[range]);
    AppendLittleEndian(value, end.usage[range].documents);
    AppendLittleEndian(value, end.usage[range].bytes);
  }
  return value;
}

LogEnd DecodeLogEnd(std::string_view value) {
  Reader reader(value);
  LogEnd end{.sequence = reader.Next<Sequence>(), .log_time = reader.NextTime()};
  for (RangeId range = 0; range < kRangesPerContainer; ++range) {
    end.lsns[range] = reader.Next<Lsn>();
    end.usage[range] = {reader.Next<std::uint64_t>(), reader.Next<std::uint64_t>()};
  }
  return end;
}

std::string EncodeLogStart(const LogStart& start) {
  std::string value;
  AppendLittleEndian(value, start.horizon.sequence);
  for (RangeId range = 0; range < kRangesPerContainer; ++range) {
    AppendLittleEndian(value, start.horizon.lsns[range]);
    AppendLittleEndian(value, start.passed[range]);
  }
  return value;
}

LogStart DecodeLogStart(std::string_view value) {
  Reader reader(value);
  LogStart start{.horizon = {.sequence = reader.Next<Sequence>()}};
  for (RangeId range = 0; range < kRangesPerContainer; ++range) {
    start.horizon.lsns[range] = reader.Next<Lsn>();
    start.passed[range] = reader.Next<Sequence>();
  }
  return start;
}

}  // namespace parallax::store::layout

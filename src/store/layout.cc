#include "store/layout.h"

#include "base/encoding.h"

namespace parallax::store::layout {
namespace {

constexpr char kJsonFormat = 'J';

void AppendStamp(std::string& out, const Stamp& stamp) {
  AppendLittleEndian(out, stamp.sequence);
  AppendLittleEndian(out, stamp.created);
  AppendLittleEndian(out, stamp.lsn);
  AppendLittleEndian<std::int64_t>(out, stamp.time.time_since_epoch().count());
}

void AppendBody(std::string& out, std::string_view body) {
  out += kJsonFormat;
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

  Stamp NextStamp() {
    return {Next<Sequence>(), Next<Sequence>(), Next<Lsn>(),
            Timestamp(std::chrono::milliseconds(Next<std::int64_t>()))};
  }

  Result<std::string_view> Body() {
    if (Next<char>() != kJsonFormat) {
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

void EncodeRow(const Stamp& stamp, std::string_view body, std::string& out) {
  out.clear();
  AppendStamp(out, stamp);
  AppendBody(out, body);
}

void EncodeChange(const Change& change, std::string& out) {
  out.clear();
  AppendStamp(out, change.stamp);
  AppendLittleEndian(out, change.kind);
  AppendLittleEndian(out, change.starts_transaction);
  AppendLittleEndian(out, change.previous);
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

Result<Change> DecodeChange(std::string_view value) {
  Reader reader(value);
  Change change;
  change.stamp = reader.NextStamp();
  change.kind = reader.Next<Change::Kind>();
  change.starts_transaction = reader.Next<char>() != 0;
  change.previous = reader.Next<Sequence>();
  change.key = reader.Bytes(reader.Next<std::uint32_t>());
  ASSIGN_OR_RETURN(change.body, reader.Body());
  return change;
}

}  // namespace parallax::store::layout

#include "lake/partitioning.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <utility>

#include <arrow/array.h>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "document/path.h"
#include "lake/part.h"
#include "lake/suffix.h"

namespace parallax::lake {
namespace {

using DatePart = Partitioning::DatePart;
using Key = Partitioning::Key;

constexpr std::string_view kPartitioningKind = "lake";
constexpr std::string_view kPartitioningName = "partitioning";
constexpr std::size_t kMostKeys = 4;
// Of a folder's name, once escaped. Values that start alike then share a folder, which is harmless.
constexpr std::size_t kLabelBytes = 48;
constexpr std::size_t kValueBytes = 96;
constexpr std::string_view kNoValue = "__HIVE_DEFAULT_PARTITION__";

constexpr std::array<std::string_view, 4> kPartNames = {"year", "month", "day", "hour"};
using DateParts = std::array<int, kPartNames.size()>;

Result<Key> ParseKey(std::string_view text) {
  Key key;
  std::string_view path = TrimWhitespace(text);
  const std::size_t open = path.find('(');
  if (!path.starts_with('/') && open != std::string_view::npos && path.ends_with(')')) {
    const std::string name = AsciiLower(TrimWhitespace(path.substr(0, open)));
    const auto* part = std::ranges::find(kPartNames, name);
    if (part == kPartNames.end()) {
      return Fail(ErrorCode::kUnsupported,
                  "the date part '{}' is not supported: use year, month, day or hour",
                  Abbreviate(name));
    }
    key.finest = static_cast<DatePart>(part - kPartNames.begin() + 1);
    path = TrimWhitespace(path.substr(open + 1, path.size() - open - 2));
  }
  auto steps = document::ParsePropertyPath(path);
  if (!steps || path.size() > limits::kColumnNameBytes) {
    return Fail(ErrorCode::kInvalidArgument,
                "'{}' is not a partition key: write a path, such as /device/model, or a date part "
                "of one, such as month(/createdAt)",
                Abbreviate(text));
  }
  key.path_text = path;
  key.path = *std::move(steps);
  return key;
}

// The first column of scalars at a path, in either representation. Empty if there is none.
std::vector<const Field*> FindScalar(const Field& object, std::span<const std::string> path) {
  for (const Field& field : object.children) {
    if (object.is_wrapper ? field.key == kNullSuffix : field.key != path.front()) continue;
    const std::span rest = field.is_wrapper ? path : path.subspan(1);
    const bool is_object = field.type == document::Type::kObject;
    if (rest.empty() && field.children.empty() && field.is_stored()) return {&field};
    if (rest.empty() || !is_object) continue;
    if (std::vector<const Field*> fields = FindScalar(field, rest); !fields.empty()) {
      fields.insert(fields.begin(), &field);
      return fields;
    }
  }
  return {};
}

// Escapes as many whole characters as fit.
void AppendEscaped(std::string& out, std::string_view text, std::size_t max_bytes) {
  const std::size_t limit = out.size() + max_bytes;
  while (!text.empty()) {
    std::size_t size = 1;
    while (size < text.size() && IsUtf8Continuation(text[size])) ++size;
    const std::string escaped = EncodePercent(text.substr(0, size));
    if (out.size() + escaped.size() > limit) return;
    out += escaped;
    text.remove_prefix(size);
  }
}

// ISO 8601, with the date and hour as they are written, whatever the offset.
std::optional<DateParts> DateOfText(std::string_view text) {
  if (text.size() < 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  // SQL rounds such a fraction up, perhaps into the next day.
  constexpr std::string_view kLastTick = "59.9999999";
  if (const std::size_t at = text.find(kLastTick); at != std::string_view::npos) {
    const std::string_view digit = text.substr(at + kLastTick.size(), 1);
    if (digit >= "5" && digit <= "9") return std::nullopt;
  }
  const auto number = [&](std::size_t at, std::size_t size) {
    return ParseNumber<std::uint16_t>(text.substr(std::min(at, text.size()), size));
  };
  const auto year = number(0, 4);
  const auto month = number(5, 2);
  const auto day = number(8, 2);
  if (!year || !month || !day || !(std::chrono::year(*year) / *month / *day).ok()) {
    return std::nullopt;
  }
  return DateParts{*year, *month, *day, number(11, 2).value_or(0)};
}

// Seconds since 1970 or, if that would be past the year 5000, milliseconds.
std::optional<DateParts> DateOfNumber(double number) {
  using namespace std::chrono;
  constexpr double kMostSeconds = 1e11;
  if (number >= kMostSeconds) number /= 1000;
  if (number < 0 || number >= kMostSeconds) return std::nullopt;
  const sys_seconds time{seconds(static_cast<std::int64_t>(number))};
  const year_month_day date(floor<days>(time));
  return DateParts{static_cast<int>(date.year()),
                   static_cast<int>(static_cast<unsigned>(date.month())),
                   static_cast<int>(static_cast<unsigned>(date.day())),
                   static_cast<int>((time - floor<days>(time)) / hours(1))};
}

template <typename ArrayType>
auto At(const arrow::Array& values, std::int64_t row) {
  return static_cast<const ArrayType&>(values).GetView(row);
}

std::optional<DateParts> DateAt(const arrow::Array& values, std::int64_t row) {
  switch (values.type_id()) {
    case arrow::Type::STRING: return DateOfText(At<arrow::StringArray>(values, row));
    case arrow::Type::DOUBLE: return DateOfNumber(At<arrow::DoubleArray>(values, row));
    case arrow::Type::INT64:
      return DateOfNumber(static_cast<double>(At<arrow::Int64Array>(values, row)));
    default: return std::nullopt;
  }
}

void AppendValue(std::string& out, const arrow::Array& values, std::int64_t row) {
  std::string text;
  document::JsonWriter json(text);
  switch (values.type_id()) {
    case arrow::Type::BOOL: json.Boolean(At<arrow::BooleanArray>(values, row)); break;
    case arrow::Type::INT64: json.Integer(At<arrow::Int64Array>(values, row)); break;
    case arrow::Type::DOUBLE: json.Double(At<arrow::DoubleArray>(values, row)); break;
    default: return AppendEscaped(out, At<arrow::StringArray>(values, row), kValueBytes);
  }
  AppendEscaped(out, text, kValueBytes);
}

void AppendDateFolders(std::string& out, std::string_view label, DatePart finest,
                       const std::optional<DateParts>& date) {
  for (std::size_t part = 0; part < std::to_underlying(finest); ++part) {
    out.append(label).append(kPartNames[part]).append("=");
    if (date && (*date)[part] < 10) out += '0';
    out.append(date ? std::to_string((*date)[part]) : std::string(kNoValue)).append("/");
  }
}

}  // namespace

Result<Partitioning> Partitioning::Parse(std::span<const std::string> keys) {
  Partitioning partitioning;
  for (const std::string& text : keys) {
    ASSIGN_OR_RETURN(Key key, ParseKey(text));
    const auto same = std::ranges::find_if(partitioning.keys_, [&](const Key& earlier) {
      return earlier.path == key.path &&
             (earlier.finest == DatePart::kNone) == (key.finest == DatePart::kNone);
    });
    if (same != partitioning.keys_.end()) {
      same->finest = std::max(same->finest, key.finest);
    } else if (partitioning.keys_.size() < kMostKeys) {
      partitioning.keys_.push_back(std::move(key));
    } else {
      return Fail(ErrorCode::kTooLarge, "a table can be partitioned by at most {} properties",
                  kMostKeys);
    }
  }
  return partitioning;
}

Result<Partitioning> Partitioning::Of(const store::Catalog& catalog, store::ContainerId container) {
  const store::Child* setting = catalog.FindChild(container, kPartitioningKind, kPartitioningName);
  if (setting == nullptr) return Partitioning();
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* keys, parser.Parse(setting->body));
  return Parse(keys->strings());
}

Status Partitioning::Save(store::Store& store, store::ContainerId container) const {
  store::Child setting{.parent = container,
                       .kind = std::string(kPartitioningKind),
                       .name = std::string(kPartitioningName),
                       .body = text()};
  RETURN_IF_ERROR(store.PutChild(std::move(setting), [](const store::Child*) { return Status(); }));
  return {};
}

store::Sequence Partitioning::VersionOf(const store::Catalog& catalog,
                                        store::ContainerId container) {
  const store::Child* setting = catalog.FindChild(container, kPartitioningKind, kPartitioningName);
  return setting == nullptr ? 0 : setting->version;
}

std::string Partitioning::text() const {
  std::string text;
  document::JsonWriter json(text);
  json.BeginArray();
  for (const Key& key : keys_) {
    json.String(
        key.finest == DatePart::kNone
            ? key.path_text
            : Formatted("{}({})", kPartNames[std::to_underlying(key.finest) - 1], key.path_text));
  }
  json.EndArray();
  return text;
}

FolderFinder::FolderFinder(const Partitioning& partitioning, const Field& schema) {
  bool has_date = false;
  for (const Key& key : partitioning.keys()) {
    KeyColumn& column = columns_.emplace_back(&key);
    std::string name;
    for (const std::string& step : key.path) name.append(name.empty() ? "" : ".").append(step);
    // The first date has plain year= and month= folders.
    if (key.finest == DatePart::kNone || std::exchange(has_date, true)) {
      AppendEscaped(column.label, name, kLabelBytes);
      if (key.finest != DatePart::kNone) column.label += '_';
    }
    column.fields = FindScalar(schema, key.path);
  }
}

std::vector<std::string> FolderFinder::KeyColumns() const {
  std::vector<std::string> names;
  for (const KeyColumn& column : columns_) {
    if (!column.fields.empty()) names.push_back(PathName(column.fields));
  }
  return names;
}

std::vector<std::vector<const Field*>> FolderFinder::DateColumns() const {
  std::vector<std::vector<const Field*>> found;
  for (const KeyColumn& column : columns_) {
    if (column.key->finest != DatePart::kNone && !column.fields.empty() &&
        column.fields.back()->type == document::Type::kString) {
      found.push_back(column.fields);
    }
  }
  return found;
}

std::vector<std::string> FolderFinder::UnknownPaths() const {
  std::vector<std::string> paths;
  for (const KeyColumn& column : columns_) {
    if (column.fields.empty()) paths.push_back(column.key->path_text);
  }
  return paths;
}

void FolderFinder::MoveTo(const Batch& batch) {
  for (KeyColumn& column : columns_) {
    column.values = column.fields.empty() ? nullptr : Descend(batch, column.fields);
  }
}

const std::string& FolderFinder::FolderOf(std::int64_t row) {
  folder_.clear();
  for (const auto& [key, label, fields, values] : columns_) {
    const bool has_value = values != nullptr && values->IsValid(row);
    if (key->finest != DatePart::kNone) {
      AppendDateFolders(folder_, label, key->finest,
                        has_value ? DateAt(*values, row) : std::nullopt);
      continue;
    }
    folder_.append(label).append("=");
    if (has_value) {
      AppendValue(folder_, *values, row);
    } else {
      folder_ += kNoValue;
    }
    folder_ += '/';
  }
  return folder_;
}

bool HoldsOnlyDates(const arrow::Array& values) {
  for (std::int64_t row = 0; row < values.length(); ++row) {
    if (values.IsValid(row) && !DateAt(values, row)) return false;
  }
  return true;
}

}  // namespace parallax::lake

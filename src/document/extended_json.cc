#include "document/extended_json.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <unordered_map>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/bson_order.h"
#include "document/decimal128.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::document {
namespace {

constexpr auto kTypeTags = std::to_array<std::string_view>(
    {"$binary", "$code", "$date", "$dbPointer", "$maxKey", "$minKey", "$numberDecimal",
     "$numberDouble", "$numberInt", "$numberLong", "$oid", "$regularExpression", "$scope",
     "$symbol", "$timestamp", "$undefined"});

constexpr auto kSystemNames =
    std::to_array<std::string_view>({"_attachments", "_etag", "_lsn", "_rid", "_self", "_ts"});

std::string LowerHex(std::string_view bytes) { return AsciiLower(EncodeHex(bytes)); }

// Empty outside the years 1 to 9999.
std::string IsoDate(std::int64_t milliseconds) {
  namespace chrono = std::chrono;
  constexpr std::int64_t kFirst = -62'135'596'800'000;
  constexpr std::int64_t kLast = 253'402'300'799'999;
  if (milliseconds < kFirst || milliseconds > kLast) return {};
  const chrono::sys_time time{chrono::milliseconds(milliseconds)};
  const chrono::sys_days day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  return Formatted("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                   static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                   clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                   clock.subseconds().count());
}

// An `id` that Cosmos allows.
std::string IdText(bson::Value id) {
  if (id.is(bson::Type::kObjectId)) return LowerHex(id.bytes());
  if (id.is_integer()) return std::to_string(id.integer());
  const std::string_view text = id.string();
  if (id.is_string() && !text.empty() && text.size() <= limits::kIdBytes &&
      text.find_first_of("/\\") == std::string_view::npos) {
    return std::string(text);
  }
  return LowerHex(Sha256(bson::Key(id)).substr(0, 16));
}

// Counts the uses of each name in one object.
class NameCounter {
 public:
  std::size_t Count(std::string_view name) {
    const auto before = static_cast<std::size_t>(std::count(few_.begin(), &few_[size_], name));
    if (size_ + 1 == few_.size()) return before + ++many_[name];
    few_[size_++] = name;
    return before + 1;
  }

 private:
  std::array<std::string_view, 24> few_;
  std::size_t size_ = 0;
  std::unordered_map<std::string_view, std::size_t> many_;
};

class ExtendedWriter {
 public:
  ExtendedWriter(std::string& out, bool is_exact) : json_(out), is_exact_(is_exact) {}

  void WriteObject(bson::Value object, bool is_root) {
    json_.BeginObject();
    if (is_root && !is_exact_) json_.Key("id").String(IdText(object["_id"]));
    NameCounter names;
    for (const auto& [name, value] : object) {
      const std::size_t use = names.Count(name);
      if (use > 1 || CouldMislead(name, is_root)) {
        json_.Key(Formatted("${}:{}", use, name));
      } else {
        json_.Key(name);
      }
      Write(value);
    }
    json_.EndObject();
  }

 private:
  bool CouldMislead(std::string_view name, bool is_root) const {
    if (name.starts_with('$')) return name.contains(':') || IsTypeTag(name);
    if (!is_root) return false;
    return name.starts_with('_') ? std::ranges::contains(kSystemNames, name)
                                 : !is_exact_ && name == "id";
  }

  JsonWriter& Tag(std::string_view tag) { return json_.BeginObject().Key(tag); }
  JsonWriter& TagLong(std::int64_t number) {
    return Tag("$numberLong").String(std::to_string(number)).EndObject();
  }

  void Write(bson::Value value) {
    switch (value.type()) {
      case bson::Type::kString: json_.String(value.string()); break;
      case bson::Type::kInt32: json_.Integer(value.integer()); break;
      case bson::Type::kInt64:
        is_exact_ ? TagLong(value.integer()) : json_.Integer(value.integer());
        break;
      case bson::Type::kDouble: WriteDouble(value.number()); break;
      case bson::Type::kBoolean: json_.Boolean(value.boolean()); break;
      case bson::Type::kNull: json_.Null(); break;
      case bson::Type::kObject: WriteObject(value, /*is_root=*/false); break;
      case bson::Type::kArray:
        json_.BeginArray();
        for (const bson::Field& element : value) Write(element.value);
        json_.EndArray();
        break;
      default: BeginTagged(value).EndObject();
    }
  }

  void WriteDouble(double number) {
    if (std::isfinite(number)) {
      json_.Json(DoubleWithPoint(number));
      return;
    }
    const std::string_view infinity = number < 0 ? "-Infinity" : "Infinity";
    Tag("$numberDouble").String(std::isnan(number) ? "NaN" : infinity).EndObject();
  }

  JsonWriter& BeginTagged(bson::Value value) {
    const std::string_view bytes = value.bytes();
    switch (value.type()) {
      case bson::Type::kObjectId: return Tag("$oid").String(LowerHex(bytes));
      case bson::Type::kDate: {
        const std::string text = IsoDate(value.milliseconds());
        Tag("$date");
        return text.empty() ? TagLong(value.milliseconds()) : json_.String(text);
      }
      case bson::Type::kDecimal:
        return Tag("$numberDecimal").String(bson::Decimal::Of(value).ToString());
      case bson::Type::kBinary:
        Tag("$binary").BeginObject().Key("base64").String(EncodeBase64(value.binary()));
        return json_.Key("subType").String(LowerHex(bytes.substr(4, 1))).EndObject();
      case bson::Type::kTimestamp:
        Tag("$timestamp").BeginObject();
        json_.Key("t").Integer(static_cast<std::uint32_t>(value.timestamp() >> 32));
        return json_.Key("i").Integer(static_cast<std::uint32_t>(value.timestamp())).EndObject();
      case bson::Type::kRegex:
        Tag("$regularExpression").BeginObject().Key("pattern").String(value.pattern());
        return json_.Key("options").String(value.flags()).EndObject();
      case bson::Type::kSymbol: return Tag("$symbol").String(value.string());
      case bson::Type::kCode: return Tag("$code").String(value.string());
      case bson::Type::kCodeWithScope: {
        // The scope stays BSON, since the limit on a document's depth does not reach into it.
        const auto size = LoadLittleEndian<std::uint32_t>(bytes.substr(4));
        Tag("$code").String(bytes.substr(8, size - 1));
        return json_.Key("$scope").String(EncodeBase64(bytes.substr(8 + size)));
      }
      case bson::Type::kDbPointer:
        Tag("$dbPointer").BeginObject().Key("$ref").String(bytes.substr(4, bytes.size() - 17));
        json_.Key("$id");
        Write(bson::Value::Of(bson::Type::kObjectId, bytes.substr(bytes.size() - 12)));
        return json_.EndObject();
      case bson::Type::kMinKey: return Tag("$minKey").Integer(1);
      case bson::Type::kMaxKey: return Tag("$maxKey").Integer(1);
      default: return Tag("$undefined").Boolean(true);
    }
  }

  JsonWriter json_;
  const bool is_exact_;
};

}  // namespace

std::string_view AsExactJson(bson::Value document, std::string& buffer) {
  buffer.clear();
  ExtendedWriter(buffer, /*is_exact=*/true).WriteObject(document, /*is_root=*/true);
  return buffer;
}

std::string_view AsJson(std::string_view body, std::string& buffer) {
  if (!IsBson(body)) return body;
  buffer.clear();
  ExtendedWriter(buffer, /*is_exact=*/false)
      .WriteObject(bson::Value::Object(body), /*is_root=*/true);
  return buffer;
}

Result<const Value*> Parser::ParseBody(std::string_view body) {
  std::string buffer;
  return ParseObject(AsJson(body, buffer));
}

bool IsTypeTag(std::string_view name) {
  return name.starts_with('$') && std::ranges::contains(kTypeTags, name);
}

std::string DoubleWithPoint(double number) {
  std::string text;
  JsonWriter(text).Double(number);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

}  // namespace parallax::document

#include "document/bson.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include <simdjson.h>

#include "base/crypto.h"
#include "base/format.h"
#include "base/text.h"
#include "document/decimal128.h"

namespace parallax::bson {
namespace {

// Takes one piece at a time from the front of some bytes. Each call is false at the first fault.
class BsonChecker {
 public:
  explicit BsonChecker(std::size_t depth) : levels_left_(depth + 1) {}

  bool Document(std::string_view& bytes) {
    std::string_view fields;
    if (!Sized(bytes, fields)) return false;
    if (fields.empty() || fields.back() != 0) return Fault("a document has no terminator");
    if (levels_left_ == 0) return false;
    --levels_left_;
    fields.remove_suffix(1);
    while (!fields.empty()) {
      const auto type = static_cast<Type>(fields.front());
      fields.remove_prefix(1);
      if (!Name(fields) || !Content(type, fields)) return false;
    }
    ++levels_left_;
    return true;
  }

  // Null if the only fault was the depth.
  const char* fault() const { return fault_; }

 private:
  bool Fault(const char* fault) {
    fault_ = fault;
    return false;
  }

  bool Skip(std::string_view& bytes, std::size_t count) {
    if (bytes.size() < count) return Fault("a value runs past the end of its document");
    bytes.remove_prefix(count);
    return true;
  }

  // Takes a length, which counts `counted` of its own four bytes, and what follows it.
  bool Sized(std::string_view& bytes, std::string_view& content, std::uint32_t counted = 4) {
    const std::string_view start = bytes;
    if (!Skip(bytes, 4)) return false;
    const std::uint32_t size = LoadLittleEndian<std::uint32_t>(start) - counted;
    content = bytes.substr(0, size);
    return Skip(bytes, size);
  }

  bool Utf8(std::string_view text) {
    const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
    return (text.size() < 32 && std::ranges::all_of(text, is_ascii)) ||
           simdjson::validate_utf8(text) || Fault("text is not UTF-8");
  }

  bool Name(std::string_view& bytes) {
    std::size_t size = 0;
    while (size < bytes.size() && bytes[size] != 0) ++size;
    return Utf8(bytes.substr(0, size)) && Skip(bytes, size + 1);
  }

  bool Text(std::string_view& bytes) {
    std::string_view text;
    if (!Sized(bytes, text, 0)) return false;
    return text.ends_with('\0') ? Utf8(text) : Fault("a string has no terminator");
  }

  bool Content(Type type, std::string_view& bytes) {
    std::string_view inner;
    switch (type) {
      case Type::kUndefined:
      case Type::kNull:
      case Type::kMinKey:
      case Type::kMaxKey: return true;
      case Type::kBoolean:
        if (!bytes.empty() && (bytes.front() & ~1) != 0) return Fault("a boolean is not 0 or 1");
        return Skip(bytes, 1);
      case Type::kInt32: return Skip(bytes, 4);
      case Type::kDouble:
      case Type::kDate:
      case Type::kTimestamp:
      case Type::kInt64: return Skip(bytes, 8);
      case Type::kObjectId: return Skip(bytes, 12);
      case Type::kDecimal: return Skip(bytes, 16);
      case Type::kString:
      case Type::kCode:
      case Type::kSymbol: return Text(bytes);
      case Type::kDbPointer: return Text(bytes) && Skip(bytes, 12);
      case Type::kRegex: return Name(bytes) ? Name(bytes) : false;
      case Type::kBinary: return Sized(bytes, inner, 0) && Skip(bytes, 1);
      case Type::kObject:
      case Type::kArray: return Document(bytes);
      case Type::kCodeWithScope:
        return Sized(bytes, inner) && Text(inner) && Document(inner) &&
               (inner.empty() || Fault("code is followed by stray bytes"));
      default: return Fault("a field has an unknown type");
    }
  }

  std::size_t levels_left_;
  const char* fault_ = nullptr;
};

constexpr std::size_t kLongestDescription = 400;

std::string DescribeScalar(Value value) {
  switch (value.type()) {
    case Type::kDouble: {
      const std::string text = Formatted("{}", value.number());
      return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
    }
    case Type::kInt32:
    case Type::kInt64: return std::to_string(value.integer());
    case Type::kDecimal: return Decimal::Of(value).ToString();
    case Type::kString:
    case Type::kSymbol:
    case Type::kCode: return Formatted("\"{}\"", Utf8Prefix(value.string(), kLongestDescription));
    case Type::kBoolean: return value.boolean() ? "true" : "false";
    case Type::kObjectId: return Formatted("ObjectId('{}')", AsciiLower(EncodeHex(value.bytes())));
    case Type::kDate: return Formatted("new Date({})", value.milliseconds());
    case Type::kTimestamp:
      return Formatted("Timestamp({}, {})", value.timestamp() >> 32,
                       value.timestamp() & 0xFFFFFFFF);
    case Type::kRegex: return Formatted("/{}/{}", value.pattern(), value.flags());
    case Type::kBinary:
      return Formatted("BinData({}, {})", value.subtype(),
                       EncodeHex(value.binary().substr(0, kLongestDescription)));
    case Type::kMinKey: return "MinKey";
    case Type::kMaxKey: return "MaxKey";
    default: return std::string(TypeName(value.type()));
  }
}

void AppendDescription(std::string& out, Value value) {
  if (!value.is_object() && !value.is_array()) {
    out += DescribeScalar(value);
    return;
  }
  out += value.is_object() ? '{' : '[';
  const char* separator = " ";
  for (const auto& [name, child] : value) {
    if (out.size() > kLongestDescription) return;
    out += std::exchange(separator, ", ");
    if (value.is_object()) out.append(name).append(": ");
    AppendDescription(out, child);
  }
  if (!value.empty()) out += ' ';
  out += value.is_object() ? '}' : ']';
}

}  // namespace

std::string_view TypeName(Type type) {
  switch (type) {
    case Type::kMissing: return "missing";
    case Type::kDouble: return "double";
    case Type::kString: return "string";
    case Type::kObject: return "object";
    case Type::kArray: return "array";
    case Type::kBinary: return "binData";
    case Type::kUndefined: return "undefined";
    case Type::kObjectId: return "objectId";
    case Type::kBoolean: return "bool";
    case Type::kDate: return "date";
    case Type::kNull: return "null";
    case Type::kRegex: return "regex";
    case Type::kDbPointer: return "dbPointer";
    case Type::kCode: return "javascript";
    case Type::kSymbol: return "symbol";
    case Type::kCodeWithScope: return "javascriptWithScope";
    case Type::kInt32: return "int";
    case Type::kTimestamp: return "timestamp";
    case Type::kInt64: return "long";
    case Type::kDecimal: return "decimal";
    case Type::kMaxKey: return "maxKey";
    case Type::kMinKey: return "minKey";
  }
  return "";
}

double Value::DecimalAsDouble() const { return Decimal::Of(*this).ToDouble(); }

bool Value::truthy() const {
  switch (type_) {
    case Type::kBoolean:
    case Type::kInt32:
    case Type::kInt64: return bits_ != 0;
    case Type::kDouble: return number() != 0;
    case Type::kDecimal: return !Decimal::Of(*this).is_zero();
    default: return !is_nullish();
  }
}

std::size_t Value::size() const {
  std::size_t count = 0;
  for (auto field = begin(); field != end(); ++field) ++count;
  return count;
}

Value Value::operator[](std::string_view name) const {
  for (const Field& field : *this) {
    if (field.name == name) return field.value;
  }
  return {};
}

Value Value::At(std::size_t position) const {
  for (const Field& field : *this) {
    if (position-- == 0) return field.value;
  }
  return {};
}

bool Identical(Value a, Value b) {
  if (a.type_ != b.type_) return false;
  return a.size_ != 0 || a.has_text() ? a.bytes() == b.bytes() : a.bits_ == b.bits_;
}

Result<Value> Validate(std::string_view bytes, std::size_t depth) {
  BsonChecker checker(depth);
  std::string_view rest = bytes;
  if (checker.Document(rest)) {
    if (rest.empty()) return Value::Object(bytes);
    return Fail(ErrorCode::kInvalidArgument, "Invalid BSON: stray bytes follow the document");
  }
  if (checker.fault() == nullptr) {
    return Fail(ErrorCode::kTooLarge, "The document is nested more than {} levels deep", depth);
  }
  return Fail(ErrorCode::kInvalidArgument, "Invalid BSON: {}", checker.fault());
}

std::size_t Depth(Value value, std::size_t limit) {
  std::size_t deepest = 0;
  for (const auto& [name, child] : value) {
    if (!child.is_object() && !child.is_array()) continue;
    if (limit == 0) return 1;
    deepest = std::max(deepest, 1 + Depth(child, limit - 1));
  }
  return deepest;
}

std::string NewObjectId(std::uint32_t seconds) {
  static const std::string process = RandomBytes(5);
  static std::atomic counter = LoadLittleEndian<std::uint32_t>(RandomBytes(4));
  std::string id;
  AppendBigEndian(id, seconds);
  id += process;
  AppendBigEndian(id, counter.fetch_add(1, std::memory_order_relaxed) << 8);
  id.pop_back();
  return id;
}

std::string Describe(Value value) {
  std::string out;
  AppendDescription(out, value);
  if (out.size() <= kLongestDescription) return out;
  return std::string(Utf8Prefix(out, kLongestDescription)) + "...";
}

}  // namespace parallax::bson

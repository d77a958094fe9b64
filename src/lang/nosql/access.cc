#include "lang/nosql/access.h"

#include <bit>

#include "base/encoding.h"
#include "lang/nosql/value.h"

namespace parallax::lang::nosql {

void AppendSortKey(std::string& out, const document::Value& value) {
  AppendSortKey(out, Value(value));
}

std::string JsonOfSortKey(std::string_view key) {
  const auto kind = static_cast<Kind>((key.front() - 1) / 2);
  Value value = Value::Null();
  if (kind == Kind::kBoolean) {
    value = Value::Boolean(key.front() % 2 == 0);
  } else if (kind == Kind::kNumber) {
    constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
    const auto bits = LoadBigEndian<std::uint64_t>(key.substr(1));
    value = Value::Number(std::bit_cast<double>(bits >= kSign ? bits ^ kSign : ~bits));
  } else if (kind == Kind::kString) {
    std::string text(key.substr(1, key.size() - 2));
    for (char& byte : text) --byte;
    value = Value::String(std::move(text));
  }
  std::string json;
  value.AppendJson(json);
  return json;
}

void FlipBits(std::string& key, std::size_t start) {
  for (std::size_t i = start; i < key.size(); ++i) key[i] = static_cast<char>(~key[i]);
}

const document::Value& ValueAt(const document::Value& document, const Path& path) {
  const document::Value* value = &document;
  for (const Step& step : path) value = &(*value)[step.property];
  return *value;
}

}  // namespace parallax::lang::nosql

#include "store/unique_key.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/path.h"
#include "store/item.h"

namespace parallax::store {
namespace {

using document::Type;
using document::Value;

void AppendText(std::string& out, std::string_view text) {
  AppendLittleEndian(out, static_cast<std::uint32_t>(text.size()));
  out += text;
}

// No encoding is a prefix of another.
void AppendCanonical(std::string& out, const Value& value) {
  switch (value.type()) {
    case Type::kMissing:
    case Type::kNull: out += 'n'; return;
    case Type::kBoolean: out += value.boolean() ? 't' : 'f'; return;
    case Type::kString: AppendText(out += 's', value.string()); return;
    case Type::kInteger:
      if (static_cast<long double>(value.integer()) != value.number()) {  // No double equals it.
        AppendLittleEndian(out += 'i', value.integer());
        return;
      }
      [[fallthrough]];
    case Type::kDouble: AppendLittleEndian(out += 'd', value.number() + 0.0); return;  // No -0.
    case Type::kArray:
    case Type::kObject: break;
  }
  std::vector<const Value*> members;
  for (const Value& member : value) members.push_back(&member);
  std::ranges::stable_sort(members, {}, &Value::key);
  out += value.is(Type::kArray) ? '[' : '{';
  for (const Value* member : members) {
    AppendCanonical(out, *member);
    AppendText(out, member->key());
  }
  out += ']';
}

}  // namespace

Result<UniqueKey> UniqueKey::Make(std::vector<std::string> paths) {
  if (paths.empty() || paths.size() > limits::kUniqueKeyPaths) {
    return Fail(ErrorCode::kInvalidArgument, "a unique key has from 1 to {} paths",
                limits::kUniqueKeyPaths);
  }
  UniqueKey key;
  for (const std::string& path : paths) {
    auto properties = document::ParsePropertyPath(path);
    if (!properties || IsSystemProperty(properties->front())) {
      return Fail(ErrorCode::kInvalidArgument,
                  "'{}' cannot be in a unique key: write a path such as /address/zip, with no "
                  "wildcard or system property",
                  Abbreviate(path));
    }
    key.properties_.push_back(*std::move(properties));
  }
  key.paths_ = std::move(paths);
  return key;
}

std::string UniqueKey::ValuesOf(const Value& document) const {
  std::string values;
  for (const auto& path : properties_) AppendCanonical(values, document.At(path));
  return values;
}

}  // namespace parallax::store

#include "mongo/index_definition.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "base/limits.h"
#include "document/bson_builder.h"
#include "lang/mongo/errors.h"

namespace parallax::mongo {
namespace {

using lang::mongo::Code;
using lang::mongo::Refuse;

// --- Definitions.

constexpr auto kIndexFlags =
    std::to_array<std::string_view>({"background", "hidden", "sparse", "unique"});
constexpr auto kIgnoredIndexOptions = std::to_array<std::string_view>({"dropDups", "ns", "v"});
constexpr auto kUnsupportedIndexOptions = std::to_array<std::string_view>(
    {"2dsphereIndexVersion", "bits", "clustered", "collation", "default_language",
     "language_override", "max", "min", "prepareUnique", "storageEngine", "textIndexVersion",
     "weights", "wildcardProjection"});

Status CheckKeyDirection(bson::Value direction) {
  const std::string_view kind = direction.string();
  if (kind == "text" || kind == "2d" || kind == "2dsphere")
    return lang::mongo::Unsupported("a " + std::string(kind) + " index");
  if (kind == "hashed" || std::abs(direction.number()) > 0) return {};
  return Refuse(
      Code::kCannotCreateIndex,
      "a field of an index's key must be a number above or below 0, or \"hashed\", not {}",
      bson::Describe(direction));
}

Status CheckKeyPattern(bson::Value key) {
  if (!key.exists()) return Refuse(Code::kFailedToParse, "an index needs a 'key'");
  if (!key.is_object()) return Refuse(Code::kTypeMismatch, "an index's 'key' must be an object");
  if (key.empty()) return Refuse(Code::kCannotCreateIndex, "an index's 'key' cannot be empty");
  if (key.size() > limits::kCollectionIndexPaths)
    return Refuse(Code{13103}, "an index has at most {} fields", limits::kCollectionIndexPaths);
  for (const bson::Field& field : key) RETURN_IF_ERROR(CheckKeyDirection(field.value));
  const auto pattern = index::KeyPattern::Of(key);
  if (pattern.is_wildcard && pattern.fields.size() > 1)
    return lang::mongo::Unsupported("a compound wildcard index");
  const auto is_bad = [](std::string_view step) {
    return step.empty() ||
           (step.starts_with('$') && step != "$id" && step != "$ref" && step != "$db");
  };
  for (const index::KeyPattern::Field& field : pattern.fields) {
    if (std::ranges::any_of(field.path, is_bad))
      return Refuse(Code::kCannotCreateIndex, "'{}' cannot be in an index's key", field.dotted);
  }
  return {};
}

Status CopyIndexOption(const bson::Field& option, bson::Builder& specification) {
  const auto& [name, value] = option;
  if (std::ranges::contains(kIndexFlags, name)) {
    if (!value.is_number() && !value.is(bson::Type::kBoolean))
      return Refuse(Code::kTypeMismatch, "an index's '{}' must be true or false", name);
    if (name == "background" || value.truthy()) specification.Boolean(name, value.truthy());
  } else if (name == "expireAfterSeconds") {
    const double seconds = value.is_number() ? value.number() : -1;
    if (std::isnan(seconds) || seconds < 0 || seconds > std::numeric_limits<std::int32_t>::max()) {
      return Refuse(Code::kCannotCreateIndex,
                    "expireAfterSeconds must be a number from 0 to 2147483647, not {}",
                    bson::Describe(value));
    }
    specification.Int32(name, static_cast<std::int32_t>(seconds));
  } else if (name == "partialFilterExpression") {
    if (!value.is_object()) return Refuse(Code::kTypeMismatch, "{} must be an object", name);
    if (value["$expr"].exists())
      return Refuse(Code::kQueryFeatureNotAllowed, "$expr is not allowed in {}", name);
    specification.Add(option);
  } else if (std::ranges::contains(kUnsupportedIndexOptions, name)) {
    if (value["locale"].string() != "simple")
      return lang::mongo::Unsupported("an index's '" + std::string(name) + "'");
  } else if (name != "key" && name != "name" &&
             !std::ranges::contains(kIgnoredIndexOptions, name)) {
    return Refuse(Code::kInvalidIndexSpecificationOption, "an index has no option '{}'", name);
  }
  return {};
}

Status CheckOptionsAgree(const IndexDefinition& index) {
  const bool is_partial = index.specification()["partialFilterExpression"].exists();
  const bool expires = index.expire_after_seconds.has_value();
  if (index.is_of_id() &&
      (index.is_unique || index.is_sparse || index.is_hidden || is_partial || expires)) {
    return Refuse(Code::kInvalidIndexSpecificationOption, "the index of _id takes no options");
  }
  if (index.is_sparse && is_partial)
    return Refuse(Code::kCannotCreateIndex, "an index cannot be both sparse and partial");
  if (expires && index.pattern.fields.size() > 1)
    return Refuse(Code::kCannotCreateIndex, "a TTL index has one field");
  if (index.pattern.is_wildcard && (index.is_unique || index.is_sparse || expires))
    return Refuse(Code::kCannotCreateIndex, "a wildcard index cannot be unique, sparse or TTL");
  for (const bson::Field& field : index.key()) {
    if (index.is_unique && field.value.is_string())
      return Refuse(Code{16764}, "a hashed index cannot be unique");
  }
  return {};
}

// --- Keys.

// How far the search for one field's value has come.
struct KeyProbe {
  std::string_view dotted;
  bson::Value value;
  std::span<const std::string_view> steps;  // Those still to take.
  bool is_final = false;                    // An element at the path's end is not taken apart.

  // Stops at the path's end, or at an array whose elements each need a key.
  void Advance() {
    for (; !steps.empty(); steps = steps.subspan(1)) {
      const auto position = value.is_array() ? lang::mongo::PositionOf(steps[0]) : std::nullopt;
      const bson::Value next = position ? value.At(*position) : value[steps[0]];
      if (value.is_array() && (!position || !next.exists())) return;
      is_final = position && steps.size() == 1;
      value = next;
    }
  }

  bool is_at_array() const { return value.is_array() && !is_final; }

  void Enter(bson::Value element) {
    is_final = steps.empty();
    value = is_final || element.is_object() ? element : bson::Value();
  }
};

// Fields whose paths share an array take their values from one element at a time.
Status ExpandKeys(std::vector<KeyProbe> probes, std::vector<IndexDefinition::Key>& keys) {
  const KeyProbe* first = nullptr;
  for (KeyProbe& probe : probes) {
    probe.Advance();
    if (!probe.is_at_array()) continue;
    if (first == nullptr) first = &probe;
    if (first->value.bytes().data() != probe.value.bytes().data()) {
      return Refuse(Code::kCannotIndexParallelArrays, "cannot index parallel arrays [{}] [{}]",
                    probe.dotted, first->dotted);
    }
  }
  if (first == nullptr) {
    IndexDefinition::Key& key = keys.emplace_back();
    for (const KeyProbe& probe : probes) key.push_back(probe.value);
    return {};
  }
  const auto expand = [&](bson::Value element) {
    std::vector<KeyProbe> inner = probes;
    for (KeyProbe& probe : inner) {
      if (probe.is_at_array()) probe.Enter(element);
    }
    return ExpandKeys(std::move(inner), keys);
  };
  if (first->value.empty()) return expand(bson::Value::Marker(bson::Type::kUndefined));
  for (const bson::Field& element : first->value) RETURN_IF_ERROR(expand(element.value));
  return {};
}

}  // namespace

Result<IndexDefinition> IndexDefinition::Parse(bson::Value request) {
  if (!request.is_object()) return Refuse(Code::kTypeMismatch, "an index must be an object");
  RETURN_IF_ERROR(CheckKeyPattern(request["key"]));
  const bson::Value name = request["name"];
  if (!name.exists()) return Refuse(Code::kFailedToParse, "an index needs a 'name'");
  if (!name.is_string()) return Refuse(Code::kTypeMismatch, "an index's 'name' must be a string");
  if (name.string() == "*") return Refuse(Code::kBadValue, "an index cannot be named '*'");
  if (name.string().empty() || name.string().contains('\0'))
    return Refuse(Code::kCannotCreateIndex, "an index's name cannot be empty or hold a NUL");

  const auto bytes = std::make_shared<std::string>();
  bson::Builder builder(*bytes);
  builder.Int32("v", 2).Add("key", request["key"]).Add("name", name);
  for (const bson::Field& option : request) RETURN_IF_ERROR(CopyIndexOption(option, builder));
  const bson::Value specification = builder.Finish();

  IndexDefinition index{.bytes = bytes,
                        .pattern = index::KeyPattern::Of(specification["key"]),
                        .is_unique = specification["unique"].boolean(),
                        .is_sparse = specification["sparse"].boolean(),
                        .is_hidden = specification["hidden"].boolean()};
  ASSIGN_OR_RETURN(index.partial,
                   lang::mongo::Filter::Parse(specification["partialFilterExpression"]));
  if (const bson::Value seconds = specification["expireAfterSeconds"]; seconds.exists())
    index.expire_after_seconds = seconds.integer();
  RETURN_IF_ERROR(CheckOptionsAgree(index));
  return index;
}

const IndexDefinition& IndexDefinition::OfId() {
  static const IndexDefinition kIndex = [] {
    std::string request;
    bson::Builder builder(request);
    builder.BeginObject("key").Int32("_id", 1).End().String("name", "_id_");
    return Parse(builder.Finish()).value();
  }();
  return kIndex;
}

bool IndexDefinition::is_of_id() const {
  return pattern.fields.size() == 1 && key()["_id"].number() == 1;
}

Result<std::vector<IndexDefinition::Key>> IndexDefinition::KeysOf(bson::Value document) const {
  std::vector<Key> keys;
  ASSIGN_OR_RETURN(const bool is_covered, partial.Matches(document));
  if (!is_covered) return keys;
  std::vector<KeyProbe> probes;
  probes.reserve(pattern.fields.size());
  for (const auto& field : pattern.fields) probes.push_back({field.dotted, document, field.path});
  RETURN_IF_ERROR(ExpandKeys(std::move(probes), keys));
  std::erase_if(keys, [&](const Key& key) {
    return is_sparse && std::ranges::none_of(key, &bson::Value::exists);
  });
  for (Key& key : keys)
    std::ranges::replace_if(key, [](bson::Value v) { return !v.exists(); }, bson::Value::Null());
  return keys;
}

}  // namespace parallax::mongo

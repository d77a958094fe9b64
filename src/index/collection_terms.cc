#include "index/collection_terms.h"

#include <bit>
#include <span>

#include "document/bson_order.h"
#include "lang/nosql/access.h"

namespace parallax::index {
namespace {

// As filters have it, an array is no step of a path.
void VisitLeaves(bson::Value value, PathId path, std::span<const std::string_view> wanted,
                 const CollectionTerms::Visitor& visit) {
  for (const auto& [name, child] : value) {
    if (value.is_array()) {
      VisitLeaves(child, path, wanted, visit);
    } else if (wanted.empty() || wanted.front() == name) {
      VisitLeaves(child, PropertyId(path, name), wanted.subspan(wanted.empty() ? 0 : 1), visit);
    }
  }
  if (wanted.empty() && !value.is_array() && !value.is_object()) visit(path, bson::Key(value));
}

// Gives the first array on the path, if there is one, and otherwise the value at its end.
bson::Value ValueOrArrayAt(bson::Value value, const lang::mongo::Path& path) {
  for (const std::string_view step : path) {
    if (value.is_array()) break;
    value = value[step];
  }
  return value;
}

// No condition asks for an array as a whole, so none is kept.
std::vector<bson::Value> ValuesThroughArrays(bson::Value document, const lang::mongo::Path& path) {
  std::vector<bson::Value> values;
  lang::mongo::FindTested(document, path, values);
  std::erase_if(values, [](bson::Value value) { return value.is_array(); });
  if (values.empty()) values.emplace_back();
  return values;
}

}  // namespace

PathId WildcardId(store::Sequence index, const lang::mongo::Path& path) {
  PathId id = CompositeId(index);
  for (const std::string_view step : path) id = PropertyId(id, step);
  return id;
}

void AppendFieldKey(std::string& out, bson::Value value, bool is_descending) {
  const std::size_t start = out.size();
  bson::AppendKey(out, value.exists() ? value : bson::Value::Null());
  if (is_descending) lang::nosql::FlipBits(out, start);
}

CollectionTerms::CollectionTerms(const store::CollectionIndex& index)
    : id_(index.id),
      specification_(std::make_shared<const std::string>(index.specification)),
      pattern_(KeyPattern::Of(bson::Value::Object(*specification_)["key"])) {}

void CollectionTerms::Visit(bson::Value document, const Visitor& visit) const {
  const std::vector<KeyPattern::Field>& fields = pattern_.fields;
  const PathId path = CompositeId(id_);
  if (pattern_.is_wildcard) return VisitLeaves(document, path, fields[0].path, visit);

  // The keys on either side of the one field that may have several.
  std::string before;
  std::string after;
  const KeyPattern::Field* varying = nullptr;
  Traits traits;
  for (const KeyPattern::Field& field : fields) {
    const bson::Value value = ValueOrArrayAt(document, field.path);
    if (value.is_array()) {
      traits.bits |= std::uint64_t{1} << (&field - fields.data());
      varying = &field;
    } else {
      AppendFieldKey(varying == nullptr ? before : after, value, field.is_descending);
    }
  }
  if (std::popcount(traits.bits) > 1) {
    traits.bits |= Traits::kOnlyFirstField;
    varying = fields.data();
    before.clear();
    after.assign(1, '\0');
  }

  const auto add = [&](std::string_view rest) {
    if (sizeof path + rest.size() > kTermBytes) traits.bits |= Traits::kCutShort;
    visit(path, rest);
  };
  if (varying == nullptr) {
    add(before);
  } else {
    // An array must not multiply what would be cut off anyway.
    std::string rest = before.substr(0, kTermBytes);
    const std::size_t start = rest.size();
    for (const bson::Value value : ValuesThroughArrays(document, varying->path)) {
      rest.resize(start);
      AppendFieldKey(rest, value, varying->is_descending);
      add(rest.append(after, 0, kTermBytes));
    }
  }
  if (traits.bits == 0) return;
  std::string bits;
  AppendBigEndian(bits, traits.bits);
  visit(TraitsId(id_), bits);
}

}  // namespace parallax::index

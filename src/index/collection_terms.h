#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "document/bson.h"
#include "index/key_pattern.h"
#include "index/terms.h"
#include "store/catalog.h"

// The terms of a MongoDB collection's indexes.
//
//   CompositeId(id)      a bson::Key for each field of the pattern, flipped if it descends
//   a path below that    for a wildcard index, the key of a value at that path
//   TraitsId(id)         the Traits of a document that has any, big-endian
//
// Every document has a term in every index that is not a wildcard, even a sparse or partial one,
// so any index may serve any search. An array gives a term for each element. If arrays lie on the
// paths of two fields, only the first field has its keys, and a zero byte stands for the rest.
namespace parallax::index {

// What keeps some documents from having one exact term. It stands in for MongoDB's `multikey`.
struct Traits {
  static constexpr std::uint64_t kCutShort = std::uint64_t{1} << 62;
  static constexpr std::uint64_t kOnlyFirstField = std::uint64_t{1} << 63;

  bool has_arrays(std::size_t field) const { return (bits >> field & 1U) != 0; }
  bool has(std::uint64_t trait) const { return (bits & trait) != 0; }

  std::uint64_t bits = 0;  // The low ones are for the fields.
};

inline PathId TraitsId(store::Sequence index) { return ElementId(CompositeId(index)); }

// Where a wildcard index has the values of a path.
PathId WildcardId(store::Sequence index, const lang::mongo::Path& path);

// Appends the key of a value as a term has it.
void AppendFieldKey(std::string& out, bson::Value value, bool is_descending);

// One index of a collection. Immutable, and cheap to copy.
class CollectionTerms {
 public:
  explicit CollectionTerms(const store::CollectionIndex& index);

  store::Sequence id() const { return id_; }

  // Visits each term of the document, as its path and the rest. Some may repeat.
  using Visitor = std::function<void(PathId, std::string_view rest)>;
  void Visit(bson::Value document, const Visitor& visit) const;

 private:
  store::Sequence id_;
  std::shared_ptr<const std::string> specification_;
  KeyPattern pattern_;  // Points into that.
};

}  // namespace parallax::index

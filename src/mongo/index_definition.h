#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/bson.h"
#include "index/key_pattern.h"
#include "lang/mongo/filter.h"
#include "store/catalog.h"

namespace parallax::mongo {

// One index of a collection. Cheap to copy.
struct IndexDefinition {
  // Checks an element of createIndexes' `indexes`, and refuses it as MongoDB would.
  [[nodiscard]] static Result<IndexDefinition> Parse(bson::Value request);

  // The index that every collection has.
  static const IndexDefinition& OfId();

  // As listIndexes shows it.
  bson::Value specification() const { return bson::Value::Object(*bytes); }
  bson::Value key() const { return specification()["key"]; }
  std::string_view name() const { return specification()["name"].string(); }
  bool is_of_id() const;

  // The keys of a document, as MongoDB makes them: each is one value for each path. None if the
  // index is sparse or partial and leaves the document out. Refuses parallel arrays.
  using Key = std::vector<bson::Value>;
  [[nodiscard]] Result<std::vector<Key>> KeysOf(bson::Value document) const;

  std::shared_ptr<const std::string> bytes;
  store::Sequence id = 0;  // 0 for that of `_id`.
  index::KeyPattern pattern;
  bool is_ready = true;
  bool is_unique = false;
  bool is_sparse = false;
  bool is_hidden = false;
  lang::mongo::Filter partial;
  std::optional<std::int64_t> expire_after_seconds;
};

}  // namespace parallax::mongo

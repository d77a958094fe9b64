#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/bson.h"
#include "mongo/index_definition.h"
#include "store/catalog.h"
#include "store/transaction.h"

namespace parallax::mongo {

// A stored body is the document's own bytes.
inline bson::Value DocumentOf(std::string_view body) { return bson::Value::Object(body); }

// A collection under one version of its settings. Immutable, and thread-safe.
class Collection {
 public:
  // Requires a container that is a collection.
  [[nodiscard]] static Result<std::shared_ptr<const Collection>> Of(
      std::shared_ptr<const store::Container> container);

  // The same for values that are Equal. Keys sort as the values do, and all lie in one range.
  static store::DocumentKey KeyOf(bson::Value id);

  const store::Container& container() const { return *container_; }
  store::ContainerId id() const { return container_->id; }
  const std::string& name() const { return name_; }  // With its database: "shop.orders".

  // CollectionSettings::options, as an object.
  bson::Value options() const;

  // That of `_id` comes first.
  std::span<const IndexDefinition> indexes() const { return indexes_; }
  // By its name or its key pattern. Null if there is none.
  const IndexDefinition* FindIndex(bson::Value name_or_key) const;
  // Whether an equality on this path needs no scan.
  bool IsIndexed(std::string_view dotted) const;

  // --- Writes, for the body of Collections::Transact. One that fails changes nothing.
  //
  // They refuse a document that is too large or too deep, or has an `_id` of a type that none may
  // have. On DuplicateKey, `details` gets the object {keyPattern, keyValue}, if it is not null.

  // Requires a document with an `_id`, whose key is `key`.
  [[nodiscard]] Status Insert(store::Transaction& transaction, const store::DocumentKey& key,
                              bson::Value document, std::string* details = nullptr) const;

  // The same, but the key must be in use, and not yet written by the transaction. `is_update` tells
  // change streams that operators made the document, and not a replacement. What the transaction
  // gave for the key is then no longer valid.
  [[nodiscard]] Status Replace(store::Transaction& transaction, const store::DocumentKey& key,
                               bson::Value document, bool is_update,
                               std::string* details = nullptr) const;

  // Does nothing if there is no such document.
  [[nodiscard]] Status Remove(store::Transaction& transaction, const store::DocumentKey& key) const;

  // As Remove, but its row stays in the analytical store.
  [[nodiscard]] Status Expire(store::Transaction& transaction, const store::DocumentKey& key) const;

 private:
  explicit Collection(std::shared_ptr<const store::Container> container);

  // Either document may be missing.
  [[nodiscard]] Status MoveKeys(store::Transaction& transaction, const store::DocumentKey& key,
                                bson::Value before, bson::Value after, std::string* details) const;
  [[nodiscard]] Status ReleaseKeys(store::Transaction& transaction,
                                   const store::DocumentKey& key) const;

  const std::shared_ptr<const store::Container> container_;
  const std::string name_;
  std::vector<IndexDefinition> indexes_;
};

using CollectionPointer = std::shared_ptr<const Collection>;

}  // namespace parallax::mongo

#include "mongo/collection.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "document/bson_order.h"
#include "lang/mongo/errors.h"
#include "mongo/claims.h"

namespace parallax::mongo {
namespace {

using lang::mongo::Code;
using lang::mongo::Refuse;

// At any depth. Those of a DBRef do not count.
bool HasOperatorName(bson::Value value) {
  for (const auto& [name, inner] : value) {
    if (name.starts_with('$') && name != "$ref" && name != "$id" && name != "$db") return true;
    if (HasOperatorName(inner)) return true;
  }
  return false;
}

Status CheckStorable(bson::Value document) {
  if (document.bytes().size() > limits::kBsonBytes) {
    return Refuse(Code::kBSONObjectTooLarge, "the document has {} bytes, and the limit is {}",
                  document.bytes().size(), limits::kBsonBytes);
  }
  // Each level takes at least 7 bytes.
  if (document.bytes().size() > 7 * limits::kBsonDepth &&
      bson::Depth(document, limits::kBsonDepth) > limits::kBsonDepth) {
    return Refuse(Code::kOverflow, "the document nests deeper than {} levels", limits::kBsonDepth);
  }
  const bson::Value id = document["_id"];
  if (!id.exists() || id.is_array() || id.is(bson::Type::kRegex) || id.is(bson::Type::kUndefined)) {
    return Refuse(Code::kInvalidIdField, "The '_id' value cannot be of type {}",
                  bson::TypeName(id.type()));
  }
  if (HasOperatorName(id)) {
    return Refuse(Code::kDollarPrefixedFieldName,
                  "_id fields may not contain '$'-prefixed fields: {}", bson::Describe(id));
  }
  return {};
}

// Nothing if the key is not in use.
Result<bson::Value> CurrentDocument(store::Transaction& transaction,
                                    const store::DocumentKey& key) {
  ASSIGN_OR_RETURN(const store::Document* current, transaction.Read(key));
  return current == nullptr ? bson::Value() : DocumentOf(current->body);
}

}  // namespace

Collection::Collection(std::shared_ptr<const store::Container> container)
    : container_(std::move(container)),
      name_(container_->database_name + '.' + container_->name),
      indexes_{IndexDefinition::OfId()} {}

Result<CollectionPointer> Collection::Of(std::shared_ptr<const store::Container> container) {
  std::shared_ptr<Collection> collection(new Collection(std::move(container)));
  for (const store::CollectionIndex& stored :
       collection->container_->settings.collection->indexes) {
    ASSIGN_OR_RETURN(auto index, IndexDefinition::Parse(bson::Value::Object(stored.specification)));
    index.id = stored.id;
    index.is_ready = stored.is_ready;
    collection->indexes_.push_back(std::move(index));
  }
  return collection;
}

store::DocumentKey Collection::KeyOf(bson::Value id) {
  store::DocumentKey key{.bytes = std::string(1, '\0')};  // Which puts it in the first range.
  bson::AppendKey(key.bytes, id);
  return key;
}

bson::Value Collection::options() const {
  const std::string& bytes = container_->settings.collection->options;
  return bytes.empty() ? bson::Value::EmptyObject() : bson::Value::Object(bytes);
}

const IndexDefinition* Collection::FindIndex(bson::Value name_or_key) const {
  const auto found = std::ranges::find_if(indexes_, [&](const IndexDefinition& index) {
    return name_or_key.is_string() ? index.name() == name_or_key.string()
                                   : bson::Equal(index.key(), name_or_key);
  });
  return found == indexes_.end() ? nullptr : &*found;
}

bool Collection::IsIndexed(std::string_view dotted) const {
  return std::ranges::any_of(indexes_, [&](const IndexDefinition& index) {
    return index.is_ready && !index.is_hidden && index.pattern.fields[0].dotted == dotted;
  });
}

Status Collection::Insert(store::Transaction& transaction, const store::DocumentKey& key,
                          bson::Value document, std::string* details) const {
  RETURN_IF_ERROR(CheckStorable(document));
  ASSIGN_OR_RETURN(const bson::Value current, CurrentDocument(transaction, key));
  if (current.exists()) return DuplicateKey(name_, indexes_[0], {document["_id"]}, details);
  RETURN_IF_ERROR(MoveKeys(transaction, key, {}, document, details));
  return transaction.Put(key, std::string(document.bytes()));
}

Status Collection::Replace(store::Transaction& transaction, const store::DocumentKey& key,
                           bson::Value document, bool is_update, std::string* details) const {
  RETURN_IF_ERROR(CheckStorable(document));
  ASSIGN_OR_RETURN(const bson::Value current, CurrentDocument(transaction, key));
  RETURN_IF_ERROR(MoveKeys(transaction, key, current, document, details));
  RETURN_IF_ERROR(transaction.Put(key, std::string(document.bytes())));
  if (is_update) transaction.MarkUpdate(key);
  return {};
}

Status Collection::Remove(store::Transaction& transaction, const store::DocumentKey& key) const {
  RETURN_IF_ERROR(ReleaseKeys(transaction, key));
  return transaction.Delete(key);
}

Status Collection::Expire(store::Transaction& transaction, const store::DocumentKey& key) const {
  RETURN_IF_ERROR(ReleaseKeys(transaction, key));
  return transaction.Expire(key);
}

Status Collection::ReleaseKeys(store::Transaction& transaction,
                               const store::DocumentKey& key) const {
  ASSIGN_OR_RETURN(const bson::Value current, CurrentDocument(transaction, key));
  return MoveKeys(transaction, key, current, {}, nullptr);
}

Status Collection::MoveKeys(store::Transaction& transaction, const store::DocumentKey& key,
                            bson::Value before, bson::Value after, std::string* details) const {
  std::vector<std::string> gained;
  std::vector<std::string> lost;
  for (const IndexDefinition& index : indexes_) {
    if (!index.is_unique) {
      if (after.exists() && index.pattern.fields.size() > 1) RETURN_IF_ERROR(index.KeysOf(after));
      continue;
    }
    // A document that an unfinished index would refuse can still be mended or removed.
    const auto held = ClaimsOf(index, before).value_or(std::vector<Claim>());
    ASSIGN_OR_RETURN(const auto wanted, ClaimsOf(index, after));
    for (const Claim& claim : wanted) {
      if (std::ranges::binary_search(held, claim.memo, {}, &Claim::memo)) continue;
      ASSIGN_OR_RETURN(const bool is_taken, IsTaken(transaction, index, claim, key));
      if (is_taken) return DuplicateKey(name_, index, claim.key, details);
      gained.push_back(claim.memo);
    }
    for (const Claim& claim : held) {
      if (std::ranges::binary_search(wanted, claim.memo, {}, &Claim::memo)) continue;
      // Until the index is ready, a duplicate may have claimed it first.
      ASSIGN_OR_RETURN(const std::string* owner, transaction.ReadMemo(claim.memo));
      if (owner != nullptr && *owner == key.bytes) lost.push_back(claim.memo);
    }
  }
  for (const std::string& memo : lost) RETURN_IF_ERROR(transaction.WriteMemo(memo, std::nullopt));
  for (const std::string& memo : gained) RETURN_IF_ERROR(transaction.WriteMemo(memo, key.bytes));
  return {};
}

}  // namespace parallax::mongo

#include "store/transaction.h"

namespace parallax::store {

Result<const Document*> Transaction::Read(const DocumentKey& key) {
  ASSIGN_OR_RETURN(const Slot* slot, Touch(key));
  return slot->document ? &*slot->document : nullptr;
}

Status Transaction::Put(const DocumentKey& key, std::string body) {
  ASSIGN_OR_RETURN(Slot * slot, Touch(key));
  slot->document = Document{.body = std::move(body)};
  slot->written = true;
  return {};
}

Status Transaction::Delete(const DocumentKey& key) {
  ASSIGN_OR_RETURN(Slot * slot, Touch(key));
  if (slot->document) {
    slot->document.reset();
    slot->written = true;
    slot->recreated = true;
  }
  return {};
}

Result<Transaction::Slot*> Transaction::Touch(const DocumentKey& key) {
  if (const auto found = slots_by_key_.find(key.bytes); found != slots_by_key_.end()) {
    return found->second;
  }
  ASSIGN_OR_RETURN(std::optional<Document> document, source_(key));
  const Stamp stamp = document ? document->stamp : Stamp();
  Slot& slot = slots_.emplace_back(key, stamp.sequence, stamp.created, std::move(document));
  slots_by_key_.emplace(slot.key.bytes, &slot);
  return &slot;
}

}  // namespace parallax::store

#include "store/transaction.h"

#include <random>

#include "base/crypto.h"
#include "base/encoding.h"

namespace parallax::store {
namespace {

// Far above any real sequence, and clear of the top four bits, which a rid keeps for its type.
Sequence NewProvisionalSequence() {
  thread_local std::mt19937_64 random(LoadLittleEndian<std::uint64_t>(RandomBytes(8)));
  return random() >> 5 | Sequence{1} << 59;
}

}  // namespace

Stamp Transaction::Slot::Settle(Stamp seen) const {
  if (!document) return seen;
  if (seen.sequence == provisional.sequence) return document->stamp;
  if (seen.created == provisional.created) seen.created = document->stamp.created;
  return seen;
}

Result<const Document*> Transaction::Read(const DocumentKey& key) {
  ASSIGN_OR_RETURN(const Slot* slot, Touch(key));
  return slot->document ? &*slot->document : nullptr;
}

Status Transaction::Scan(const PartitionKey& partition, std::string_view from,
                         const Visitor& visit) {
  const std::string prefix = DocumentKey::Of(partition, "").bytes;
  Overlay own;
  for (const Slot& slot : slots_) {
    if (slot.written && slot.key.bytes.starts_with(prefix) && slot.key.bytes >= from) {
      own.emplace(slot.key.bytes, slot.document ? &*slot.document : nullptr);
    }
  }
  return source_.Scan(prefix, from, std::move(own), Unexpired(expiry_, visit));
}

Status Transaction::Put(const DocumentKey& key, std::string body) {
  ASSIGN_OR_RETURN(Slot * slot, Touch(key));
  const Sequence sequence = NewProvisionalSequence();
  slot->provisional = {sequence, slot->document ? slot->document->stamp.created : sequence};
  slot->document = Document{slot->provisional, std::move(body)};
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

Status Transaction::Sweep(const DocumentKey& key) {
  ASSIGN_OR_RETURN(Slot * slot, Touch(key));
  slot->written = slot->written || slot->expired;
  return {};
}

Transaction::Visitor Transaction::Unexpired(const Expiry& expiry, const Visitor& visit) {
  return [expiry, &visit](std::string_view key, const Stamp& stamp, std::string_view body) {
    return expiry.Hides(stamp, body) || visit(key, stamp, body);
  };
}

void Transaction::DiscardWrites() {
  for (Slot& slot : slots_) slot.written = false;
}

void Transaction::Amend(const DocumentKey& key, Edit edit) {
  amendments_.emplace_back(slots_by_key_.at(key.bytes), std::move(edit));
}

// Numbers the changes as Committer::StageSlot is about to.
void Transaction::ApplyAmendments(Sequence last) {
  if (amendments_.empty()) return;
  for (Slot& slot : slots_) {
    if (!slot.written) continue;
    const bool existed = slot.read_sequence != 0;
    if (existed && slot.recreated) ++last;
    if (!slot.document) continue;
    slot.document->stamp.sequence = ++last;
    if (!existed || slot.recreated) slot.document->stamp.created = last;
  }
  for (const auto& [slot, edit] : amendments_) {
    if (slot->document) edit(slot->document->body);
  }
}

Result<Transaction::Slot*> Transaction::Touch(const DocumentKey& key) {
  if (const auto found = slots_by_key_.find(key.bytes); found != slots_by_key_.end()) {
    return found->second;
  }
  ASSIGN_OR_RETURN(std::optional<Document> document, source_.Read(key));
  const Stamp stamp = document ? document->stamp : Stamp();
  Slot& slot = slots_.emplace_back(key, stamp.sequence, stamp.created, std::move(document));
  if (slot.document && expiry_.Hides(stamp, slot.document->body)) {
    slot.document.reset();
    slot.expired = true;
    slot.recreated = true;
  }
  slots_by_key_.emplace(slot.key.bytes, &slot);
  return &slot;
}

}  // namespace parallax::store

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
  RETURN_IF_ERROR(CheckWritable());
  ASSIGN_OR_RETURN(Slot * slot, Touch(key));
  ASSIGN_OR_RETURN(auto claims, ClaimsOf(key, body));
  RETURN_IF_ERROR(ReplaceClaims(*slot, std::move(claims)));
  const Sequence sequence = NewProvisionalSequence();
  slot->provisional = {sequence, slot->document ? slot->document->stamp.created : sequence};
  slot->document = Document{slot->provisional, std::move(body)};
  slot->written = true;
  slot->is_update = false;
  return {};
}

Status Transaction::Delete(const DocumentKey& key) {
  RETURN_IF_ERROR(CheckWritable());
  ASSIGN_OR_RETURN(Slot * slot, Touch(key));
  if (slot->document) {
    RETURN_IF_ERROR(ReplaceClaims(*slot, {}));
    slot->document.reset();
    slot->written = true;
    slot->recreated = true;
  }
  return {};
}

Status Transaction::Move(const DocumentKey& from, const DocumentKey& to, std::string body) {
  ASSIGN_OR_RETURN(const Slot* slot, Touch(from));
  ASSIGN_OR_RETURN(const auto claims, ClaimsOf(to, body));
  RETURN_IF_ERROR(CheckClaims(*slot, claims));
  RETURN_IF_ERROR(Delete(from));
  return Put(to, std::move(body));
}

Status Transaction::Sweep(const DocumentKey& key) {
  ASSIGN_OR_RETURN(Slot * slot, Touch(key));
  if (slot->written || !slot->expired) return {};
  slot->written = true;
  return ReplaceClaims(*slot, {});
}

Status Transaction::Expire(const DocumentKey& key) {
  RETURN_IF_ERROR(Delete(key));
  slots_by_key_.at(key.bytes)->expired = true;
  return {};
}

Result<const std::string*> Transaction::ReadMemo(std::string_view name) {
  ASSIGN_OR_RETURN(const Slot* slot, TouchMemo(name));
  return slot->document ? &slot->document->body : nullptr;
}

Status Transaction::WriteMemo(std::string_view name, std::optional<std::string> value) {
  ASSIGN_OR_RETURN(Slot * slot, TouchMemo(name));
  slot->document.reset();
  if (value) slot->document = Document{.body = *std::move(value)};
  slot->written = true;
  return {};
}

Transaction::Visitor Transaction::Unexpired(const Expiry& expiry, const Visitor& visit) {
  return [expiry, &visit](std::string_view key, const Stamp& stamp, std::string_view body) {
    return expiry.Hides(stamp, body) || visit(key, stamp, body);
  };
}

void Transaction::DiscardWrites() {
  for (Slot& slot : slots_) slot.written = false;
  for (Slot& slot : memos_) slot.written = false;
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

Status Transaction::CheckWritable() const {
  if (is_from_link_) {
    if (!container_->settings.link.empty()) return {};
    return Fail(ErrorCode::kForbidden, "'{}' has been cut over", container_->name);
  }
  RETURN_IF_ERROR(container_->CheckNotLinked());
  const bool is_allowed = container_->settings.collection ? may_write_collection_ : may_write_view_;
  return is_allowed ? Status() : container_->CheckWritable();
}

Result<Transaction::Slot*> Transaction::Touch(const DocumentKey& key) {
  if (const auto found = slots_by_key_.find(key.bytes); found != slots_by_key_.end()) {
    return found->second;
  }
  ASSIGN_OR_RETURN(Slot loaded, Load(key));
  if (loaded.document) {
    ASSIGN_OR_RETURN(loaded.claims, ClaimsOf(key, loaded.document->body));
    if (expiry_.Hides(loaded.document->stamp, loaded.document->body)) {
      loaded.document.reset();
      loaded.expired = true;
      loaded.recreated = true;
    }
  }
  Slot& slot = slots_.emplace_back(std::move(loaded));
  slots_by_key_.emplace(slot.key.bytes, &slot);
  return &slot;
}

Result<Transaction::Slot*> Transaction::TouchMemo(std::string_view name) {
  DocumentKey key = DocumentKey::OfMemo(name);
  if (const auto found = slots_by_key_.find(key.bytes); found != slots_by_key_.end()) {
    return found->second;
  }
  ASSIGN_OR_RETURN(Slot loaded, Load(std::move(key)));
  Slot& slot = memos_.emplace_back(std::move(loaded));
  slots_by_key_.emplace(slot.key.bytes, &slot);
  return &slot;
}

Result<Transaction::Slot> Transaction::Load(DocumentKey key) {
  ASSIGN_OR_RETURN(std::optional<Document> document, source_.Read(key));
  const Stamp stamp = document ? document->stamp : Stamp();
  const auto bytes = static_cast<std::uint32_t>(document ? document->body.size() : 0);
  return Slot{std::move(key), stamp.sequence, stamp.created, bytes, std::move(document)};
}

}  // namespace parallax::store

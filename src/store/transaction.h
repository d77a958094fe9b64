#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/result.h"
#include "store/catalog.h"
#include "store/expiry.h"
#include "store/record.h"

namespace parallax::store {

// Reads and buffered writes on one container; Store::Transact applies them. Reads see the
// transaction's own writes, and those of others that are still waiting for their sync.
// Not thread-safe.
//
// A *memo* is a named value that changes with the documents but is not one: no query or log shows
// it. Unique keys are memos under "unique/", and so is any state that must commit with an output.
class Transaction {
 public:
  // One document or memo that the transaction has touched.
  struct Slot {
    DocumentKey key;
    // As first read. Both are 0 if there was no document.
    Sequence read_sequence = 0;
    Sequence read_created = 0;
    std::uint32_t read_bytes = 0;  // Of its body.
    // After the transaction's writes, which have a provisional stamp until they commit.
    std::optional<Document> document;
    bool written = false;
    bool recreated = false;  // Deleted on the way, so what is there now is a new document.
    bool expired = false;    // What was read had expired, so any write removes it first.
    bool is_update = false;
    std::optional<Timestamp> backdated_to;
    // What the last write was given: random numbers that no commit will reach, and no time.
    Stamp provisional;
    std::vector<std::string> claims;  // The memos that hold its unique keys.

    // What has become of a stamp that this document had at some point in the transaction. A version
    // that a later write replaced keeps its provisional sequence, since it was never committed.
    Stamp Settle(Stamp seen) const;
  };

  // False ends the scan. It must not use the transaction.
  using Visitor = std::function<bool(std::string_view key, const Stamp&, std::string_view body)>;
  // Passes over expired documents. `visit` must outlive the result.
  static Visitor Unexpired(const Expiry& expiry, const Visitor& visit);
  // Versions that hide older ones, by key. Null hides a document altogether.
  using Overlay = std::map<std::string_view, const Document*>;

  // The latest writes of other transactions.
  class Source {
   public:
    virtual ~Source() = default;
    [[nodiscard]] virtual Result<std::optional<Document>> Read(const DocumentKey& key) = 0;
    [[nodiscard]] virtual Status Scan(const std::string& prefix, std::string_view from,
                                      Overlay overlay, const Visitor& visit) = 0;
  };

  // `source` must last until the final read or write.
  Transaction(Source& source, std::shared_ptr<const Container> container, Timestamp now)
      : source_(source),
        container_(std::move(container)),
        expiry_(container_->settings.ttl_in_force(), now) {}

  // Null if there is no such document. Valid until the key is next written.
  [[nodiscard]] Result<const Document*> Read(const DocumentKey& key);

  // Visits the partition's documents in key order, from the key `from`. Any concurrent write to the
  // partition then invalidates the transaction.
  [[nodiscard]] Status Scan(const PartitionKey& partition, std::string_view from,
                            const Visitor& visit);

  // Creates or replaces. Several writes to one key commit as the last of them. Fails with
  // kAlreadyExists, and changes nothing, if another document has one of its unique keys.
  [[nodiscard]] Status Put(const DocumentKey& key, std::string body);

  // Does nothing if there is no such document.
  [[nodiscard]] Status Delete(const DocumentKey& key);

  // Deletes one document and puts another, or does neither.
  [[nodiscard]] Status Move(const DocumentKey& from, const DocumentKey& to, std::string body);

  // Removes the document if it has expired.
  [[nodiscard]] Status Sweep(const DocumentKey& key);

  // As Delete, but it is logged as an expiry, which leaves the row in the analytical store.
  // Requires a document that the transaction has not written.
  [[nodiscard]] Status Expire(const DocumentKey& key);

  // Notes in the log that the Put just made edited the document, rather than replaced it whole.
  void MarkUpdate(const DocumentKey& key) { slots_by_key_.at(key.bytes)->is_update = true; }

  // Gives the Put just made the time that it had elsewhere. The log's own time does not go back.
  void Backdate(const DocumentKey& key, Timestamp time) {
    slots_by_key_.at(key.bytes)->backdated_to = time;
  }

  // Null if there is no such memo. Valid until it is next written.
  [[nodiscard]] Result<const std::string*> ReadMemo(std::string_view name);

  // No value erases the memo.
  [[nodiscard]] Status WriteMemo(std::string_view name, std::optional<std::string> value);

  // Leaves a transaction that has only read, and that must not be used again.
  void DiscardWrites();

  // Has `edit` change a written body during the commit, once Slot::Settle knows the true sequences.
  // All other writers wait meanwhile, so it must be brief.
  using Edit = std::function<void(std::string& body)>;
  void Amend(const DocumentKey& key, Edit edit);

  // Says, on every attempt, that the body may take long. Other writers are then never kept out for
  // its sake, so it can be invalidated without end, and must give up by itself: by failing before
  // it reads anything.
  void MarkSlow() { is_slow_ = true; }

  // For whatever maintains a materialized view. Without it, Put and Delete refuse one.
  void AllowWritesToView() { may_write_view_ = true; }

  // For mongo/, which keeps a collection's keys and unique indexes right.
  void AllowWritesToCollection() { may_write_collection_ = true; }

  // For the link that fills the container. Its source keeps keys unique, so a Put deletes any
  // document that is in its way, which must be out of date.
  void AllowWritesFromLink() { is_from_link_ = true; }

  // Requires a key that has been touched.
  const Slot& SlotOf(const DocumentKey& key) const { return *slots_by_key_.at(key.bytes); }

  // The documents, in the order first touched.
  const std::deque<Slot>& slots() const { return slots_; }

 private:
  friend class Committer;

  [[nodiscard]] Status CheckWritable() const;
  [[nodiscard]] Result<Slot*> Touch(const DocumentKey& key);
  [[nodiscard]] Result<Slot*> TouchMemo(std::string_view name);
  [[nodiscard]] Result<Slot> Load(DocumentKey key);

  // In transaction_claims.cc.
  [[nodiscard]] Result<std::vector<std::string>> ClaimsOf(const DocumentKey& key,
                                                          std::string_view body) const;
  [[nodiscard]] Status CheckClaims(const Slot& slot, const std::vector<std::string>& claims);
  [[nodiscard]] Status ReplaceClaims(Slot& slot, std::vector<std::string> claims);

  // Visits the documents and then the memos.
  void ForEachSlot(const auto& visit) const {
    for (const Slot& slot : slots_) visit(slot);
    for (const Slot& slot : memos_) visit(slot);
  }

  // For the committer, just before it gives out the sequences that follow `last`.
  void ApplyAmendments(Sequence last);

  Source& source_;
  std::shared_ptr<const Container> container_;
  Expiry expiry_;
  bool is_slow_ = false;
  bool may_write_view_ = false;
  bool may_write_collection_ = false;
  bool is_from_link_ = false;
  std::vector<std::pair<Slot*, Edit>> amendments_;
  std::deque<Slot> slots_;
  std::list<Slot> memos_;  // Unlike a deque, it allocates nothing while empty.
  std::unordered_map<std::string_view, Slot*> slots_by_key_;
};

}  // namespace parallax::store

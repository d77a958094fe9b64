#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/result.h"
#include "store/expiry.h"
#include "store/record.h"

namespace parallax::store {

// Reads and buffered writes on one container; Store::Transact applies them. Reads see the
// transaction's own writes, and those of others that are still waiting for their sync.
// Not thread-safe.
class Transaction {
 public:
  // One document that the transaction has touched.
  struct Slot {
    DocumentKey key;
    // As first read. Both are 0 if there was no document.
    Sequence read_sequence = 0;
    Sequence read_created = 0;
    // After the transaction's writes, which have a provisional stamp until they commit.
    std::optional<Document> document;
    bool written = false;
    bool recreated = false;  // Deleted on the way, so what is there now is a new document.
    bool expired = false;    // What was read had expired, so any write removes it first.
    // What the last write was given: random numbers that no commit will reach, and no time.
    Stamp provisional;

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
  Transaction(Source& source, const Expiry& expiry) : source_(source), expiry_(expiry) {}

  // Null if there is no such document. Valid until the key is next written.
  [[nodiscard]] Result<const Document*> Read(const DocumentKey& key);

  // Visits the partition's documents in key order, from the key `from`. Any concurrent write to the
  // partition then invalidates the transaction.
  [[nodiscard]] Status Scan(const PartitionKey& partition, std::string_view from,
                            const Visitor& visit);

  // Creates or replaces. Several writes to one key commit as the last of them.
  [[nodiscard]] Status Put(const DocumentKey& key, std::string body);

  // Does nothing if there is no such document.
  [[nodiscard]] Status Delete(const DocumentKey& key);

  // Removes the document if it has expired.
  [[nodiscard]] Status Sweep(const DocumentKey& key);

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

  // Requires a key that has been touched.
  const Slot& SlotOf(const DocumentKey& key) const { return *slots_by_key_.at(key.bytes); }

  // In the order first touched.
  const std::deque<Slot>& slots() const { return slots_; }

 private:
  friend class Committer;

  [[nodiscard]] Result<Slot*> Touch(const DocumentKey& key);

  // For the committer, just before it gives out the sequences that follow `last`.
  void ApplyAmendments(Sequence last);

  Source& source_;
  Expiry expiry_;
  bool is_slow_ = false;
  std::vector<std::pair<Slot*, Edit>> amendments_;
  std::deque<Slot> slots_;
  std::unordered_map<std::string_view, Slot*> slots_by_key_;
};

}  // namespace parallax::store

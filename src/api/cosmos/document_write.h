#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "api/cosmos/call.h"
#include "api/cosmos/commit.h"
#include "api/cosmos/patch.h"
#include "base/result.h"
#include "store/item.h"
#include "store/transaction.h"

namespace parallax::api::cosmos {

// One change to one document, with Cosmos's rules for when it is allowed. Plain requests, batches
// and scripts all come to this.
struct DocumentWrite {
  enum class Kind : std::uint8_t { kCreate, kUpsert, kReplace, kDelete, kPatch };

  // As batches and triggers spell it, such as "Create".
  static std::string_view NameOf(Kind kind);
  static std::optional<Kind> KindNamed(std::string_view name);

  // False if the body says which document is meant.
  static bool NeedsTarget(Kind kind) { return kind != Kind::kCreate && kind != Kind::kUpsert; }

  Kind kind = Kind::kCreate;
  store::DocumentKey target;
  Conditions conditions;
  std::optional<store::Item> item;  // A replacement with another id moves the document to that id.
  std::optional<Patch> patch;

  // Fills in the rest from the request's body, which a delete does without. A document must belong
  // to `partition`, unless that is null.
  [[nodiscard]] Status ReadBody(const store::Container& container,
                                const store::PartitionKey* partition, const document::Value& body);

  // Gives the HTTP status of a success. A failure has written nothing.
  [[nodiscard]] Result<int> Apply(const store::Container& container,
                                  store::Transaction& transaction) const;

  // A patch's condition is a query, and may take as long as any.
  bool is_slow() const { return patch && patch->has_condition(); }

  // Where the document is afterwards.
  const store::DocumentKey& key() const { return item ? item->key : target; }
};

// The key of the document in `partition` that was created with this sequence, which is what its
// rid holds. The document may have been deleted since. Finds only what is on disk.
[[nodiscard]] Result<store::DocumentKey> KeyCreatedAt(const Call& call,
                                                      const store::PartitionKey& partition,
                                                      store::Sequence created);

// With the document's etag and, if `has_body`, the document.
net::Response DocumentResponse(int status, const store::Container& container,
                               const store::Document& document, bool has_body, std::size_t charge);

// The response to a write that left `document`, or nothing, behind.
net::Response WriteResponse(int status, const store::Container& container,
                            const std::optional<store::Document>& document, bool has_body);

[[nodiscard]] std::unexpected<Error> NoSuchDocument();
[[nodiscard]] std::unexpected<Error> TransactionTooLarge();

}  // namespace parallax::api::cosmos

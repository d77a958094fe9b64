#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/bson.h"
#include "mongo/index_definition.h"
#include "store/transaction.h"

// A document *claims* each of its keys in a unique index with a memo that names it, so two writers
// that want one key conflict as they would over a document. A claim counts only while its owner
// has that key.
namespace parallax::mongo {

struct Claim {
  std::string memo;
  IndexDefinition::Key key;  // Points into the document.
};

// What the names of all of an index's memos start with.
std::string ClaimPrefix(store::Sequence index);
std::string MemoOfKey(const IndexDefinition& index, const IndexDefinition::Key& key);

// In the order of their memos, each once. None for a missing document.
[[nodiscard]] Result<std::vector<Claim>> ClaimsOf(const IndexDefinition& index,
                                                  bson::Value document);

// True if a document other than `claimant` has the key.
[[nodiscard]] Result<bool> IsTaken(store::Transaction& transaction, const IndexDefinition& index,
                                   const Claim& claim, const store::DocumentKey& claimant);

// `details` is as for Collection::Insert.
[[nodiscard]] std::unexpected<Error> DuplicateKey(std::string_view collection,
                                                  const IndexDefinition& index,
                                                  const IndexDefinition::Key& key,
                                                  std::string* details);

}  // namespace parallax::mongo

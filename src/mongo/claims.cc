#include "mongo/claims.h"

#include <algorithm>
#include <ranges>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/limits.h"
#include "document/bson_builder.h"
#include "document/bson_order.h"
#include "lang/mongo/errors.h"

namespace parallax::mongo {

std::string ClaimPrefix(store::Sequence index) {
  std::string prefix = "unique/";
  AppendBigEndian(prefix, index);
  return prefix;
}

std::string MemoOfKey(const IndexDefinition& index, const IndexDefinition::Key& key) {
  std::string values;
  for (const bson::Value value : key) bson::AppendKey(values, value);
  return ClaimPrefix(index.id) + Sha256(values);
}

Result<std::vector<Claim>> ClaimsOf(const IndexDefinition& index, bson::Value document) {
  std::vector<Claim> claims;
  if (!document.exists()) return claims;
  ASSIGN_OR_RETURN(auto keys, index.KeysOf(document));
  // Each element of an array repeats the other fields.
  constexpr std::size_t kMostKeyBytes = 4 * limits::kBsonBytes;
  std::size_t bytes = 0;
  for (const bson::Value value : keys | std::views::join) bytes += value.bytes().size();
  if (bytes > kMostKeyBytes) {
    return lang::mongo::Refuse(lang::mongo::Code::kBSONObjectTooLarge,
                               "the document's keys in the index {} have more than {} bytes",
                               index.name(), kMostKeyBytes);
  }
  for (IndexDefinition::Key& key : keys) claims.push_back({MemoOfKey(index, key), std::move(key)});
  std::ranges::sort(claims, {}, &Claim::memo);
  claims.erase(std::ranges::unique(claims, {}, &Claim::memo).begin(), claims.end());
  return claims;
}

Result<bool> IsTaken(store::Transaction& transaction, const IndexDefinition& index,
                     const Claim& claim, const store::DocumentKey& claimant) {
  ASSIGN_OR_RETURN(const std::string* owner, transaction.ReadMemo(claim.memo));
  if (owner == nullptr || *owner == claimant.bytes) return false;
  ASSIGN_OR_RETURN(const store::Document* document, transaction.Read({.bytes = *owner}));
  if (document == nullptr) return false;
  ASSIGN_OR_RETURN(const auto held, ClaimsOf(index, bson::Value::Object(document->body)));
  return std::ranges::binary_search(held, claim.memo, {}, &Claim::memo);
}

std::unexpected<Error> DuplicateKey(std::string_view collection, const IndexDefinition& index,
                                    const IndexDefinition::Key& key, std::string* details) {
  std::string bytes;
  std::string shown;
  bson::Builder builder(bytes);
  builder.Add("keyPattern", index.key()).BeginObject("keyValue");
  for (const auto& [field, value] : std::views::zip(index.pattern.fields, key)) {
    builder.Add(field.dotted, value);
    shown += Formatted("{}{}: {}", shown.empty() ? "" : ", ", field.dotted, bson::Describe(value));
  }
  builder.End().Finish();
  if (details != nullptr) *details = std::move(bytes);
  // Applications parse this text.
  return lang::mongo::Refuse(
      lang::mongo::Code::kDuplicateKey,
      "E11000 duplicate key error collection: {} index: {} dup key: {{ {} }}", collection,
      index.name(), shown);
}

}  // namespace parallax::mongo

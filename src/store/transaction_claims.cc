// Unique keys. A document *claims* each of its keys with a memo that names it, so two writers that
// want the same key conflict as they would over a document.
#include <algorithm>
#include <ranges>

#include "base/crypto.h"
#include "document/parser.h"
#include "store/transaction.h"

namespace parallax::store {

Result<std::vector<std::string>> Transaction::ClaimsOf(const DocumentKey& key,
                                                       std::string_view body) const {
  std::vector<std::string> claims;
  const std::vector<UniqueKey>& unique_keys = container_->settings.unique_keys;
  if (unique_keys.empty()) return claims;
  thread_local document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* document, parser.ParseObject(body));
  const std::string partition =
      key.bytes.substr(0, key.bytes.size() - (*document)["id"].string().size());
  for (const UniqueKey& unique_key : unique_keys) {
    const auto number = static_cast<char>(claims.size());
    claims.push_back("unique/" + Sha256(number + partition + unique_key.ValuesOf(*document)));
  }
  return claims;
}

Status Transaction::CheckClaims(const Slot& slot, const std::vector<std::string>& claims) {
  for (const auto& [claim, unique_key] :
       std::views::zip(claims, container_->settings.unique_keys)) {
    ASSIGN_OR_RETURN(const std::string* owner, ReadMemo(claim));
    if (owner == nullptr || *owner == slot.key.bytes) continue;
    // An expired owner goes now, or a longer time to live could bring it back as a duplicate.
    const DocumentKey rival{slot.key.range, *owner};
    RETURN_IF_ERROR(is_from_link_ ? Delete(rival) : Sweep(rival));
    ASSIGN_OR_RETURN(owner, ReadMemo(claim));
    if (owner == nullptr) continue;
    std::string paths;
    for (const std::string& path : unique_key.paths()) paths += (paths.empty() ? "" : ", ") + path;
    return Fail(
        ErrorCode::kAlreadyExists,
        "Unique index constraint violation: another document in the partition has the same {}",
        paths);
  }
  return {};
}

Status Transaction::ReplaceClaims(Slot& slot, std::vector<std::string> claims) {
  if (claims == slot.claims) return {};
  RETURN_IF_ERROR(CheckClaims(slot, claims));
  for (const std::string& claim : slot.claims) RETURN_IF_ERROR(WriteMemo(claim, std::nullopt));
  for (const std::string& claim : claims) RETURN_IF_ERROR(WriteMemo(claim, slot.key.bytes));
  slot.claims = std::move(claims);
  return {};
}

}  // namespace parallax::store

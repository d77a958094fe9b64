#include "api/cosmos/document_write.h"

namespace parallax::api::cosmos {
namespace {

Status CheckAbsent(store::Transaction& transaction, const store::Item& item) {
  ASSIGN_OR_RETURN(const store::Document* existing, transaction.Read(item.key));
  if (existing == nullptr) return {};
  return store::IdTaken(item);
}

}  // namespace

Result<int> DocumentWrite::Apply(store::Transaction& transaction) const {
  ASSIGN_OR_RETURN(const store::Document* current, transaction.Read(target));
  const bool exists = current != nullptr;
  if (!exists && (kind == Kind::kReplace || kind == Kind::kDelete)) return NoSuchDocument();
  if (exists && kind != Kind::kCreate) RETURN_IF_ERROR(conditions.Check(current->stamp.sequence));

  const bool leaves_target = !item || item->key.bytes != target.bytes;
  if (leaves_target) RETURN_IF_ERROR(transaction.Delete(target));
  if (!item) return 204;
  if (leaves_target || kind == Kind::kCreate) RETURN_IF_ERROR(CheckAbsent(transaction, *item));
  RETURN_IF_ERROR(transaction.Put(item->key, item->body));
  return exists ? 200 : 201;
}

std::unexpected<Error> NoSuchDocument() {
  return Fail(ErrorCode::kNotFound, "there is no document with this id and partition key");
}

}  // namespace parallax::api::cosmos

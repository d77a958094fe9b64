#include "api/cosmos/document_write.h"

#include <algorithm>
#include <array>

#include "api/cosmos/replies.h"
#include "base/limits.h"
#include "base/text.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

// In the order of Kind.
constexpr auto kKindNames =
    std::to_array<std::string_view>({"Create", "Upsert", "Replace", "Delete", "Patch"});

Status CheckAbsent(store::Transaction& transaction, const store::Item& item) {
  ASSIGN_OR_RETURN(const store::Document* existing, transaction.Read(item.key));
  if (existing == nullptr) return {};
  return store::IdTaken(item);
}

}  // namespace

std::string_view DocumentWrite::NameOf(Kind kind) { return kKindNames[std::to_underlying(kind)]; }

std::optional<DocumentWrite::Kind> DocumentWrite::KindNamed(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) return std::nullopt;
  return static_cast<Kind>(found - kKindNames.begin());
}

Status DocumentWrite::ReadBody(const store::Container& container,
                               const store::PartitionKey* partition, const document::Value& body) {
  if (kind == Kind::kDelete) return {};
  if (kind == Kind::kPatch) {
    ASSIGN_OR_RETURN(patch, Patch::Parse(container, body));
    return {};
  }
  if (!body.is(document::Type::kObject)) {
    return Fail(ErrorCode::kInvalidArgument, "a document must be a JSON object");
  }
  ASSIGN_OR_RETURN(store::Item made, store::MakeItem(container, body));
  if (partition != nullptr && *partition != made.partition) {
    return WithSubStatus(Fail(ErrorCode::kInvalidArgument,
                              "the partition key of document '{}' is not the one in the request",
                              Abbreviate(made.id)),
                         kPartitionKeyMismatch);
  }
  if (!NeedsTarget(kind)) target = made.key;
  item = std::move(made);
  return {};
}

Result<int> DocumentWrite::Apply(const store::Container& container,
                                 store::Transaction& transaction) const {
  RETURN_IF_ERROR(container.CheckWritable());
  ASSIGN_OR_RETURN(const store::Document* current, transaction.Read(target));
  const bool exists = current != nullptr;
  if (!exists && NeedsTarget(kind)) return NoSuchDocument();
  if (exists && kind != Kind::kCreate) RETURN_IF_ERROR(conditions.Check(current->stamp.sequence));

  if (patch && exists) {
    ASSIGN_OR_RETURN(store::Item patched, patch->Apply(container, *current));
    if (patched.key.bytes != target.bytes) {
      return Fail(ErrorCode::kInvalidArgument, "the partition key cannot be patched");
    }
    RETURN_IF_ERROR(transaction.Put(target, std::move(patched.body)));
    return 200;
  }
  if (!item) return transaction.Delete(target).transform([] { return 204; });
  const bool moves = item->key.bytes != target.bytes;
  if (moves || kind == Kind::kCreate) RETURN_IF_ERROR(CheckAbsent(transaction, *item));
  RETURN_IF_ERROR(moves ? transaction.Move(target, item->key, item->body)
                        : transaction.Put(target, item->body));
  return exists ? 200 : 201;
}

Result<store::DocumentKey> KeyCreatedAt(const Call& call, const store::PartitionKey& partition,
                                        store::Sequence created) {
  if (created == 0 || created > call.store.committed()) return NoSuchDocument();
  ASSIGN_OR_RETURN(std::optional<store::DocumentKey> key,
                   call.store.FindCreated(call.container->id, partition.range, created));
  if (!key || !key->bytes.starts_with(store::DocumentKey::Of(partition, "").bytes))
    return NoSuchDocument();
  return *std::move(key);
}

net::Response DocumentResponse(int status, const store::Container& container,
                               const store::Document& document, bool has_body, std::size_t charge) {
  std::string body;
  if (has_body) {
    body.reserve(document.body.size() + 256);
    store::AppendItem(body, container, document.stamp, document.body);
  }
  net::Response response = MakeResponse(status, std::move(body), charge);
  response.AddHeader("etag", store::Etag(document.stamp.sequence));
  return response;
}

net::Response WriteResponse(int status, const store::Container& container,
                            const std::optional<store::Document>& document, bool has_body) {
  if (!document) return MakeResponse(status, "", WriteCharge(0));
  return DocumentResponse(status, container, *document, has_body,
                          WriteCharge(document->body.size()));
}

std::unexpected<Error> NoSuchDocument() {
  return Fail(ErrorCode::kNotFound, "there is no document with this id and partition key");
}

std::unexpected<Error> TransactionTooLarge() {
  return WithSubStatus(
      Fail(ErrorCode::kTooLarge, "one request may handle at most {} MB of documents",
           limits::kTransactionBytes / limits::kMebibyte),
      kResponseTooLarge);
}

}  // namespace parallax::api::cosmos

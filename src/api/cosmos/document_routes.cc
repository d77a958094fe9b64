#include <algorithm>
#include <array>

#include "api/cosmos/document_write.h"
#include "api/cosmos/query_scope.h"
#include "api/cosmos/replies.h"
#include "api/cosmos/routes.h"
#include "api/cosmos/session.h"
#include "base/encoding.h"
#include "base/limits.h"
#include "base/text.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using Kind = DocumentWrite::Kind;
using store::Container;
using store::Document;
using store::DocumentKey;
using store::Transaction;

Result<DocumentKey> TargetOf(const Call& call, const store::PartitionKey& partition) {
  if (!call.is_by_rid) return DocumentKey::Of(partition, call.id);
  const std::optional<store::ResourceId> rid = store::ResourceId::Parse(call.id);
  if (!rid || rid->container != call.container->id) return NoSuchDocument();
  ASSIGN_OR_RETURN(DocumentKey key, KeyCreatedAt(call, partition, rid->item));
  ASSIGN_OR_RETURN(const auto document, call.store.Read(call.container->id, key));
  if (!document || document->stamp.created != rid->item) return NoSuchDocument();
  return key;
}

Answer ReadFrom(const Call& call, const store::PartitionKey& partition) {
  ASSIGN_OR_RETURN(const DocumentKey key, TargetOf(call, partition));
  ASSIGN_OR_RETURN(const std::optional<Document> document,
                   call.store.Read(call.container->id, key));
  if (!document) return NoSuchDocument();
  // Cosmos ignores If-Match here, and Java's change feed processor sends a stale one.
  const Conditions conditions{.if_none_match = Conditions::Of(call.request).if_none_match};
  ASSIGN_OR_RETURN(const int status, conditions.StatusOfRead(document->stamp.sequence));
  return DocumentResponse(status, *call.container, *document, status == 200,
                          ReadCharge(document->body.size()));
}

Status StartWrite(const Call& call, Kind kind, net::Reply& reply) {
  DocumentWrite write{.kind = kind, .conditions = Conditions::Of(call.request)};
  std::optional<store::PartitionKey> partition;
  if (DocumentWrite::NeedsTarget(kind)) {
    ASSIGN_OR_RETURN(partition, call.Partition());
    ASSIGN_OR_RETURN(write.target, TargetOf(call, *partition));
  } else if (!call.request.Header(kPartitionKeyHeader).empty()) {
    ASSIGN_OR_RETURN(partition, call.Partition());
  }
  if (call.HasTriggers()) return WriteWithTriggers(call, std::move(write), reply);
  if (kind != Kind::kDelete) {
    ASSIGN_OR_RETURN(const document::Value* body, call.Body());
    RETURN_IF_ERROR(write.ReadBody(*call.container, partition ? &*partition : nullptr, *body));
  }
  const auto work = [&call, &write](Transaction& transaction) -> Result<Respond> {
    if (write.is_slow()) transaction.MarkSlow();
    ASSIGN_OR_RETURN(const int status, write.Apply(*call.container, transaction));
    return [status, has_body = call.WantsBody(), key = write.item ? write.item->key : write.target](
               const Container& container, const Transaction& done) {
      return WriteResponse(status, container, done.SlotOf(key).document, has_body);
    };
  };
  Commit(call, write.target.range, work, std::move(reply));
  return {};
}

}  // namespace

Answer ReadDocument(const Call& call) {
  ASSIGN_OR_RETURN(const store::PartitionKey partition, call.Partition());
  Answer answer = ReadFrom(call, partition);
  if (!answer) answer = ErrorResponse(answer.error());
  AddCurrentSession(*answer, call.store, *call.container, partition.range);
  return answer;
}

// A continuation is the key to go on from, in hex.
Answer ListDocuments(const Call& call) {
  ASSIGN_OR_RETURN(const std::size_t page_size, call.PageSize());
  ASSIGN_OR_RETURN(const std::string resume_at, call.HexContinuation());
  ASSIGN_OR_RETURN(const KeySpan span, KeySpanOf(call));
  FeedPage page(store::ResourceId::Of(*call.container).ToString(), "Documents");
  std::string continuation;
  RETURN_IF_ERROR(call.store.Scan(
      call.container->id, std::array{KeySpan{std::max(span.start, resume_at), span.end}},
      [&](std::string_view key, const store::Stamp& stamp, std::string_view body) {
        if (page.count() == page_size || page.bytes() + body.size() > limits::kPageBytes) {
          continuation = EncodeHex(key);
          return false;
        }
        store::AppendItem(page.Add(), *call.container, stamp, body);
        return true;
      }));
  return std::move(page).Finish(continuation);
}

Status CreateDocument(const Call& call, net::Reply& reply) {
  return StartWrite(
      call, call.request.Flag("x-ms-documentdb-is-upsert") ? Kind::kUpsert : Kind::kCreate, reply);
}

Status ReplaceDocument(const Call& call, net::Reply& reply) {
  return StartWrite(call, Kind::kReplace, reply);
}

Status PatchDocument(const Call& call, net::Reply& reply) {
  return StartWrite(call, Kind::kPatch, reply);
}

Status DeleteDocument(const Call& call, net::Reply& reply) {
  return StartWrite(call, Kind::kDelete, reply);
}

}  // namespace parallax::api::cosmos

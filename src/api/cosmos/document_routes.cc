#include <algorithm>

#include "api/cosmos/document_write.h"
#include "api/cosmos/replies.h"
#include "api/cosmos/routes.h"
#include "base/encoding.h"
#include "base/limits.h"
#include "base/text.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using store::Container;
using store::Document;
using store::DocumentKey;

// A rid holds the sequence of the document's creation, and the log has the key under that.
Result<DocumentKey> KeyOfRid(const Call& call, const store::PartitionKey& partition) {
  const std::optional<store::ResourceId> rid = store::ResourceId::Parse(call.id);
  if (!rid || rid->container != call.container->id || rid->item == 0 || rid->item > call.store.committed()) {
    return NoSuchDocument();
  }
  ASSIGN_OR_RETURN(const auto log, call.store.ReadLog(call.container->id, partition.range, rid->item - 1, rid->item));
  ASSIGN_OR_RETURN(const store::Change* creation, log->Next());
  if (creation == nullptr || !creation->key.starts_with(DocumentKey::Of(partition, "").bytes)) {
    return NoSuchDocument();
  }
  DocumentKey key{partition.range, std::string(creation->key)};
  ASSIGN_OR_RETURN(const auto document, call.store.Read(call.container->id, key));
  if (!document || document->stamp.created != rid->item) return NoSuchDocument();
  return key;
}

Result<DocumentKey> TargetOf(const Call& call) {
  ASSIGN_OR_RETURN(const store::PartitionKey partition, call.Partition());
  return call.is_by_rid ? KeyOfRid(call, partition) : DocumentKey::Of(partition, call.id);
}

Result<store::Item> ItemOf(const Call& call) {
  ASSIGN_OR_RETURN(const document::Value* body, call.BodyObject());
  ASSIGN_OR_RETURN(store::Item item, store::MakeItem(*call.container, *body));
  if (call.request.Header(kPartitionKeyHeader).empty()) return item;
  ASSIGN_OR_RETURN(const store::PartitionKey partition, call.Partition());
  if (partition != item.partition) {
    return WithSubStatus(Fail(ErrorCode::kInvalidArgument,
                              "the document's partition key is not {}, which the request gives",
                              Abbreviate(call.request.Header(kPartitionKeyHeader))),
                         kPartitionKeyMismatch);
  }
  return item;
}

net::Response DocumentResponse(int status, const Container& container, const Document& document,
                               bool has_body, std::size_t charge) {
  std::string body;
  if (has_body) {
    body.reserve(document.body.size() + 256);
    store::AppendItem(body, container, document.stamp, document.body);
  }
  net::Response response = MakeResponse(status, std::move(body), charge);
  response.AddHeader("etag", store::Etag(document.stamp.sequence));
  return response;
}

void AddCurrentSession(net::Response& response, const store::Store& store, const Container& container,
                       store::RangeId range) {
  if (const auto end = store.EndOfLog(container.id)) AddSession(response, container, range, end->lsns[range]);
}

void Commit(const Call& call, const DocumentWrite& write, net::Reply reply) {
  const bool wants_body = !call.request.Header("prefer").contains("return=minimal");
  auto status = std::make_unique<int>();
  const auto body = [&write, &status = *status](store::Transaction& transaction) {
    return write.Apply(transaction).transform([&](int applied) { status = applied; });
  };
  call.store.Transact(
      call.container->id, body,
      [&store = call.store, container = call.container, wants_body, status = std::move(status),
       reply = std::move(reply)](const Result<const store::Transaction*>& transaction) mutable {
        if (!transaction) return reply(ErrorResponse(transaction.error()));
        const store::Transaction::Slot& slot = (*transaction)->slots().back();
        net::Response response =
            slot.document ? DocumentResponse(*status, *container, *slot.document, wants_body,
                                             WriteCharge(slot.document->body.size()))
                          : MakeResponse(*status, "", WriteCharge(0));
        AddCurrentSession(response, store, *container, slot.key.range);
        reply(std::move(response));
      });
}

// The span of document keys that a request confines itself to. An empty end means no end.
Result<std::pair<std::string, std::string>> KeySpanOf(const Call& call) {
  const store::PartitionScheme& scheme = call.container->settings.partitioning;
  if (!call.request.Header(kPartitionKeyHeader).empty()) {
    ASSIGN_OR_RETURN(const store::PartitionKey partition, call.Partition());
    return std::pair(DocumentKey::Of(partition, "").bytes, DocumentKey::Of(partition, "\xFF").bytes);
  }
  // The range may follow the container's rid and a comma.
  const std::string_view range_text =
      Split(call.request.Header("x-ms-documentdb-partitionkeyrangeid"), ',').back();
  const std::optional<store::RangeId> range = ParseNumber<store::RangeId>(range_text);
  const auto start = DecodeHex(call.request.Header("x-ms-start-epk"));
  const auto end = DecodeHex(call.request.Header("x-ms-end-epk"));
  if (!start || !end || (!range_text.empty() && range.value_or(255) >= store::kRangesPerContainer)) {
    return Fail(ErrorCode::kInvalidArgument, "the container has no such partition key range");
  }
  const std::string_view range_end = scheme.RangeStart(range ? *range + 1 : store::kRangesPerContainer);
  return std::pair(std::max(*start, std::string(scheme.RangeStart(range.value_or(0)))),
                   end->empty() ? std::string(range_end) : std::min(*end, std::string(range_end)));
}

}  // namespace

Answer ReadDocument(const Call& call) {
  ASSIGN_OR_RETURN(const DocumentKey key, TargetOf(call));
  ASSIGN_OR_RETURN(const std::optional<Document> document, call.store.Read(call.container->id, key));
  if (!document) return NoSuchDocument();
  const Conditions conditions = Conditions::Of(call.request);
  RETURN_IF_ERROR(Conditions{conditions.if_match}.Check(document->stamp.sequence));
  const bool is_known = EtagMatches(conditions.if_none_match, document->stamp.sequence);
  net::Response response = DocumentResponse(is_known ? 304 : 200, *call.container, *document, !is_known,
                                            ReadCharge(document->body.size()));
  AddCurrentSession(response, call.store, *call.container, key.range);
  return response;
}

// A continuation is the key to go on from, in hex.
Answer ListDocuments(const Call& call) {
  ASSIGN_OR_RETURN(const std::size_t page_size, call.PageSize());
  ASSIGN_OR_RETURN(const std::string resume_at, call.HexContinuation());
  ASSIGN_OR_RETURN(const auto span, KeySpanOf(call));
  FeedPage page(store::ResourceId::Of(*call.container).ToString(), "Documents");
  std::string continuation;
  RETURN_IF_ERROR(call.store.Scan(
      call.container->id, std::max(span.first, resume_at), span.second,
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
  using enum DocumentWrite::Kind;
  ASSIGN_OR_RETURN(store::Item item, ItemOf(call));
  Commit(call,
         {call.Flag("x-ms-documentdb-is-upsert") ? kUpsert : kCreate, item.key, std::move(item),
          Conditions::Of(call.request)},
         std::move(reply));
  return {};
}

Status ReplaceDocument(const Call& call, net::Reply& reply) {
  ASSIGN_OR_RETURN(DocumentKey target, TargetOf(call));
  ASSIGN_OR_RETURN(store::Item item, ItemOf(call));
  Commit(call, {DocumentWrite::Kind::kReplace, std::move(target), std::move(item), Conditions::Of(call.request)},
         std::move(reply));
  return {};
}

Status DeleteDocument(const Call& call, net::Reply& reply) {
  ASSIGN_OR_RETURN(DocumentKey target, TargetOf(call));
  Commit(call, {DocumentWrite::Kind::kDelete, std::move(target), std::nullopt, Conditions::Of(call.request)},
         std::move(reply));
  return {};
}

}  // namespace parallax::api::cosmos

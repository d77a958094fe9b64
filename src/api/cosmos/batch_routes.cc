// Transactional batches and bulk requests. Either is one transaction of the store, and so costs one
// sync; they differ in whether a failed operation takes the others with it.
#include <algorithm>
#include <iterator>

#include "api/common/http.h"
#include "api/cosmos/commit.h"
#include "api/cosmos/document_write.h"
#include "api/cosmos/replies.h"
#include "api/cosmos/routes.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using document::Type;
using document::Value;
using store::Container;
using store::PartitionKey;
using store::Transaction;

constexpr int kMultiStatus = 207;
constexpr int kFailedDependency = 424;

struct Operation {
  bool is_read = false;
  DocumentWrite write;  // A read has just the target and the conditions.
};

struct Batch {
  bool is_atomic = true;
  bool continues_on_error = false;
  bool wants_bodies = true;
  std::optional<PartitionKey> partition;
  std::optional<store::RangeId> range;
  std::vector<Result<Operation>> operations;  // A malformed one fails when its turn comes.
};

struct Outcome {
  int status = kFailedDependency;
  std::optional<Error> error;
  std::size_t charge = 0;
  store::DocumentKey key;
  std::optional<store::Document> document;  // As this operation left it.
  bool shows_document = false;
};

// Nothing if the operation leaves it to its document.
Result<std::optional<PartitionKey>> PartitionOf(const Container& container, const Batch& batch,
                                                const Value& json) {
  if (container.settings.collection) RETURN_IF_ERROR(container.CheckWritable());
  const Value* values = &json["partitionKey"];
  if (!values->exists() || values->is(Type::kNull)) return batch.partition;
  thread_local document::Parser parser;
  if (values->is(Type::kString)) {
    ASSIGN_OR_RETURN(values, parser.Parse(values->string()));
  }
  ASSIGN_OR_RETURN(PartitionKey partition, container.settings.partitioning.KeyFromValues(*values));
  if (batch.partition && partition != *batch.partition) {
    return WithSubStatus(
        Fail(ErrorCode::kInvalidArgument, "the operation's partition key is not the batch's"),
        kPartitionKeyMismatch);
  }
  return partition;
}

Result<Operation> ParseOperation(const Container& container, const Batch& batch,
                                 const Value& json) {
  const std::string_view type = json["operationType"].string();
  const bool is_read = type == "Read";
  // A read names its document as a delete does.
  const auto kind = is_read ? DocumentWrite::Kind::kDelete : DocumentWrite::KindNamed(type);
  if (!kind) {
    return Fail(ErrorCode::kInvalidArgument,
                "operationType must be Create, Upsert, Read, Replace, Delete or Patch, not '{}'",
                Abbreviate(type));
  }
  ASSIGN_OR_RETURN(const auto partition, PartitionOf(container, batch, json));
  DocumentWrite write{.kind = *kind,
                      .conditions = {json["ifMatch"].string(), json["ifNoneMatch"].string()}};
  if (DocumentWrite::NeedsTarget(*kind)) {
    const Value& id = json["id"].is(Type::kString) ? json["id"] : json["resourceBody"]["id"];
    if (!partition || id.string().empty()) {
      return Fail(ErrorCode::kInvalidArgument, "a {} needs an id and a partition key", type);
    }
    write.target = store::DocumentKey::Of(*partition, id.string());
  }
  RETURN_IF_ERROR(
      write.ReadBody(container, partition ? &*partition : nullptr, json["resourceBody"]));
  if (batch.range && write.target.range != *batch.range) {
    return WithSubStatus(Fail(ErrorCode::kInvalidArgument,
                              "the operation's partition key is not in range {}", *batch.range),
                         kPartitionKeyMismatch);
  }
  return Operation{is_read, std::move(write)};
}

Result<const Value*> ParseOperationList(const Call& call) {
  if (call.request.body.starts_with('\x81')) {
    return Fail(ErrorCode::kUnsupported,
                "batches in the binary HybridRow format, which the .NET SDK sends for "
                "TransactionalBatch and AllowBulkExecution, are not supported");
  }
  if (call.request.body.size() > limits::kBatchBytes) {
    return Fail(ErrorCode::kTooLarge, "the batch has {} bytes, and the limit is {}",
                call.request.body.size(), limits::kBatchBytes);
  }
  ASSIGN_OR_RETURN(const Value* list, call.Body());
  if (!list->is(Type::kArray) || list->empty() ||
      std::cmp_greater(std::ranges::distance(*list), limits::kBatchOperations)) {
    return Fail(ErrorCode::kInvalidArgument, "a batch needs an array of 1 to {} operations",
                limits::kBatchOperations);
  }
  return list;
}

Result<Batch> ParseBatch(const Call& call) {
  ASSIGN_OR_RETURN(const Value* list, ParseOperationList(call));
  const std::string_view atomic = call.request.Header("x-ms-cosmos-batch-atomic");
  Batch batch{.is_atomic = !EqualsIgnoreAsciiCase(atomic, "false"),
              .wants_bodies = call.WantsBody()};
  batch.continues_on_error =
      !batch.is_atomic && call.request.Flag("x-ms-cosmos-batch-continue-on-error");
  if (batch.is_atomic || !call.request.Header(kPartitionKeyHeader).empty()) {
    ASSIGN_OR_RETURN(batch.partition, call.Partition());
    batch.range = batch.partition->range;
  } else {
    ASSIGN_OR_RETURN(batch.range, call.Range());
  }
  for (const Value& json : *list) {
    batch.operations.push_back(ParseOperation(*call.container, batch, json));
  }
  return batch;
}

Result<int> CheckRead(const DocumentWrite& read, Transaction& transaction) {
  ASSIGN_OR_RETURN(const store::Document* document, transaction.Read(read.target));
  if (document == nullptr) return NoSuchDocument();
  return read.conditions.StatusOfRead(document->stamp.sequence);
}

Result<Outcome> Perform(const Call& call, const Batch& batch, const Operation& operation,
                        Transaction& transaction) {
  Outcome outcome{.key = operation.write.key()};
  ASSIGN_OR_RETURN(outcome.status, operation.is_read
                                       ? CheckRead(operation.write, transaction)
                                       : operation.write.Apply(*call.container, transaction));
  ASSIGN_OR_RETURN(const store::Document* document, transaction.Read(outcome.key));
  const std::size_t bytes = document == nullptr ? 0 : document->body.size();
  outcome.charge = operation.is_read ? ReadCharge(bytes) : WriteCharge(bytes);
  outcome.shows_document = operation.is_read ? outcome.status == 200 : batch.wants_bodies;
  if (document != nullptr) {
    outcome.document = {document->stamp.Dated(call.store.clock()), document->body};
  }
  return outcome;
}

std::vector<Outcome> Run(const Call& call, const Batch& batch, Transaction& transaction) {
  std::vector<Outcome> outcomes(batch.operations.size());
  for (const Result<Operation>& operation : batch.operations) {
    if (operation && operation->write.is_slow()) transaction.MarkSlow();
  }
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    Result<Outcome> outcome =
        batch.operations[i].and_then([&](const Operation& operation) -> Result<Outcome> {
          if (bytes > limits::kTransactionBytes) return TransactionTooLarge();
          return Perform(call, batch, operation, transaction);
        });
    if (outcome) {
      bytes += outcome->document ? outcome->document->body.size() : 0;
      outcomes[i] = *std::move(outcome);
      continue;
    }
    if (batch.is_atomic) {
      transaction.DiscardWrites();
      std::ranges::fill(outcomes, Outcome());
    }
    outcomes[i] = {HttpStatus(outcome.error().code), outcome.error(), 1};
    if (!batch.continues_on_error) break;
  }
  return outcomes;
}

net::Response DescribeOutcomes(const std::vector<Outcome>& outcomes, const Container& container,
                               const Transaction& transaction) {
  std::string body;
  document::JsonWriter json(body);
  std::size_t charge = 0;
  bool has_failure = false;
  json.BeginArray();
  for (const Outcome& outcome : outcomes) {
    charge += outcome.charge;
    json.BeginObject().Key("statusCode").Integer(outcome.status);
    json.Key("requestCharge").Integer(static_cast<std::int64_t>(outcome.charge));
    if (outcome.error) {
      has_failure = true;
      json.Key("subStatusCode").Integer(outcome.error->number);
      json.Key("message").String(outcome.error->message);
    }
    if (outcome.document) {
      const store::Stamp stamp = transaction.SlotOf(outcome.key).Settle(outcome.document->stamp);
      json.Key("eTag").String(store::Etag(stamp.sequence));
      if (outcome.shows_document) {
        json.Key("resourceBody").Json("");
        store::AppendItem(body, container, stamp, outcome.document->body);
      }
    }
    json.EndObject();
  }
  json.EndArray();
  return MakeResponse(has_failure ? kMultiStatus : 200, std::move(body), charge);
}

}  // namespace

Status RunBatch(const Call& call, net::Reply& reply) {
  if (call.HasTriggers()) return Fail(ErrorCode::kUnsupported, "a batch cannot run triggers");
  ASSIGN_OR_RETURN(const Batch batch, ParseBatch(call));
  Commit(
      call, batch.range,
      [&](Transaction& transaction) -> Result<Respond> {
        return std::bind_front(DescribeOutcomes, Run(call, batch, transaction));
      },
      std::move(reply));
  return {};
}

}  // namespace parallax::api::cosmos

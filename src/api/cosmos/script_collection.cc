#include "api/cosmos/script_collection.h"

#include <algorithm>

#include "api/common/http.h"
#include "api/cosmos/query_settings.h"
#include "api/cosmos/replies.h"
#include "api/cosmos/script_resources.h"
#include "base/format.h"
#include "base/limits.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "index/source.h"
#include "index/targets.h"
#include "lang/nosql/query.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

namespace nosql = lang::nosql;
using Reply = script::Collection::Reply;
using store::Document;
using store::DocumentKey;

constexpr std::size_t kSlotOverheadBytes = 256;

// The value is valid until this thread's next call.
Result<const document::Value*> ParseObject(std::string_view json) {
  thread_local document::Parser parser;
  return parser.ParseObject(json);
}

std::string_view WithoutEndSlashes(std::string_view link) {
  if (link.starts_with('/')) link.remove_prefix(1);
  if (link.ends_with('/')) link.remove_suffix(1);
  return link;
}

// Reading named documents, rather than the partition, leaves others free to write to it.
class TransactionSource final : public index::ItemSource {
 public:
  using Read = std::function<Result<const Document*>(const DocumentKey&)>;

  TransactionSource(const Call& call, const store::PartitionKey& partition,
                    store::Transaction& transaction, Read read)
      : ItemSource(*call.container),
        call_(call),
        partition_(partition),
        transaction_(transaction),
        read_(std::move(read)) {}

  Status Scan(const nosql::Condition& condition, std::string_view from_key,
              const Visitor& visit) override {
    const auto offer = [&](std::string_view key, const store::Stamp& stamp, std::string_view body) {
      return visit(
          {key, body, stamp.created, stamp.sequence, stamp.Dated(call_.store.clock()).time});
    };
    const auto ids = index::IdsOf(condition);
    if (!ids || ids->size() > limits::kBatchOperations)
      return transaction_.Scan(partition_, from_key, offer);
    for (const std::string& id : *ids) {
      const DocumentKey key = DocumentKey::Of(partition_, id);
      if (key.bytes < from_key) continue;
      ASSIGN_OR_RETURN(const Document* document, read_(key));
      if (document != nullptr && !offer(key.bytes, document->stamp, document->body)) break;
    }
    return {};
  }

 private:
  const Call& call_;
  const store::PartitionKey& partition_;
  store::Transaction& transaction_;
  Read read_;
};

}  // namespace

std::string ScriptCollection::self_link() const { return store::SelfLink(*call_.container); }

std::string ScriptCollection::name_link() const {
  return Formatted("dbs/{}/colls/{}", call_.container->database_name, call_.container->name);
}

bool ScriptCollection::has_room() const { return bytes_ < limits::kTransactionBytes; }

Result<Reply> ScriptCollection::Perform(const Request& request) {
  Result<Reply> reply = Dispatch(request);
  if (reply) return reply;
  // A script hears of its own mistakes, but must not carry on past a fault of the server.
  const int status = HttpStatus(reply.error().code);
  if (status >= 500 || reply.error().code == ErrorCode::kTimedOut) return reply;
  return Reply{status, std::move(reply).error().message};
}

Result<Reply> ScriptCollection::Dispatch(const Request& request) {
  if (const auto kind = DocumentWrite::KindNamed(request.operation)) return Write(*kind, request);
  if (request.operation == "Read") return Read(request);
  return Query(request,
               request.operation == "List" ? R"({"query":"SELECT * FROM c"})" : request.body);
}

Result<Reply> ScriptCollection::Read(const Request& request) {
  ASSIGN_OR_RETURN(const DocumentKey key, KeyOfLink(request.link));
  ASSIGN_OR_RETURN(const Document* document, Touch(key));
  if (document == nullptr) return NoSuchDocument();
  charge_ += ReadCharge(document->body.size());
  if (EtagMatches(request.if_none_match, document->stamp.sequence)) return Reply{304};
  return Reply{200, Show(*document)};
}

Result<Reply> ScriptCollection::Write(DocumentWrite::Kind kind, const Request& request) {
  DocumentWrite write{.kind = kind, .conditions = {request.if_match}};
  if (DocumentWrite::NeedsTarget(kind)) {
    ASSIGN_OR_RETURN(write.target, KeyOfLink(request.link));
  } else {
    RETURN_IF_ERROR(CheckCollectionLink(request.link));
  }
  if (kind != DocumentWrite::Kind::kDelete) {
    ASSIGN_OR_RETURN(const document::Value* body, ParseObject(request.body));
    RETURN_IF_ERROR(write.ReadBody(*call_.container, &partition_, *body));
  }
  return Apply(write);
}

Result<Reply> ScriptCollection::Apply(const DocumentWrite& write) {
  const Result<int> status = write.Apply(*call_.container, transaction_);
  RETURN_IF_ERROR(Touch(write.target));
  if (!status) {
    if (status.error().code == ErrorCode::kAlreadyExists) RETURN_IF_ERROR(Touch(write.key()));
    return std::unexpected(status.error());
  }
  ASSIGN_OR_RETURN(const Document* document, Touch(write.key()));
  charge_ += WriteCharge(document == nullptr ? 0 : document->body.size());
  return Reply{*status, document == nullptr ? "" : Show(*document)};
}

Result<Reply> ScriptCollection::Query(const Request& request, std::string_view query_json) {
  RETURN_IF_ERROR(CheckCollectionLink(request.link));
  ASSIGN_OR_RETURN(const std::size_t page_size, ParsePageSize(request.page_size));
  ASSIGN_OR_RETURN(const document::Value* spec, ParseObject(query_json));
  ASSIGN_OR_RETURN(const nosql::Query query,
                   nosql::Query::Compile((*spec)["query"].string(), (*spec)["parameters"],
                                         QuerySettingsOf(*call_.container)));
  TransactionSource source(call_, partition_, transaction_,
                           std::bind_front(&ScriptCollection::Touch, this));
  ContainerFunctions functions(call_, deadline_);
  const auto time_left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline_ - script::Deadline::clock::now());
  ASSIGN_OR_RETURN(nosql::Page page, query.Run(source, {.page_rows = page_size,
                                                        .continuation = request.continuation,
                                                        .user_functions = &functions,
                                                        .clock = &call_.store.clock(),
                                                        .page_time = time_left,
                                                        .time_limit = time_left}));
  charge_ += ReadCharge(page.bytes_read);
  Reply reply{.continuation = std::move(page.continuation)};
  document::JsonWriter json(reply.body);
  json.BeginArray();
  for (const std::string& row : page.rows) json.Json(row);
  json.EndArray();
  return reply;
}

Status ScriptCollection::CheckCollectionLink(std::string_view link) const {
  link = WithoutEndSlashes(link);
  if (link == name_link() || link == WithoutEndSlashes(self_link())) return {};
  return Fail(ErrorCode::kInvalidArgument, "'{}' is not a link to the script's own container",
              Abbreviate(link));
}

Result<DocumentKey> ScriptCollection::KeyOfLink(std::string_view link) {
  link = WithoutEndSlashes(link);
  if (const std::string by_name = name_link() + "/docs/"; link.starts_with(by_name)) {
    const std::string_view id = link.substr(by_name.size());
    if (id.size() > limits::kIdBytes) return NoSuchDocument();
    return DocumentKey::Of(partition_, id);
  }
  const std::string by_rid = self_link() + "docs/";
  if (!link.starts_with(by_rid)) {
    return Fail(ErrorCode::kInvalidArgument,
                "'{}' is not a link to a document in the script's own container", Abbreviate(link));
  }
  const auto rid = store::ResourceId::Parse(link.substr(by_rid.size()));
  if (!rid || rid->container != call_.container->id) return NoSuchDocument();
  ASSIGN_OR_RETURN(DocumentKey key, KeyOfRid(rid->item));
  ASSIGN_OR_RETURN(const Document* document, Touch(key));
  if (document == nullptr || document->stamp.created != rid->item) return NoSuchDocument();
  return key;
}

Result<DocumentKey> ScriptCollection::KeyOfRid(store::Sequence created) {
  if (const auto found = keys_by_creation_.find(created); found != keys_by_creation_.end()) {
    return found->second;
  }
  if (created <= call_.store.committed()) return KeyCreatedAt(call_, partition_, created);
  // A query may have shown a document that is still waiting for its sync.
  Result<DocumentKey> key = NoSuchDocument();
  RETURN_IF_ERROR(transaction_.Scan(
      partition_, "", [&](std::string_view bytes, const store::Stamp& stamp, std::string_view) {
        if (stamp.created == created) key = DocumentKey{partition_.range, std::string(bytes)};
        return !key;
      }));
  return key;
}

Result<const Document*> ScriptCollection::Touch(const DocumentKey& key) {
  ASSIGN_OR_RETURN(const Document* document, transaction_.Read(key));
  std::size_t bytes = kSlotOverheadBytes + key.bytes.size();
  if (document != nullptr) {
    bytes += document->body.size();
    if (keys_by_creation_.try_emplace(document->stamp.created, key).second)
      bytes_ += key.bytes.size();
  }
  std::size_t& counted = bytes_by_key_[key.bytes];
  if (bytes > counted) bytes_ += bytes - std::exchange(counted, bytes);
  return document;
}

std::string ScriptCollection::Show(const Document& document) const {
  std::string json;
  store::AppendItem(json, *call_.container, document.stamp.Dated(call_.store.clock()),
                    document.body);
  return json;
}

}  // namespace parallax::api::cosmos

// Requests that run scripts: a stored procedure, or a write with its triggers. Each is one
// transaction, and runs again from the start if a concurrent write undoes it.
#include "api/cosmos/commit.h"
#include "api/cosmos/replies.h"
#include "api/cosmos/resource_path.h"
#include "api/cosmos/routes.h"
#include "api/cosmos/script_collection.h"
#include "api/cosmos/script_resources.h"
#include "base/encoding.h"
#include "base/limits.h"
#include "document/parser.h"
#include "store/provisional.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using Kind = DocumentWrite::Kind;
using Role = script::Invocation::Role;
using store::Container;
using store::ProvisionalNames;
using store::Transaction;

// The scripts of one attempt, which share its time.
class Attempt {
 public:
  Attempt(const Call& call, const store::PartitionKey& partition, Transaction& transaction,
          std::string& log)
      : call_(call),
        transaction_(transaction),
        log_(log),
        collection_(call, partition, transaction, deadline_) {
    transaction.MarkSlow();
    log.clear();
  }

  ScriptCollection& collection() { return collection_; }

  Result<std::optional<std::string>> Run(const StoredScript& stored,
                                         script::Invocation invocation) {
    invocation.deadline = deadline_;
    auto body = script::Run(stored.script, invocation, collection_, log_);
    if (body) return body;
    return ScriptFailed(invocation.role == Role::kProcedure ? kProcedures : kTriggers,
                        stored.script.name, body.error());
  }

  // `written` is the document whose etag the response carries, if any.
  Result<Respond> Finish(int status, std::string body, std::optional<store::DocumentKey> written) {
    const ProvisionalNames names(*call_.container, transaction_);
    RETURN_IF_ERROR(names.CorrectOnCommit(transaction_));
    auto mentions = names.FindIn(body);
    return [status, body = std::move(body), mentions = std::move(mentions),
            written = std::move(written), charge = collection_.charge()](
               const Container& container, const Transaction& transaction) mutable {
      ProvisionalNames::Overwrite(container, mentions, body);
      net::Response response = MakeResponse(status, std::move(body), charge);
      if (!written) return response;
      if (const auto& document = transaction.SlotOf(*written).document) {
        response.AddHeader("etag", store::Etag(document->stamp.sequence));
      }
      return response;
    };
  }

 private:
  const Call& call_;
  Transaction& transaction_;
  std::string& log_;
  const script::Deadline deadline_ = script::NewDeadline();
  ScriptCollection collection_;
};

// As Commit, and the response has the log of the last attempt if the request asks for that.
void CommitScripts(const Call& call, const store::PartitionKey& partition,
                   const std::function<Result<Respond>(Attempt&)>& work, net::Reply reply) {
  auto log = std::make_shared<std::string>();
  Commit(
      call, partition.range,
      [&](Transaction& transaction) {
        Attempt attempt(call, partition, transaction, *log);
        return work(attempt);
      },
      [log, wants_log = call.request.Flag("x-ms-documentdb-script-enable-logging"),
       reply = std::move(reply)](net::Response response) mutable {
        if (wants_log)
          response.AddHeader("x-ms-documentdb-script-log-results", EncodePercent(*log));
        reply(std::move(response));
      });
}

bool FiresOn(std::string_view operation, Kind kind) {
  if (operation == "all") return true;
  const bool is_update = operation == "replace" || operation == "update";
  switch (kind) {
    case Kind::kCreate: return operation == "create";
    case Kind::kUpsert: return operation != "delete";
    case Kind::kReplace: return is_update;
    case Kind::kDelete: return operation == "delete";
    case Kind::kPatch: return operation == "update";
  }
  std::unreachable();
}

Result<std::vector<StoredScript>> TriggersOf(const Call& call, std::string_view header,
                                             std::string_view type, Kind kind) {
  std::vector<StoredScript> triggers;
  if (call.request.Header(header).empty()) return triggers;
  for (std::string_view name : Split(call.request.Header(header), ',')) {
    name = TrimWhitespace(name);
    if (!document::IsValidUtf8(name) || triggers.size() == limits::kScriptsPerKind) {
      return Fail(ErrorCode::kInvalidArgument, "{} must list at most {} names, in UTF-8", header,
                  limits::kScriptsPerKind);
    }
    Result<StoredScript> trigger = StoredScript::Find(call, kTriggers, name);
    // A 404 would say that the document is missing.
    if (!trigger) return Fail(ErrorCode::kInvalidArgument, "{}", trigger.error().message);
    if (trigger->trigger_type != type || !FiresOn(trigger->trigger_operation, kind)) {
      return Fail(ErrorCode::kInvalidArgument,
                  "'{}' is a {}-trigger for {}, and cannot run as a {}-trigger for {}", name,
                  trigger->trigger_type, trigger->trigger_operation, type,
                  AsciiLower(DocumentWrite::NameOf(kind)));
    }
    triggers.push_back(*std::move(trigger));
  }
  return triggers;
}

struct TriggeredWrite {
  const Call& call;
  store::PartitionKey partition;
  DocumentWrite write;  // Without its body, which the pre-triggers have yet to see.
  std::vector<StoredScript> before;
  std::vector<StoredScript> after;

  Result<Respond> Run(Attempt& attempt) const {
    const std::string_view operation = DocumentWrite::NameOf(write.kind);
    std::string request(write.kind == Kind::kDelete ? "" : call.request.body);
    for (const StoredScript& trigger : before) {
      ASSIGN_OR_RETURN(auto changed, attempt.Run(trigger, {Role::kPreTrigger, operation, request}));
      if (changed) request = *std::move(changed);
    }
    DocumentWrite complete = write;
    if (write.kind != Kind::kDelete) {
      document::Parser parser;
      ASSIGN_OR_RETURN(const document::Value* body, parser.Parse(request));
      RETURN_IF_ERROR(complete.ReadBody(*call.container, &partition, *body));
    }
    ASSIGN_OR_RETURN(auto response, attempt.collection().Apply(complete));
    for (const StoredScript& trigger : after) {
      ASSIGN_OR_RETURN(auto changed, attempt.Run(trigger, {Role::kPostTrigger, operation, request,
                                                           response.body}));
      if (changed) response.body = *std::move(changed);
    }
    if (write.kind == Kind::kDelete || !call.WantsBody()) response.body.clear();
    return attempt.Finish(response.status, std::move(response.body), complete.key());
  }
};

}  // namespace

Status ExecuteProcedure(const Call& call, net::Reply& reply) {
  if (call.HasTriggers())
    return Fail(ErrorCode::kUnsupported, "a stored procedure cannot run triggers");
  ASSIGN_OR_RETURN(const std::string name, NameOf(call));
  ASSIGN_OR_RETURN(const StoredScript procedure, StoredScript::Find(call, kProcedures, name));
  ASSIGN_OR_RETURN(const store::PartitionKey partition, call.Partition());
  if (call.request.body.size() > limits::kDocumentBytes) {
    return Fail(ErrorCode::kTooLarge, "the arguments have {} bytes, and the limit is {}",
                call.request.body.size(), limits::kDocumentBytes);
  }
  if (!call.request.body.empty()) {
    ASSIGN_OR_RETURN(const document::Value* arguments, call.Body());
    if (!arguments->is(document::Type::kArray) && !arguments->is(document::Type::kNull)) {
      return Fail(ErrorCode::kInvalidArgument, "a stored procedure's arguments must be an array");
    }
  }
  const auto work = [&](Attempt& attempt) -> Result<Respond> {
    ASSIGN_OR_RETURN(auto body,
                     attempt.Run(procedure, {Role::kProcedure, "Execute", call.request.body}));
    return attempt.Finish(200, std::move(body).value_or(""), std::nullopt);
  };
  CommitScripts(call, partition, work, std::move(reply));
  return {};
}

Status WriteWithTriggers(const Call& call, DocumentWrite write, net::Reply& reply) {
  TriggeredWrite triggered{.call = call, .write = std::move(write)};
  const Kind kind = triggered.write.kind;
  ASSIGN_OR_RETURN(triggered.partition, call.Partition());
  ASSIGN_OR_RETURN(triggered.before, TriggersOf(call, kPreTriggerHeader, "pre", kind));
  ASSIGN_OR_RETURN(triggered.after, TriggersOf(call, kPostTriggerHeader, "post", kind));
  if (kind != Kind::kDelete) RETURN_IF_ERROR(call.Body());
  CommitScripts(call, triggered.partition, std::bind_front(&TriggeredWrite::Run, &triggered),
                std::move(reply));
  return {};
}

}  // namespace parallax::api::cosmos

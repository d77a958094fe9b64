#include "api/mongo/call.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "api/common/outcome.h"
#include "api/mongo/audited.h"
#include "api/mongo/commands.h"
#include "base/format.h"
#include "base/text.h"
#include "store/replication.h"

namespace parallax::api::mongo {
namespace {

// A longer message takes too long to check for a network thread.
constexpr std::size_t kMostQuickBytes = 64 * limits::kKibibyte;
constexpr std::size_t kMostDatabaseNameBytes = 63;
constexpr std::chrono::milliseconds kLookAtClientPeriod(100);
constexpr Code kRequestRateTooLarge{16500};  // Cosmos's own, which its users retry.

Code CodeToReport(const Error& error) {
  return error.code == ErrorCode::kOverloaded ? kRequestRateTooLarge : lang::mongo::CodeOf(error);
}

// Every write is synced, so there is nothing to do but refuse what needs more servers.
Status CheckWriteConcern(bson::Value concern) {
  const bson::Value servers = concern["w"];
  if (!servers.exists() || servers.string() == "majority") return {};
  if (servers.is_number() && servers.number() >= 0 && servers.number() <= 1) return {};
  return Refuse(Code::kBadValue, "cannot use the write concern w: {} on a standalone server",
                bson::Describe(servers));
}

Status CheckRegionCanServe(bson::Value concern, const store::Store& store) {
  if (concern["level"].string() == "linearizable")
    return Refuse(Code::kNotWritablePrimary, "a read region cannot serve a linearizable read");
  // The low half of a cluster time is that of a sequence.
  const bson::Value after = concern["afterClusterTime"];
  if (!after.exists() || static_cast<std::int32_t>(after.timestamp() - store.committed()) <= 0)
    return {};
  return Fail(ErrorCode::kUnavailable, "this read region does not yet have the session's writes");
}

Status CheckReadConcern(bson::Value concern, const store::Store& store) {
  const std::string_view level = concern["level"].string();
  if (level == "snapshot" || concern["atClusterTime"].exists())
    return Unsupported("the read concern 'snapshot'");
  if (store.replication().is_read_only()) RETURN_IF_ERROR(CheckRegionCanServe(concern, store));
  if (level.empty() || level == "local" || level == "available" || level == "majority" ||
      level == "linearizable") {
    return {};
  }
  return Refuse(Code::kBadValue, "'{}' is not a level of read concern", Abbreviate(level));
}

}  // namespace

Call::Call(Services& services, Client& client, std::string_view message,
           std::shared_ptr<net::Caller> caller)
    : services_(services),
      client_(client),
      message_(message),
      envelope_(Envelope::Of(message)),
      caller_(std::move(caller)) {
  ResetReply();
}

void Call::Start() {
  if (envelope_.kind == Envelope::Kind::kUnknown) return;  // No reply would be understood.
  message_.size() > kMostQuickBytes ? MoveToThread() : Run();
}

void Call::MoveToThread() {
  may_block_ = true;
  Result<Backpressure::Ticket> ticket = services_.backpressure.AdmitToQueue();
  if (!ticket) return Finish(std::unexpected(ticket.error()));
  auto task = [self = shared_from_this(), ticket = *std::move(ticket)]() mutable {
    ticket.reset();
    self->Run();
  };
  if (known_ != nullptr && known_->pace == Pace::kLong)
    return services_.waiters.Run(std::move(task));
  // A message too long to have been parsed yet is most likely a write.
  const bool writes = known_ == nullptr || known_->access == Access::kWrite;
  (writes ? services_.writers : services_.readers).Submit(std::move(task));
}

void Call::Run() {
  const Handled handled = Dispatch();
  if (handled == Progress::kNeedsThread) return MoveToThread();
  if (handled != Progress::kPending) Finish(handled.transform([](Progress) {}));
}

Handled Call::Dispatch() {
  if (known_ == nullptr) RETURN_IF_ERROR(Admit());
  if (known_->pace >= Pace::kSlow && !may_block_) return Progress::kNeedsThread;
  return known_->handler(*this);
}

Status Call::Admit() {
  if (const Status open = services_.backpressure.CheckOpen(); !open)
    return Refuse(Code::kShutdownInProgress, "{}", open.error().message);
  if (!services_.allows_plain_text && !caller_->is_encrypted())
    return Refuse(Code::kUnauthorized, "this server takes only TLS: connect with tls=true");
  RETURN_IF_ERROR(Status(caller_->admission()));
  ASSIGN_OR_RETURN(request_, Request::Parse(message_));
  ASSIGN_OR_RETURN(known_, FindCommand(name()));
  RETURN_IF_ERROR(CheckAccess(*this, known_->access));
  if (known_->access != Access::kAnyone) RETURN_IF_ERROR(CheckDatabaseName(database()));
  if (!request_.sequences.empty() && known_->pace != Pace::kBatched)
    return Refuse(Code::kIDLUnknownField, "{} takes no document sequence", name());
  return CheckCommonFields();
}

Status Call::CheckCommonFields() {
  for (const bson::Field& field : command()) {
    if (field.name == "txnNumber" || field.name == "startTransaction") {
      return Refuse(Code::kIllegalOperation,
                    "multi-document transactions and retryable writes are not supported");
    }
    if (field.name == "writeConcern") RETURN_IF_ERROR(CheckWriteConcern(field.value));
    if (field.name == "readConcern")
      RETURN_IF_ERROR(CheckReadConcern(field.value, services_.store()));
    if (field.name != "maxTimeMS" || field.value.is_nullish()) continue;
    RETURN_IF_ERROR(CheckField(name(), field, Takes::kCount));
    const std::chrono::milliseconds allowed(ClampedInteger(field.value));
    if (allowed.count() > std::numeric_limits<std::int32_t>::max())
      return Refuse(Code::kBadValue, "{} value for maxTimeMS is out of range", allowed.count());
    if (allowed.count() > 0) deadline = std::chrono::steady_clock::now() + allowed;
  }
  return {};
}

void Call::ResetReply() {
  output_ = envelope_.BeginReply();
  reply_.emplace(output_);
}

void Call::Finish(const Status& status) {
  if (known_ != nullptr) AuditCommand(*this, *known_, status);
  if (status) {
    reply_->Double("ok", 1);
  } else {
    ResetReply();
    AddError(reply_->Double("ok", 0), status.error(), error_details);
    const Code code = CodeToReport(status.error());
    reply_->String("codeName", code == kRequestRateTooLarge ? "RequestRateTooLarge"
                                                            : lang::mongo::CodeName(code));
  }
  if (client_.role()) reply_->Add("operationTime", services_.collections.ClusterTime());
  reply_->Finish();
  Envelope::EndReply(output_);
  meters::RequestsOf(meters::Api::kMongo)
      .Count(OutcomeOf(status), std::chrono::steady_clock::now() - arrived_);
  std::exchange(caller_, nullptr)->Answer(envelope_.wants_reply ? std::move(output_) : "");
}

Result<std::vector<bson::Value>> Call::Documents(std::string_view field) const {
  const bson::Value array = command()[field];
  const auto sequence = std::ranges::find(request_.sequences, field, &DocumentSequence::name);
  if (sequence != request_.sequences.end()) {
    if (!array.exists()) return sequence->documents;
    return Refuse(Code{40433}, "Duplicate field between body and document sequence {}", field);
  }
  if (array.is_nullish()) {
    return Refuse(Code::kIDLFailedToParse, "BSON field '{}.{}' is missing but a required field",
                  name(), field);
  }
  std::vector<bson::Value> documents;
  for (const bson::Field& element : array) {
    RETURN_IF_ERROR(CheckField(name(), {field, element.value}, Takes::kObject));
    documents.push_back(element.value);
    if (documents.size() > kMostStatements) break;
  }
  return documents;
}

bson::Value Call::Now() const {
  return bson::Value::Date(services_.store().clock().Now().time_since_epoch().count());
}

Result<lang::mongo::Variables> Call::Variables() const {
  const lang::mongo::Variables variables(services_.store().clock().Now());
  const bson::Value let = command()["let"];
  return let.empty() ? variables : variables.Let(let);
}

Result<std::string_view> Call::CollectionName() const {
  return CheckCollectionName(command().begin()->value);
}

Result<CollectionPointer> Call::FindCollection() const {
  ASSIGN_OR_RETURN(const std::string_view collection, CollectionName());
  return services_.collections.Find(database(), collection);
}

Result<CollectionPointer> Call::RequireCollection() const {
  ASSIGN_OR_RETURN(CollectionPointer collection, FindCollection());
  if (collection != nullptr) return collection;
  return Refuse(Code::kNamespaceNotFound, "ns does not exist: {}", Namespace(*CollectionName()));
}

std::string Call::Namespace(std::string_view collection) const {
  return std::string(database()).append(".").append(collection);
}

Status Call::KeepWriting() const {
  if (services_.stopping.stop_requested())
    return Refuse(Code::kShutdownInProgress, "the server is stopping");
  if (!client_.role()) return Refuse(Code::kUnauthorized, "the key has been regenerated");
  if (deadline && std::chrono::steady_clock::now() > *deadline)
    return Refuse(Code::kMaxTimeMSExpired, "operation exceeded time limit");
  return {};
}

Status Call::KeepReading() {
  RETURN_IF_ERROR(KeepWriting());
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look_at_client_) return {};
  const bool is_first = next_look_at_client_ == decltype(now)();
  if (!reading_since) reading_since = now;
  if (now - *reading_since > services_.time_limit) {
    return Refuse(Code::kMaxTimeMSExpired, "the query ran past the time limit of {} s",
                  services_.time_limit.count());
  }
  next_look_at_client_ = now + kLookAtClientPeriod;
  if (is_first || !caller_->IsGone()) return {};
  return Refuse(Code::kInterrupted, "the client has gone");
}

Status CheckDatabaseName(std::string_view name) {
  using namespace std::string_view_literals;
  if (!name.empty() && name.size() <= kMostDatabaseNameBytes &&
      name.find_first_of("/\\. \"$\0"sv) == std::string_view::npos) {
    return {};
  }
  return Refuse(Code::kInvalidNamespace, "Invalid database name: '{}'", Abbreviate(name));
}

Result<std::string_view> CheckCollectionName(bson::Value name) {
  if (!name.is_string()) {
    return Refuse(Code::kInvalidNamespace, "collection name has invalid type {}",
                  bson::TypeName(name.type()));
  }
  const std::string_view text = name.string();
  if (text.empty() || text.starts_with('.') || text.contains('\0'))
    return Refuse(Code::kInvalidNamespace, "Invalid collection name: '{}'", Abbreviate(text));
  return text;
}

Result<Space> SplitNamespace(bson::Value name) {
  const std::string_view text = name.string();
  const std::size_t dot = text.find('.');
  if (dot == std::string_view::npos)
    return Refuse(Code::kInvalidNamespace, "Invalid namespace: {}", bson::Describe(name));
  const Space space{text.substr(0, dot), text.substr(dot + 1)};
  RETURN_IF_ERROR(CheckDatabaseName(space.database));
  RETURN_IF_ERROR(CheckCollectionName(bson::Value::String(space.collection)));
  return space;
}

void AddError(bson::Builder& out, const Error& error, std::string_view details) {
  out.Int32("code", std::to_underlying(CodeToReport(error)));
  if (error.code == ErrorCode::kOverloaded) {
    out.String("errmsg", Formatted("{}. RetryAfterMs={}", error.message, kRetryAfter.count()));
  } else {
    out.String("errmsg", error.message);
  }
  if (!details.empty()) out.AddAll(bson::Value::Object(details));
}

}  // namespace parallax::api::mongo

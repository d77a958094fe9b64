#include "api/mongo/write_commands.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "api/mongo/audited.h"
#include "api/mongo/commands.h"
#include "base/limits.h"
#include "lang/mongo/projection.h"

namespace parallax::api::mongo {
namespace {

using Report = std::move_only_function<Status(Call&, Outcomes&)>;

// Past this, errors lose their messages, so that a reply with 100,000 of them still fits.
constexpr std::size_t kMostErrorBytes = limits::kMebibyte;

Result<Fields> ExpectBatch(const Call& call, std::string_view list) {
  using enum Takes;
  return call.Expect({{list, kArray},
                      {"ordered", kFlag},
                      {"bypassDocumentValidation", kFlag},
                      {"bypassEmptyTsReplacement", kFlag},
                      {"let", kObject}});
}

Result<Statement> ReadInsert(bson::Value document) { return Statement{.document = document}; }

Result<Statement> ReadUpdate(bson::Value request) {
  using enum Takes;
  ASSIGN_OR_RETURN(const Fields fields, Fields::Check(request, "update.updates",
                                                      {{"q", kObject, kRequired},
                                                       {"u", kAnything, kRequired},
                                                       {"multi", kFlag},
                                                       {"upsert", kFlag},
                                                       {"arrayFilters", kArray},
                                                       {"c", kObject},
                                                       {"sort", kObject},
                                                       {"hint", kHint},
                                                       {"collation", kCollation}}));
  ASSIGN_OR_RETURN(Statement statement, ChangeOf(fields, fields["q"], fields["u"]));
  statement.constants = fields["c"];
  return statement;
}

Result<Statement> ReadDelete(bson::Value request) {
  using enum Takes;
  ASSIGN_OR_RETURN(const Fields fields, Fields::Check(request, "delete.deletes",
                                                      {{"q", kObject, kRequired},
                                                       {"limit", kNumber, kRequired},
                                                       {"hint", kHint},
                                                       {"collation", kCollation}}));
  const double limit = fields["limit"].number();
  if (limit != 0 && limit != 1) {
    return Refuse(Code::kFailedToParse, "The limit field in delete objects must be 0 or 1. Got {}",
                  limit);
  }
  ASSIGN_OR_RETURN(Statement statement, ChangeOf(fields, fields["q"], {}));
  statement.is_multi = limit == 0;
  return statement;
}

// Deletes are always let in, since they are how room is made.
Status AdmitBatch(const Call& call, const CollectionPointer& collection, const Batch& batch) {
  const auto is_delete = [](const Statement& one) { return one.kind == Statement::Kind::kDelete; };
  if (std::ranges::all_of(batch.statements, is_delete)) return {};
  return call.services().backpressure.AdmitWrite(collection != nullptr ? collection->id() : 0);
}

Handled RunBatch(Call& call, const Batch& batch, Report report) {
  ASSIGN_OR_RETURN(const std::string_view name, call.CollectionName());
  if (call.may_block()) {
    ASSIGN_OR_RETURN(Outcomes outcomes, WriteAndWait(call, call.database(), name, batch));
    RETURN_IF_ERROR(report(call, outcomes));
    return {};
  }
  ASSIGN_OR_RETURN(const CollectionPointer collection, call.FindCollection());
  if (collection == nullptr || !parallax::mongo::Writer::IsQuick(*collection, batch))
    return Progress::kNeedsThread;
  RETURN_IF_ERROR(AdmitBatch(call, collection, batch));
  call.services().writer.Start(
      *collection, batch,
      [self = call.shared_from_this(), report = std::move(report)](Result<Outcomes> done) mutable {
        if (done && done->empty()) return self->MoveToThread();
        self->Finish(done.and_then([&](Outcomes& outcomes) { return report(*self, outcomes); }));
      });
  return Progress::kPending;
}

// Adds an array with an object for each chosen outcome, unless there is none.
void ListOutcomes(bson::Builder& reply, std::string_view name, const Outcomes& outcomes,
                  const auto& is_chosen, const auto& describe) {
  if (std::ranges::none_of(outcomes, is_chosen)) return;
  reply.BeginArray(name);
  for (const Outcome& outcome : outcomes) {
    if (!is_chosen(outcome)) continue;
    reply.BeginObject().Integer("index", &outcome - outcomes.data());
    describe(outcome);
    reply.End();
  }
  reply.End();
}

Status ReportBatch(Call& call, const Outcomes& outcomes) {
  bson::Builder& reply = call.reply();
  std::int64_t affected = 0;
  std::int64_t modified = 0;
  for (const Outcome& outcome : outcomes) {
    affected += Affected(outcome);
    modified += outcome.modified;
  }
  reply.Integer("n", affected);
  ListOutcomes(
      reply, "writeErrors", outcomes, [](const Outcome& one) { return one.error.has_value(); },
      [&](const Outcome& one) {
        if (reply.size() < kMostErrorBytes) return AddError(reply, *one.error, one.details);
        AddError(reply, {one.error->code, "", one.error->number}, "");
      });
  ListOutcomes(
      reply, "upserted", outcomes,
      [](const Outcome& one) { return one.upserted_id.get().exists(); },
      [&](const Outcome& one) { reply.Add("_id", one.upserted_id.get()); });
  if (call.name() == "update") reply.Integer("nModified", modified);
  return {};
}

Handled WriteList(Call& call, std::string_view list, Result<Statement> (*read)(bson::Value)) {
  ASSIGN_OR_RETURN(const Fields fields, ExpectBatch(call, list));
  ASSIGN_OR_RETURN(const std::vector<bson::Value> requests, StatementsOf(call, list));
  if (!call.may_block() && (requests.size() > 1 || fields["let"].exists()))
    return Progress::kNeedsThread;
  ASSIGN_OR_RETURN(Batch batch, EmptyBatch(call, fields));
  batch.statements.reserve(requests.size());
  for (const bson::Value request : requests) {
    ASSIGN_OR_RETURN(batch.statements.emplace_back(), read(request));
  }
  return RunBatch(call, batch, ReportBatch);
}

Status CheckModification(const Fields& fields) {
  const auto refuse = [](std::string_view why) { return Refuse(Code::kFailedToParse, "{}", why); };
  if (!fields.Flag("remove")) {
    if (!fields["update"].exists())
      return refuse("Either an update or remove=true must be specified");
    return {};
  }
  if (fields["update"].exists()) return refuse("Cannot specify both an update and remove=true");
  if (fields.Flag("upsert")) return refuse("Cannot specify both upsert=true and remove=true");
  if (fields.Flag("new")) return refuse("Cannot specify both new=true and remove=true");
  if (fields["arrayFilters"].exists()) return refuse("Cannot specify arrayFilters and remove=true");
  return {};
}

Status ReportModification(Call& call, Outcome& outcome, bool removes,
                          const lang::mongo::Projection& projection) {
  if (outcome.error) {
    call.error_details = std::move(outcome.details);
    return std::unexpected(*outcome.error);
  }
  bson::Builder& reply =
      call.reply().BeginObject("lastErrorObject").Integer("n", Affected(outcome));
  if (!removes) reply.Boolean("updatedExisting", outcome.count > 0);
  reply.Add("upserted", outcome.upserted_id.get()).End();
  std::string buffer;
  const bson::Value image = outcome.image.get();
  ASSIGN_OR_RETURN(const bson::Value value,
                   image.exists() ? projection.Apply(image, buffer) : bson::Value::Null());
  reply.Add("value", value);
  return {};
}

}  // namespace

Result<Batch> EmptyBatch(const Call& call, const Fields& fields) {
  Batch batch{.is_ordered = fields.Flag("ordered", true),
              .skips_validation = fields.Flag("bypassDocumentValidation")};
  ASSIGN_OR_RETURN(batch.variables, call.Variables());
  return batch;
}

Result<std::vector<bson::Value>> StatementsOf(const Call& call, std::string_view list) {
  ASSIGN_OR_RETURN(std::vector<bson::Value> documents, call.Documents(list));
  if (!documents.empty() && documents.size() <= kMostStatements) return documents;
  return Refuse(Code::kInvalidLength, "Write batch sizes must be between 1 and {}",
                kMostStatements);
}

Result<Statement> ChangeOf(const Fields& fields, bson::Value query, bson::Value update) {
  Statement statement{.kind = update.exists() ? Statement::Kind::kUpdate : Statement::Kind::kDelete,
                      .document = update,
                      .query = query.exists() ? query : bson::Value::EmptyObject(),
                      .array_filters = fields["arrayFilters"],
                      .sort = fields["sort"].empty() ? bson::Value() : fields["sort"],
                      .hint = HintOf(fields),
                      .is_multi = fields.Flag("multi"),
                      .is_upsert = fields.Flag("upsert")};
  if (update.exists() && !update.is_object() && !update.is_array())
    return Refuse(Code::kFailedToParse, "Update argument must be either an object or an array");
  if (statement.is_multi && statement.sort.exists())
    return Refuse(Code::kFailedToParse, "Cannot specify sort with multi=true");
  return statement;
}

Result<Outcomes> WriteAndWait(const Call& call, std::string_view database, std::string_view name,
                              const Batch& batch) {
  ASSIGN_OR_RETURN(const auto collection, call.services().collections.Find(database, name));
  RETURN_IF_ERROR(AdmitBatch(call, collection, batch));
  auto outcomes =
      call.services().writer.Write(database, name, batch, [&] { return call.KeepWriting(); });
  if (collection == nullptr) AuditAnyCreation(call, database, name);
  return outcomes;
}

std::int64_t Affected(const Outcome& outcome) {
  return outcome.count + (outcome.upserted_id.get().exists() ? 1 : 0);
}

Handled Insert(Call& call) { return WriteList(call, "documents", ReadInsert); }
Handled Update(Call& call) { return WriteList(call, "updates", ReadUpdate); }
Handled Delete(Call& call) { return WriteList(call, "deletes", ReadDelete); }

Handled FindAndModify(Call& call) {
  using enum Takes;
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"query", kObject},
                                                     {"update"},
                                                     {"new", kFlag},
                                                     {"upsert", kFlag},
                                                     {"remove", kFlag},
                                                     {"fields", kObject},
                                                     {"sort", kObject},
                                                     {"arrayFilters", kArray},
                                                     {"hint", kHint},
                                                     {"let", kObject},
                                                     {"collation", kCollation},
                                                     {"bypassDocumentValidation", kFlag}}));
  RETURN_IF_ERROR(CheckModification(fields));
  using parallax::mongo::IsPlain;
  if (!call.may_block() &&
      (!IsPlain(fields["query"]) || !IsPlain(fields["fields"]) || fields["let"].exists()))
    return Progress::kNeedsThread;
  ASSIGN_OR_RETURN(Batch batch, EmptyBatch(call, fields));
  batch.image = fields.Flag("new") ? Batch::Image::kAfter : Batch::Image::kBefore;
  ASSIGN_OR_RETURN(batch.statements.emplace_back(),
                   ChangeOf(fields, fields["query"], fields["update"]));
  lang::mongo::Projection projection;
  if (!fields["fields"].empty()) {
    ASSIGN_OR_RETURN(const auto filter,
                     lang::mongo::Filter::Parse(fields["query"], batch.variables));
    ASSIGN_OR_RETURN(projection,
                     lang::mongo::Projection::Parse(fields["fields"], filter, batch.variables));
  }
  return RunBatch(call, batch,
                  [projection, removes = fields.Flag("remove")](Call& same, Outcomes& outcomes) {
                    return ReportModification(same, outcomes.front(), removes, projection);
                  });
}

}  // namespace parallax::api::mongo

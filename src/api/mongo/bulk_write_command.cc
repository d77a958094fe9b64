// The command of MongoDB 8.0 whose statements may be on any collections.
#include <array>
#include <utility>

#include "api/mongo/commands.h"
#include "api/mongo/write_commands.h"

namespace parallax::api::mongo {
namespace {

Result<std::vector<Space>> ReadSpaces(const Call& call) {
  ASSIGN_OR_RETURN(const std::vector<bson::Value> entries, call.Documents("nsInfo"));
  std::vector<Space> spaces;
  for (const bson::Value entry : entries) {
    ASSIGN_OR_RETURN(const Fields fields,
                     Fields::Check(entry, "bulkWrite.nsInfo", {{"ns", Takes::kString, kRequired}}));
    ASSIGN_OR_RETURN(spaces.emplace_back(), SplitNamespace(fields["ns"]));
  }
  return spaces;
}

Result<Statement> ReadBulkOperation(bson::Value request) {
  using enum Takes;
  constexpr std::string_view kContext = "bulkWrite.ops";
  const std::string_view kind = request.begin()->name;
  if (!request.begin()->value.is_number() ||
      (kind != "insert" && kind != "update" && kind != "delete")) {
    return Refuse(
        Code::kFailedToParse,
        "an operation of bulkWrite must begin with insert, update or delete, and a number");
  }
  if (kind == "insert") {
    ASSIGN_OR_RETURN(
        const Fields fields,
        Fields::Check(request, kContext, {{"insert", kCount}, {"document", kObject, kRequired}}));
    return Statement{.document = fields["document"]};
  }
  const bool updates = kind != "delete";
  ASSIGN_OR_RETURN(const Fields fields,
                   Fields::Check(request, kContext,
                                 {{updates ? "update" : "delete", kCount, kRequired},
                                  {"filter", kObject, kRequired},
                                  {"updateMods", updates ? kAnything : kNothing, updates},
                                  {"upsert", updates ? kFlag : kNothing},
                                  {"multi", kFlag},
                                  {"arrayFilters", kArray},
                                  {"constants", kObject},
                                  {"sort", kObject},
                                  {"hint", kHint},
                                  {"collation", kCollation}}));
  ASSIGN_OR_RETURN(Statement statement, ChangeOf(fields, fields["filter"],
                                                 updates ? fields["updateMods"] : bson::Value()));
  statement.constants = fields["constants"];
  return statement;
}

// What the statements of a bulkWrite have come to.
class BulkTally {
 public:
  explicit BulkTally(bool lists_only_errors) : lists_only_errors_(lists_only_errors) {}

  void Add(std::size_t position, Statement::Kind kind, const Outcome& outcome) {
    const bson::Value upserted_id = outcome.upserted_id.get();
    counts_[std::to_underlying(kind)] += outcome.count;
    modified_ += outcome.modified;
    upserted_ += upserted_id.exists();
    errors_ += outcome.error.has_value();
    if (lists_only_errors_ && !outcome.error) return;
    bson::Builder result(results_.emplace_back());
    result.Double("ok", outcome.error ? 0 : 1).Integer("idx", static_cast<std::int64_t>(position));
    if (outcome.error) AddError(result, *outcome.error, outcome.details);
    result.Integer("n", Affected(outcome));
    if (kind == Statement::Kind::kUpdate) result.Integer("nModified", outcome.modified);
    if (upserted_id.exists()) result.BeginObject("upserted").Add("_id", upserted_id).End();
    result.Finish();
  }

  bool has_errors() const { return errors_ > 0; }

  Handled Send(Call& call) && {
    const auto& [inserted, matched, deleted] = counts_;
    call.reply().Integer("nErrors", errors_).Integer("nInserted", inserted);
    call.reply().Integer("nMatched", matched).Integer("nModified", modified_);
    call.reply().Integer("nUpserted", upserted_).Integer("nDeleted", deleted);
    return SendList(call, "admin.$cmd.bulkWrite", std::move(results_));
  }

 private:
  const bool lists_only_errors_;
  std::array<std::int64_t, 3> counts_{};  // By Statement::Kind.
  std::int64_t modified_ = 0;
  std::int64_t upserted_ = 0;
  std::int64_t errors_ = 0;
  std::vector<std::string> results_;
};

}  // namespace

Handled BulkWrite(Call& call) {
  using enum Takes;
  if (!call.may_block()) return Progress::kNeedsThread;
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"ops", kArray},
                                                     {"nsInfo", kArray},
                                                     {"cursor", kObject},
                                                     {"ordered", kFlag},
                                                     {"errorsOnly", kFlag},
                                                     {"bypassDocumentValidation", kFlag},
                                                     {"let", kObject}}));
  RETURN_IF_ERROR(FirstBatchSize(call));
  ASSIGN_OR_RETURN(const std::vector<Space> spaces, ReadSpaces(call));
  ASSIGN_OR_RETURN(const std::vector<bson::Value> requests, StatementsOf(call, "ops"));
  std::vector<std::pair<const Space*, std::vector<Statement>>> runs;
  for (const bson::Value request : requests) {
    ASSIGN_OR_RETURN(const Statement statement, ReadBulkOperation(request));
    const auto space = static_cast<std::size_t>(ClampedInteger(request.begin()->value));
    if (space >= spaces.size())
      return Refuse(Code::kBadValue, "an operation of bulkWrite names no entry of nsInfo");
    if (runs.empty() || runs.back().first != &spaces[space]) runs.push_back({&spaces[space], {}});
    runs.back().second.push_back(statement);
  }

  ASSIGN_OR_RETURN(Batch batch, EmptyBatch(call, fields));
  BulkTally tally(fields.Flag("errorsOnly"));
  std::size_t start = 0;
  for (auto& [space, statements] : runs) {
    batch.statements = std::move(statements);
    Result<Outcomes> done = WriteAndWait(call, space->database, space->collection, batch);
    if (!done)
      done = Outcomes(batch.is_ordered ? 1 : batch.statements.size(), {.error = done.error()});
    for (std::size_t i = 0; i < done->size(); ++i)
      tally.Add(start + i, batch.statements[i].kind, (*done)[i]);
    if (batch.is_ordered && tally.has_errors()) break;
    start += batch.statements.size();
  }
  return std::move(tally).Send(call);
}

}  // namespace parallax::api::mongo

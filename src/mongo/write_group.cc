#include "mongo/write_group.h"

#include <chrono>
#include <ranges>
#include <utility>

#include "base/limits.h"
#include "document/bson_builder.h"
#include "lang/mongo/errors.h"

namespace parallax::mongo {
namespace {

// A transaction that keeps meeting conflicts runs with all other writers kept out.
constexpr std::chrono::milliseconds kLongestGroup(20);

// Gives the document with its `_id` first, and a new one if it had none.
Result<bson::Value> WithIdFirst(bson::Value document, Timestamp now, std::string& buffer) {
  bson::Value id;
  for (const bson::Field& field : document) {
    if (field.name != "_id") continue;
    if (id.exists()) {
      return lang::mongo::Refuse(lang::mongo::Code::kBadValue,
                                 "can't have multiple _id fields in one document");
    }
    id = field.value;
  }
  if (document.begin()->name == "_id") return document;

  std::string fresh;
  if (!id.exists()) {
    fresh = bson::NewObjectId(now.time_since_epoch() / std::chrono::seconds(1));
    id = bson::Value::Of(bson::Type::kObjectId, fresh);
  }
  bson::Builder builder(buffer);
  builder.Add("_id", id);
  for (const bson::Field& field : document) {
    if (field.name != "_id") builder.Add(field);
  }
  return builder.Finish();
}

Status PrepareStep(WriteStep& step, const lang::mongo::Variables& variables) {
  const Statement& statement = *step.statement;
  if (statement.kind == Statement::Kind::kInsert) {
    ASSIGN_OR_RETURN(const bson::Value document,
                     WithIdFirst(statement.document, variables.now(), step.rewritten));
    step.own_key = Collection::KeyOf(document.begin()->value);
    return {};
  }
  const bson::Value id = PinnedId(statement);
  if (id.exists()) step.own_key = Collection::KeyOf(id);
  if (!id.exists() || !lang::mongo::SoleId(statement.query).exists()) {
    ASSIGN_OR_RETURN(step.filter, lang::mongo::Filter::Parse(statement.query, variables));
  }
  if (statement.sort.exists()) {
    ASSIGN_OR_RETURN(step.sort, lang::mongo::Sort::Parse(statement.sort));
  }
  if (statement.kind == Statement::Kind::kDelete) return {};
  lang::mongo::Variables scope = variables;
  for (const auto& [name, value] : statement.constants) scope.Define(name, value);
  ASSIGN_OR_RETURN(step.update,
                   lang::mongo::Update::Parse(statement.document, statement.array_filters, scope));
  if (statement.is_multi && step.update->is_replacement()) {
    return lang::mongo::Refuse(lang::mongo::Code::kFailedToParse,
                               "multi update is not supported for replacement-style update");
  }
  return {};
}

}  // namespace

bson::Value PinnedId(const Statement& statement) {
  if (!statement.hint.empty() || statement.hint.is_string()) return {};
  if (const bson::Value id = lang::mongo::SoleId(statement.query); id.exists()) return id;
  const bson::Value id = statement.query["_id"];
  return id.is_number() || id.is_string() || id.is(bson::Type::kObjectId) ? id : bson::Value();
}

WriteStep WriteStep::Of(const Statement& statement, const lang::mongo::Variables& variables) {
  WriteStep step{&statement};
  if (Status prepared = PrepareStep(step, variables); !prepared)
    step.error = std::move(prepared).error();
  return step;
}

Result<WriteGroup::Done> WriteGroup::Run(const Batch& batch, std::span<const WriteStep> steps,
                                         std::span<const store::DocumentKey> earlier,
                                         const Collection& collection,
                                         store::Transaction& transaction) {
  using Clock = std::chrono::steady_clock;
  const auto until = steps.size() > 1 ? Clock::now() + kLongestGroup : Clock::time_point();
  WriteGroup group(batch, earlier, collection, transaction);
  RETURN_IF_ERROR(group.LoadValidator());
  Done done;
  if (earlier.empty()) done.outcomes.reserve(steps.size());
  for (const WriteStep& step : steps) {
    Outcome outcome;
    const Result<bool> ran = group.RunStep(step, outcome);
    done.can_go_on = group.is_out_of_turn_;
    if (done.can_go_on || !ran.value_or(true)) break;
    if (!ran) outcome.error = ran.error();
    done.outcomes.push_back(std::move(outcome));
    if ((!ran && batch.is_ordered) || &step == &steps.back()) break;
    done.can_go_on = group.bytes_written_ > limits::kBsonBytes || Clock::now() > until;
    if (done.can_go_on) break;
  }
  return done;
}

Result<bool> WriteGroup::RunStep(const WriteStep& step, Outcome& outcome) {
  if (step.error) return std::unexpected(*step.error);
  const Statement& statement = *step.statement;
  if (statement.kind != Statement::Kind::kInsert) return ChangeOne(step, outcome);
  const bson::Value document =
      step.rewritten.empty() ? statement.document : DocumentOf(step.rewritten);
  RETURN_IF_ERROR(Insert(*step.own_key, document, outcome));
  outcome.count = 1;
  return true;
}

Result<bool> WriteGroup::ChangeOne(const WriteStep& step, Outcome& outcome) {
  if (step.own_key) {
    ASSIGN_OR_RETURN(const bool matched, ChangeIfMatch(step, *step.own_key, outcome));
    if (!matched) RETURN_IF_ERROR(Upsert(step, outcome));
    return true;
  }
  for (const WriteStep::Target& target : step.targets) {
    ASSIGN_OR_RETURN(const bson::Value document, ReadMatch(step, target.key));
    if (!document.exists()) continue;
    std::string sort_key;
    if (!step.sort.empty()) RETURN_IF_ERROR(step.sort.AppendKey(sort_key, document));
    if (sort_key != target.sort_key) return false;
    return ChangeIfMatch(step, target.key, outcome);
  }
  if (!step.targets.empty()) return false;
  for (const store::DocumentKey& key : std::exchange(earlier_, {}))
    RETURN_IF_ERROR(transaction_.Read(key));
  ASSIGN_OR_RETURN(const bool matched, ChangeAnyRead(step, outcome));
  if (!matched) RETURN_IF_ERROR(Upsert(step, outcome));
  return true;
}

Result<bool> WriteGroup::ChangeAnyRead(const WriteStep& step, Outcome& outcome) {
  for (const store::Transaction::Slot& slot : transaction_.slots()) {
    Result<bool> matched = ChangeIfMatch(step, slot.key, outcome);
    if (matched.value_or(true)) return matched;
  }
  return false;
}

Status WriteGroup::Upsert(const WriteStep& step, Outcome& outcome) {
  if (!step.statement->is_upsert) return {};
  lang::mongo::Filter filter = step.filter;
  if (filter.passes_all()) {
    ASSIGN_OR_RETURN(filter, lang::mongo::Filter::Parse(step.statement->query, batch_.variables));
  }
  ASSIGN_OR_RETURN(const bson::Value document, step.update->Upsert(filter, buffer_));
  const bson::Value id = document.begin()->value;
  if (Status inserted = Insert(Collection::KeyOf(id), document, outcome); !inserted) {
    if (inserted.error().code != ErrorCode::kAlreadyExists || !step.needs_search()) return inserted;
    // What it ran into may be a match that came after the search.
    std::string details = std::exchange(outcome.details, {});
    ASSIGN_OR_RETURN(const bool matched, ChangeAnyRead(step, outcome));
    if (matched) return {};
    outcome.details = std::move(details);
    return inserted;
  }
  outcome.upserted_id.Set(id);
  if (batch_.image == Batch::Image::kAfter) outcome.image.Set(document);
  return {};
}

Result<bson::Value> WriteGroup::ReadMatch(const WriteStep& step, const store::DocumentKey& key) {
  ASSIGN_OR_RETURN(const store::Document* stored, transaction_.Read(key));
  if (stored == nullptr) return bson::Value();
  ASSIGN_OR_RETURN(const bool matches, step.filter.Matches(DocumentOf(stored->body)));
  return matches ? DocumentOf(stored->body) : bson::Value();
}

Result<bool> WriteGroup::ChangeIfMatch(const WriteStep& step, const store::DocumentKey& key,
                                       Outcome& outcome) {
  ASSIGN_OR_RETURN(const bson::Value before, ReadMatch(step, key));
  if (!before.exists()) return false;
  if (batch_.image == Batch::Image::kBefore) outcome.image.Set(before);
  if (step.update) {
    ASSIGN_OR_RETURN(const bson::Value after, step.update->Apply(before, step.filter, buffer_));
    if (batch_.image == Batch::Image::kAfter) outcome.image.Set(after);
    if (after.bytes() != before.bytes()) {
      RETURN_IF_ERROR(Validate(before, after, outcome));
      RETURN_IF_ERROR(TakeTurn(key));
      RETURN_IF_ERROR(collection_.Replace(transaction_, key, after, !step.update->is_replacement(),
                                          &outcome.details));
      bytes_written_ += after.bytes().size();
      outcome.modified = 1;
    }
  } else {
    RETURN_IF_ERROR(TakeTurn(key));
    bytes_written_ += before.bytes().size();
    RETURN_IF_ERROR(collection_.Remove(transaction_, key));
  }
  outcome.count = 1;
  return true;
}

Status WriteGroup::Insert(const store::DocumentKey& key, bson::Value document, Outcome& outcome) {
  RETURN_IF_ERROR(Validate({}, document, outcome));
  RETURN_IF_ERROR(TakeTurn(key));
  bytes_written_ += document.bytes().size();
  return collection_.Insert(transaction_, key, document, &outcome.details);
}

Status WriteGroup::TakeTurn(const store::DocumentKey& key) {
  if (bytes_written_ == 0) return {};
  RETURN_IF_ERROR(transaction_.Read(key));
  for (const store::Transaction::Slot& slot : transaction_.slots() | std::views::reverse) {
    if (slot.written) break;
    if (slot.key.bytes == key.bytes) return {};
  }
  is_out_of_turn_ = true;
  return Fail(ErrorCode::kCancelled, "the write needs another transaction");
}

Status WriteGroup::LoadValidator() {
  const bson::Value options = collection_.options();
  const bson::Value validator = options["validator"];
  if (validator.empty() || batch_.skips_validation) return {};
  const std::string_view level = options["validationLevel"].string();
  if (level == "off" || options["validationAction"].string() == "warn") return {};
  spares_invalid_documents_ = level == "moderate";
  ASSIGN_OR_RETURN(validator_, lang::mongo::Filter::Parse(
                                   validator, lang::mongo::Variables(batch_.variables.now())));
  return {};
}

Status WriteGroup::Validate(bson::Value before, bson::Value after, Outcome& outcome) const {
  if (validator_.passes_all() || validator_.Matches(after).value_or(false)) return {};
  if (spares_invalid_documents_ && before.exists() && !validator_.Matches(before).value_or(false))
    return {};
  bson::Builder details(outcome.details);
  details.BeginObject("errInfo").Add("failingDocumentId", after["_id"]).End().Finish();
  return lang::mongo::Refuse(lang::mongo::Code::kDocumentValidationFailure,
                             "Document failed validation");
}

}  // namespace parallax::mongo

#include "lang/nosql/query.h"

#include <algorithm>

#include "document/parser.h"
#include "lang/nosql/binder.h"
#include "lang/nosql/conditions.h"
#include "lang/nosql/evaluator.h"
#include "lang/nosql/parser.h"
#include "lang/nosql/program.h"
#include "lang/nosql/ranking.h"

namespace parallax::lang::nosql {
namespace {

using Needs = Program::Needs;
using Op = Expression::Op;

constexpr std::size_t kMostRankedBytes = 64 * limits::kMebibyte;

Result<StringMap<Value>> ReadParameters(const document::Value& list) {
  StringMap<Value> parameters;
  for (const document::Value& parameter : list) {
    const std::string_view name = parameter["name"].string();
    if (!name.starts_with('@') ||
        !parameters.emplace(name, Value(parameter["value"]).Owned()).second) {
      return Fail(ErrorCode::kInvalidArgument,
                  "each parameter needs a name of its own that starts with @, which {} lacks",
                  Abbreviate(parameter.json()));
    }
  }
  return parameters;
}

Needs NeedsOf(const Expression& expression) {
  if (expression.is_document()) return Needs::kSystemProperties;
  if (expression.op == Op::kProperty && expression.operands[0].is_document()) {
    return MayBeSystemProperty(expression.name) ? Needs::kSystemProperties : Needs::kBody;
  }
  Needs needs = Needs::kNothing;
  ForEachChild(expression,
               [&](const Expression& child) { needs = std::max(needs, NeedsOf(child)); });
  return needs;
}

void Analyze(Program& program) {
  const Select& select = program.select;
  program.condition = ConditionOf(select);
  program.order = OrderOf(select);
  program.summary_plan = SummaryPlan::Of(select);
  program.copies_documents = select.projection.is_document() && !select.is_distinct;
  const bool names_document = select.scans && select.sources[0].slot == kDocumentSlot;
  ForEachClause(select, [&](const Expression& clause) {
    AnyWithin(clause, [&](const Expression& part) {
      if (part.op == Op::kUserCall && program.first_user_call == nullptr)
        program.first_user_call = &part;
      return false;
    });
    if (names_document && &clause == &select.sources[0].collection) return;
    if (program.copies_documents && &clause == &select.projection) return;
    program.needs = std::max(program.needs, NeedsOf(clause));
  });
}

Result<std::shared_ptr<const Program>> Build(std::string_view text, Form form,
                                             const StringMap<Value>& parameters,
                                             Settings settings) {
  if (!document::IsValidUtf8(text))
    return Fail(ErrorCode::kInvalidArgument, "the query is not UTF-8");
  auto program = std::make_shared<Program>(std::string(text), parameters, std::move(settings));
  ASSIGN_OR_RETURN(program->select, Parse(program->text, parameters, form));
  ASSIGN_OR_RETURN(program->slots, Bind(program->select, program->settings));
  if (program->select.is_ranked) RETURN_IF_ERROR(RankedQueries(program->select).Check());
  Analyze(*program);
  return program;
}

Status CheckUserFunctions(const Program& program, const RunOptions& options) {
  const Expression* call = program.first_user_call;
  if (call == nullptr || options.user_functions != nullptr) return {};
  return syntax::At(call->position, Fail(ErrorCode::kUnsupported,
                                         "the user-defined function udf.{} is not supported here",
                                         Abbreviate(call->name)));
}

// One page, since any write changes every score, and no token could then say where to go on.
Result<Page> RunRanked(const Program& program, DocumentSource& source, const RunOptions& options) {
  if (!options.continuation.empty())
    return Fail(ErrorCode::kInvalidArgument, "the continuation is not a token of this query");
  const auto deadline = std::chrono::steady_clock::now() + options.time_limit;
  Page whole;
  std::size_t bytes = 0;
  const auto run = [&](std::string_view text) -> Result<RankedQueries::Rows> {
    ASSIGN_OR_RETURN(const auto part,
                     Build(text, Form::kQuery, program.parameters, program.settings));
    RankedQueries::Rows rows;
    Page page;
    do {
      const auto time_left =
          std::chrono::ceil<std::chrono::seconds>(deadline - std::chrono::steady_clock::now());
      const std::string continuation = std::move(page.continuation);
      ASSIGN_OR_RETURN(page, RunPage(*part, source,
                                     {.continuation = continuation,
                                      .user_functions = options.user_functions,
                                      .stop = options.stop,
                                      .clock = options.clock,
                                      .time_limit = time_left}));
      whole.documents_read += page.documents_read;
      whole.bytes_read += page.bytes_read;
      for (std::string& row : page.rows) bytes += rows.emplace_back(std::move(row)).size();
      if (bytes > kMostRankedBytes) {
        return Fail(ErrorCode::kExhausted,
                    "ORDER BY RANK may weigh up {} MiB of rows: lower its TOP, or select less",
                    kMostRankedBytes / limits::kMebibyte);
      }
    } while (!page.continuation.empty());
    return rows;
  };
  // A position would be in a text that the user never wrote.
  ASSIGN_OR_RETURN(whole.rows,
                   RankedQueries(program.select).Run(run).transform_error([](Error error) {
                     std::string_view message = error.message;
                     syntax::TakePosition(message);
                     error.message.resize(message.size());
                     return error;
                   }));
  return whole;
}

}  // namespace

Result<Query> Query::Compile(std::string_view text, const document::Value& parameters,
                             Settings settings) {
  ASSIGN_OR_RETURN(const StringMap<Value> values, ReadParameters(parameters));
  ASSIGN_OR_RETURN(auto program, Build(text, Form::kQuery, values, std::move(settings)));
  return Query(std::move(program));
}

Result<Query> Query::CompileFilter(std::string_view text, Settings settings) {
  ASSIGN_OR_RETURN(auto program, Build(text, Form::kFilter, {}, std::move(settings)));
  return Query(std::move(program));
}

Result<Page> Query::Run(DocumentSource& source, const RunOptions& options) const {
  RETURN_IF_ERROR(CheckUserFunctions(*program_, options));
  return (is_ranked() ? RunRanked : RunPage)(*program_, source, options);
}

Result<std::vector<std::string>> Query::Apply(const document::Value& document,
                                              const RunOptions& options) const {
  RETURN_IF_ERROR(CheckUserFunctions(*program_, options));
  if (!program_->select.order_by.empty())
    return Fail(ErrorCode::kUnsupported, "ORDER BY is not supported over a single document");
  Context context(options.time_limit);
  context.now = options.clock->Now();
  context.is_planar = program_->settings.is_planar;
  const auto documents = [&](const Evaluator::RowSink& sink) { return sink(Value(document)); };
  std::vector<std::string> rows;
  Evaluator(context, program_->slots, documents, options.user_functions)
      .ForEachRow(program_->select, [&](const Value& row) {
        rows.push_back(ToJson(row, context));
        return context.Hold(rows.back().size() + sizeof(std::string));
      });
  RETURN_IF_ERROR(context.status());
  return rows;
}

Result<bool> Query::Matches(const document::Value& document, const RunOptions& options) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> rows, Apply(document, options));
  return !rows.empty();
}

bool Query::takes_summaries() const { return program_->summary_plan.has_value(); }

const Condition& Query::condition() const { return program_->condition; }

bool Query::is_ranked() const { return program_->select.is_ranked; }

bool Query::reads_documents() const {
  const Select* select = &program_->select;
  while (!select->scans && !select->sources.empty())
    select = select->sources[0].collection.subquery.get();
  return select->scans;
}

Result<std::string> Query::ClientPlan(bool is_one_range, bool counts_distinct) const {
  return WriteClientPlan(program_->select, is_one_range, counts_distinct);
}

Status DocumentList::Scan(const Condition& /*condition*/, std::string_view from_key,
                          const Visitor& visit) {
  auto next = std::ranges::partition_point(
      documents_, [&](const auto& entry) { return entry.first < from_key; });
  for (; next != documents_.end(); ++next) {
    const auto created = static_cast<std::uint64_t>(next - documents_.begin()) + 1;
    if (!visit({.key = next->first, .body = next->second, .created = created})) break;
  }
  return {};
}

}  // namespace parallax::lang::nosql

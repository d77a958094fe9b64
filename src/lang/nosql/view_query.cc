#include "lang/nosql/view_query.h"

#include <algorithm>
#include <utility>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/limits.h"
#include "document/parser.h"
#include "lang/nosql/binder.h"
#include "lang/nosql/evaluator.h"
#include "lang/nosql/group_tally.h"
#include "lang/nosql/parser.h"

namespace parallax::lang::nosql {
namespace {

using Op = Expression::Op;

std::unexpected<Error> RefuseInView(std::string_view what) {
  return Fail(ErrorCode::kUnsupported, "{} is not supported in a view or a copy", what);
}

Status CheckClauses(const Select& select) {
  if (select.sources.empty()) return RefuseInView("a query with no FROM");
  if (select.sources.size() > 1) return RefuseInView("JOIN");
  if (select.sources[0].iterates) return RefuseInView("FROM ... IN");
  if (select.sources[0].collection.subquery) return RefuseInView("a subquery in FROM");
  if (select.is_distinct) return RefuseInView("DISTINCT");
  if (!select.order_by.empty()) return RefuseInView("ORDER BY");
  if (select.limit) return RefuseInView(select.has_top ? "TOP" : "OFFSET ... LIMIT");
  return {};
}

Status CheckRepeatable(const Expression& expression) {
  if (expression.op == Op::kUserCall) {
    return syntax::At(
        expression.position,
        RefuseInView(Formatted("the user-defined function udf.{}", Abbreviate(expression.name))));
  }
  if (expression.op == Op::kCall && expression.function->is_volatile) {
    return syntax::At(
        expression.position,
        RefuseInView(Formatted("the non-deterministic function {}", expression.function->name)));
  }
  Status status;
  ForEachChild(expression, [&](const Expression& child) {
    if (status) status = CheckRepeatable(child);
  });
  return status;
}

Status CheckExpressions(const Select& select) {
  Status status;
  ForEachClause(select, [&](const Expression& clause) {
    if (status) status = CheckRepeatable(clause);
  });
  RETURN_IF_ERROR(status);
  for (const Expression& call : select.aggregates) {
    if (GroupTally::Supports(call.aggregate)) continue;
    return syntax::At(call.position,
                      RefuseInView(Formatted("the aggregate {}", PlanName(call.aggregate))));
  }
  if (select.is_grouped() && select.projection.op != Op::kObject) {
    return RefuseInView(
        "SELECT VALUE of a group, unless it is an object such as {total: COUNT(1)},");
  }
  return {};
}

// Short, and made of what any client can put in a path.
bool IsPlainName(std::string_view text) {
  constexpr std::size_t kMostBytes = 255;
  const auto is_awkward = [](char c) {
    return static_cast<unsigned char>(c) < ' ' || std::string_view("/\\?#%~").contains(c);
  };
  return !text.empty() && text.size() <= kMostBytes && !text.ends_with(' ') &&
         text.find_first_not_of('.') != std::string_view::npos &&
         std::ranges::none_of(text, is_awkward);
}

std::string NameOfGroup(std::span<const Value> keys) {
  if (keys.empty()) return std::string(ViewQuery::kOnlyGroup);
  if (keys.size() == 1 && IsPlainName(keys[0].string())) return std::string(keys[0].string());
  std::string identity;
  for (const Value& key : keys) AppendIdentity(identity, key);
  return "~" + EncodeHex(Sha256(identity).substr(0, 16));
}

}  // namespace

// It never moves, since the tree points into the text and the settings.
struct ViewQuery::Compiled {
  std::string text;
  Settings settings;
  Select select;
  std::size_t slots = 0;
  std::vector<Aggregate> aggregates;
  decltype(Context::patterns) patterns;
};

// The work on one document or group. It has a context of its own, so that it fails alone.
class ViewQuery::Evaluation {
 public:
  Evaluation(Compiled& compiled, const std::stop_token& stop, Evaluator::Documents documents,
             Context::Duration time_limit = std::chrono::seconds(limits::kNoSqlSeconds))
      : context(time_limit, stop),
        evaluator(context, compiled.slots, std::move(documents)),
        compiled_(compiled) {
    context.is_planar = compiled.settings.is_planar;
    context.patterns.swap(compiled.patterns);
  }
  Evaluation(Compiled& compiled, const std::stop_token& stop, const document::Value& document)
      : Evaluation(compiled, stop,
                   [&document](const Evaluator::RowSink& sink) { return sink(Value(document)); }) {}
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;
  ~Evaluation() { context.patterns.swap(compiled_.patterns); }

  Row Project() {
    const Value row = evaluator.Evaluate(compiled_.select.projection);
    return row.is_defined() ? Row(ToJson(row, context)) : std::nullopt;
  }

  template <typename T>
  Result<T> UnlessFailed(T result) const {
    RETURN_IF_ERROR(context.status());
    return result;
  }

  Context context;
  Evaluator evaluator;

 private:
  Compiled& compiled_;
};

ViewQuery::ViewQuery(std::unique_ptr<Compiled> compiled) : compiled_(std::move(compiled)) {}
ViewQuery::ViewQuery(ViewQuery&&) noexcept = default;
ViewQuery& ViewQuery::operator=(ViewQuery&&) noexcept = default;
ViewQuery::~ViewQuery() = default;

Result<ViewQuery> ViewQuery::Compile(std::string_view text, Settings settings) {
  auto compiled = std::make_unique<Compiled>(std::string(text), std::move(settings));
  Select& select = compiled->select;
  ASSIGN_OR_RETURN(select, Parse(compiled->text, {}));
  RETURN_IF_ERROR(CheckClauses(select));
  ASSIGN_OR_RETURN(compiled->slots, Bind(select, compiled->settings));
  RETURN_IF_ERROR(CheckExpressions(select));
  for (const Expression& call : select.aggregates) compiled->aggregates.push_back(call.aggregate);
  return ViewQuery(std::move(compiled));
}

bool ViewQuery::is_grouped() const { return compiled_->select.is_grouped(); }

bool ViewQuery::has_only_group() const {
  return is_grouped() && compiled_->select.group_by.empty();
}

std::span<const Aggregate> ViewQuery::aggregates() const { return compiled_->aggregates; }

const std::vector<std::string>* ViewQuery::properties() const {
  const Expression& projection = compiled_->select.projection;
  return projection.op == Op::kObject ? &projection.keys : nullptr;
}

bool ViewQuery::computes_id() const {
  const Expression& projection = compiled_->select.projection;
  const auto key = std::ranges::find(projection.keys, "id");
  if (key == projection.keys.end()) return false;
  const Expression& id = projection.operands[key - projection.keys.begin()];
  return id.op != Op::kProperty || id.name != "id" || !id.operands[0].is_document();
}

Result<ViewQuery::Row> ViewQuery::Project(const document::Value& document,
                                          const std::stop_token& stop) {
  Evaluation work(*compiled_, stop, document);
  Row row;
  work.evaluator.ForEachMatch(compiled_->select, [&] {
    row = work.Project();
    return true;
  });
  return work.UnlessFailed(std::move(row));
}

Result<std::optional<Contribution>> ViewQuery::Contribute(const document::Value& document,
                                                          const std::stop_token& stop) {
  const Select& select = compiled_->select;
  Evaluation work(*compiled_, stop, document);
  std::optional<Contribution> result;
  work.evaluator.ForEachMatch(select, [&] {
    Contribution& contribution = result.emplace();
    std::vector<Value> keys;
    std::size_t bytes = 0;
    for (const Expression& expression : select.group_by) {
      const Value& key = keys.emplace_back(work.evaluator.Evaluate(expression));
      const std::string& json = contribution.keys.emplace_back(ToJson(key, work.context));
      if (key.depth() > 0 && !ParseJson(json).is_defined())
        work.context.Fail(Fail(ErrorCode::kTooLarge, "a GROUP BY value nests too deeply"));
      bytes += json.size();
      if (!work.context.Allow(bytes)) return false;
    }
    contribution.group = NameOfGroup(keys);
    for (const Expression& call : select.aggregates) {
      const Value argument = work.evaluator.Evaluate(call.operands[0]);
      contribution.terms.push_back(GroupTally::TermOf(call.aggregate, argument, work.context));
      bytes += contribution.terms.back().size();
      if (!work.context.Allow(bytes)) return false;
    }
    return true;
  });
  return work.UnlessFailed(std::move(result));
}

Result<ViewQuery::Row> ViewQuery::RowOfGroup(std::span<const Value> values,
                                             const std::stop_token& stop) {
  Evaluation work(*compiled_, stop, Evaluator::Documents());
  for (std::size_t slot = compiled_->select.first_group_slot; const Value& value : values)
    work.evaluator.slot(slot++) = value;
  return work.UnlessFailed(work.Project());
}

Status ViewQuery::Recompute(const Scan& scan, std::size_t groups_per_scan,
                            const GroupVisitor& visit, const std::stop_token& stop) {
  const Select& select = compiled_->select;
  for (std::optional<std::string> from_key = ""; from_key;) {
    Status status;
    const auto documents = [&](const Evaluator::RowSink& sink) {
      status = scan([&](const document::Value& document) { return sink(Value(document)); });
      return status.has_value();
    };
    Evaluation work(*compiled_, stop, documents, Context::Duration::max());
    GroupWindow window{*from_key, groups_per_scan};
    bool has_visited = false;
    work.evaluator.ForEachGroup(select, window, [&](const std::string& /*key*/) {
      if (!status) return false;
      has_visited = true;
      const std::span values(&work.evaluator.slot(select.first_group_slot),
                             select.group_by.size() + select.aggregates.size());
      status = visit(NameOfGroup(values.first(select.group_by.size())), RowOfGroup(values, stop));
      return status.has_value();
    });
    RETURN_IF_ERROR(status);
    if (work.context.ok()) {
      from_key = std::move(window.next_key);
      continue;
    }
    // So many groups did not fit in memory, but fewer may.
    groups_per_scan /= 4;
    if (work.context.error().code != ErrorCode::kExhausted || has_visited || groups_per_scan == 0)
      return work.context.status();
  }
  return {};
}

}  // namespace parallax::lang::nosql

#include "jobs/trigger/rendering.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "feed/change_writer.h"
#include "lang/nosql/binder.h"
#include "lang/nosql/parser.h"
#include "lang/nosql/query.h"

namespace parallax::jobs::trigger {
namespace {

using lang::nosql::Expression;
using lang::nosql::Query;

constexpr auto kParts = std::to_array<std::string_view>({"current", "previous", "metadata"});
constexpr auto kMetadata =
    std::to_array<std::string_view>({"operationType", "lsn", "crts", "previousImageLSN",
                                     "timeToLiveExpired", "id", "partitionKey"});

bool IsPartOfEnvelope(const Expression& expression) {
  return expression.op == Expression::Op::kProperty && expression.operands[0].is_document();
}

Status CheckPath(const Expression& path) {
  if (IsPartOfEnvelope(path) && !std::ranges::contains(kParts, path.name)) {
    return Fail(ErrorCode::kInvalidArgument,
                "in this mode a change has only current, previous and metadata: write c.current.{}",
                Abbreviate(path.name));
  }
  if (path.op == Expression::Op::kProperty && IsPartOfEnvelope(path.operands[0]) &&
      path.operands[0].name == "metadata" && !std::ranges::contains(kMetadata, path.name)) {
    return Fail(ErrorCode::kInvalidArgument, "a change's metadata has no '{}', only {:n:s}",
                Abbreviate(path.name), kMetadata);
  }
  return {};
}

// A condition written for a document would quietly match no envelope at all.
Status CheckFitsEnvelope(std::string_view filter) {
  ASSIGN_OR_RETURN(auto select, lang::nosql::Parse(filter, {}, lang::nosql::Form::kFilter));
  const lang::nosql::Settings settings;
  RETURN_IF_ERROR(Bind(select, settings));
  Status status;
  ForEachClause(select, [&](const Expression& clause) {
    if (status)
      AnyWithin(clause, [&](const Expression& part) { return !(status = CheckPath(part)); });
  });
  return status;
}

Result<Query> CompileFilter(const store::Container& container, bool is_latest_only,
                            std::string_view filter) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* properties,
                   parser.Parse(container.settings.client_properties));
  const bool has_from = EqualsIgnoreAsciiCase(TrimWhitespace(filter).substr(0, 5), "from ");
  const std::string text = std::string(has_from ? "" : "FROM c WHERE ").append(filter);
  Result<Query> query = Query::CompileFilter(
      text, is_latest_only ? lang::nosql::Settings::Of(*properties) : lang::nosql::Settings());
  // What fails with no data, such as a call of a user's function, would fail for every change.
  ASSIGN_OR_RETURN(const document::Value* nothing, parser.Parse("{}"));
  const Result<bool> tried =
      query.and_then([&](const Query& each) { return each.Matches(*nothing); });
  if (!tried) return WithContext(Formatted("in the filter '{}'", Abbreviate(text)), tried.error());
  if (!is_latest_only) RETURN_IF_ERROR(CheckFitsEnvelope(text));
  return query;
}

class Rendering final : public Transform {
 public:
  Rendering(const store::Container& container, bool is_latest_only, std::optional<Query> filter,
            std::optional<DeadLetters> dead_letters)
      : writer_(container),
        is_latest_only_(is_latest_only),
        filter_(std::move(filter)),
        dead_letters_(std::move(dead_letters)) {}

  Status Apply(Batch& batch, const std::stop_token& stop) override {
    std::vector<Event> passed;
    passed.reserve(batch.events.size());
    for (std::size_t i = 0; i < batch.events.size(); ++i) {
      Event& event = batch.events[i];
      std::string json;
      if (is_latest_only_) {
        writer_.AppendDocument(json, event.change);
      } else {
        RETURN_IF_ERROR(writer_.AppendEnvelope(json, event.change, event.previous));
      }
      const Result<bool> passes = Passes(json, stop);
      if (passes && !*passes) continue;
      event.change.body = batch.Keep(std::move(json));
      if (passes) {
        passed.push_back({event.change});
        continue;
      }
      // It gets a batch to itself, so that what comes before it is sent, and it is set aside once.
      if (i == 0) RETURN_IF_ERROR(SetAside(event, passes.error(), stop));
      batch.Truncate(std::max(i, 1UZ));
    }
    batch.events = std::move(passed);
    return {};
  }

 private:
  Status SetAside(const Event& event, const Error& error, const std::stop_token& stop) {
    const std::string reason = Formatted("the filter fails on the change with sequence {}: {}",
                                         event.change.stamp.sequence, error.message);
    if (dead_letters_ && !stop.stop_requested()) return dead_letters_->Add(event, reason);
    return Fail(ErrorCode::kInvalidArgument, "{}; mend the filter, or give a deadLetter", reason);
  }

  Result<bool> Passes(std::string_view json, const std::stop_token& stop) {
    if (!filter_) return true;
    // The envelope of a document at the limit of nesting is past it. Such a change is sent, since
    // one too many does less harm than one lost, or than a trigger that is stuck.
    const Result<const document::Value*> change = parser_.Parse(json);
    if (!change) return true;
    return filter_->Matches(**change, {.stop = stop});
  }

  feed::ChangeWriter writer_;
  const bool is_latest_only_;
  const std::optional<Query> filter_;
  std::optional<DeadLetters> dead_letters_;
  document::Parser parser_;
};

}  // namespace

Result<std::unique_ptr<Transform>> MakeRendering(const store::Container& container,
                                                 bool is_latest_only, std::string_view filter,
                                                 std::optional<DeadLetters> dead_letters) {
  std::optional<Query> query;
  if (!filter.empty()) {
    ASSIGN_OR_RETURN(query, CompileFilter(container, is_latest_only, filter));
  }
  return std::make_unique<Rendering>(container, is_latest_only, std::move(query),
                                     std::move(dead_letters));
}

}  // namespace parallax::jobs::trigger

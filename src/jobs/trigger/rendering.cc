#include "jobs/trigger/rendering.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.h"
#include "document/parser.h"
#include "feed/change_writer.h"
#include "lang/nosql/query.h"

namespace parallax::jobs::trigger {
namespace {

using lang::nosql::Condition;
using lang::nosql::Query;

// A condition written for a document would quietly match no envelope at all.
Status CheckFitsEnvelope(const Condition& condition) {
  constexpr auto kParts = std::to_array<std::string_view>({"current", "previous", "metadata"});
  if (!condition.path.empty() && !std::ranges::contains(kParts, condition.path.front().property)) {
    return Fail(ErrorCode::kInvalidArgument,
                "in this mode a change has only current, previous and metadata: write c.current.{}",
                Abbreviate(condition.path.front().property));
  }
  for (const Condition& child : condition.children) RETURN_IF_ERROR(CheckFitsEnvelope(child));
  return {};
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
  if (!query)
    return WithContext(std::format("in the filter '{}'", Abbreviate(text)), query.error());
  if (!is_latest_only) RETURN_IF_ERROR(CheckFitsEnvelope(query->condition()));
  return query;
}

class Rendering final : public Transform {
 public:
  Rendering(const store::Container& container, bool is_latest_only, std::optional<Query> filter)
      : writer_(container), is_latest_only_(is_latest_only), filter_(std::move(filter)) {}

  Status Apply(Batch& batch, const std::stop_token& stop) override {
    std::vector<Event> passed;
    passed.reserve(batch.events.size());
    for (Event& event : batch.events) {
      std::string json;
      if (is_latest_only_) {
        writer_.AppendDocument(json, event.change);
      } else {
        RETURN_IF_ERROR(writer_.AppendEnvelope(json, event.change, event.previous));
      }
      ASSIGN_OR_RETURN(const bool passes, Passes(json, stop));
      if (!passes) continue;
      event.change.body = batch.Keep(std::move(json));
      passed.push_back({event.change});
    }
    batch.events = std::move(passed);
    return {};
  }

 private:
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
  document::Parser parser_;
};

}  // namespace

Result<std::unique_ptr<Transform>> MakeRendering(const store::Container& container,
                                                 bool is_latest_only, std::string_view filter) {
  std::optional<Query> query;
  if (!filter.empty()) {
    ASSIGN_OR_RETURN(query, CompileFilter(container, is_latest_only, filter));
  }
  return std::make_unique<Rendering>(container, is_latest_only, std::move(query));
}

}  // namespace parallax::jobs::trigger

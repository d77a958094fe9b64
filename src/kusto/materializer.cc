#include "kusto/materializer.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <iterator>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/crypto.h"
#include "base/format.h"
#include "base/log.h"
#include "kusto/command.h"
#include "kusto/limits.h"
#include "kusto/query.h"
#include "kusto/rows.h"
#include "kusto/summary.h"
#include "kusto/view_state.h"
#include "store/item.h"

namespace parallax::kusto {
namespace {

using Row = std::vector<plan::OwnedValue>;

constexpr auto kStepPace = std::chrono::seconds(1);
constexpr auto kWaitAfterFailure = std::chrono::seconds(30);
// Each fold is a transaction, and other writers wait while it commits.
constexpr std::size_t kGroupsPerFold = 8192;
constexpr store::Sequence kLongestSpan = 1U << 20;

// Brings the state of one view forward.
class Folder {
 public:
  Folder(Service& service, const Directory& directory, const Entity& view, const Summary& summary,
         const std::stop_token& stop)
      : store_(service.tables.store()),
        request_{.database = directory.database->name},
        call_{service, request_, 0, stop},
        directory_(directory),
        view_(view),
        source_(*directory.Find(view.source)),
        summary_(summary) {}

  // False if the view is better off, or only right, with no state.
  Result<bool> Open() {
    ASSIGN_OR_RETURN(auto found, ViewState::Read(store_, directory_, view_));
    if (!found) return Start();
    state_ = *std::move(found);
    return state_.IsUsable(directory_, view_, store_.clock().Now());
  }

  store::Sequence checkpoint() const { return state_.checkpoint; }

  // Goes at most `span` sequences towards `end`, and adjusts it for next time. False if it was too
  // long.
  Result<bool> Fold(store::Sequence end, store::Sequence& span) {
    RETURN_IF_ERROR(call_.service.admit_write(state_.table.container));
    ASSIGN_OR_RETURN(const auto first, FirstRowAfter(store_, source_, state_.checkpoint));
    const store::Sequence through = first ? std::min(end, first->sequence + span - 1) : end;
    Result<std::vector<Row>> rows = Run(Partial(through), span > 1);
    if (!rows && rows.error().code == ErrorCode::kTooLarge && span > 1) {
      span = std::max<store::Sequence>(span / 4, 1);
      return false;
    }
    RETURN_IF_ERROR(rows);
    if (rows->size() < kGroupsPerFold / 2 && through < end) span = std::min(2 * span, kLongestSpan);
    RETURN_IF_ERROR(MergeWithStored(*rows));
    state_.checkpoint = through;
    return Commit(*rows).transform([] { return true; });
  }

 private:
  Result<bool> Start() {
    const Timestamp now = store_.clock().Now();
    ASSIGN_OR_RETURN(const auto first, FirstRowAfter(store_, source_, 0));
    state_.first_second =
        std::max(view_.oldest_second, store::EpochSeconds(first ? first->time : now));
    // Otherwise a view whose rows are expiring would be built again and again.
    const std::chrono::seconds retention(directory_.RetentionSeconds(view_).value_or(0));
    if (!state_.IsUsable(directory_, view_, now + retention / 2)) return false;

    ASSIGN_OR_RETURN(const kql::Program partial, Partial(0));
    const std::vector<kql::Column> columns = ColumnsOf(partial.results.front().query);
    state_.table = StateTable(FindStateContainer(directory_, view_), columns);
    if (columns.size() > limits::kKustoColumns || !summary_.Merge(columns)) return false;
    RETURN_IF_ERROR(Merged({}));
    if (state_.table.container == 0) {
      ASSIGN_OR_RETURN(const auto container,
                       store_.CreateContainer(directory_.database->id, "view",
                                              StateSettings(directory_, view_)));
      state_.table.container = container->id;
    }
    return Commit({}).transform([] { return true; });
  }

  // The table is pinned, since by now its name may stand for other columns.
  Result<kql::Program> Partial(store::Sequence through) const {
    const kql::StoredTable rows{source_.container, source_.columns, view_.oldest_second,
                                state_.checkpoint, through};
    return Compile(call_, request_.database, "$command_results" + summary_.partial(), {rows});
  }

  Result<kql::Program> Merged(std::vector<Row> states) const {
    const auto rows = std::make_shared<const kql::Rows>(state_.table.Schema(), std::move(states));
    return Compile(call_, request_.database, "$command_results" + *summary_.Merge(rows->columns),
                   {rows});
  }

  Result<std::vector<Row>> Run(const Result<kql::Program>& program, bool is_bounded) const {
    RETURN_IF_ERROR(program);
    std::vector<Row> rows;
    std::size_t bytes = 0;
    const auto add = [&](std::span<const plan::Value> values) -> Status {
      if (is_bounded && (rows.size() == kGroupsPerFold || bytes > limits::kKustoAppendBytes / 8))
        return Fail(ErrorCode::kTooLarge, "too many groups for one transaction");
      Row& row = rows.emplace_back();
      for (const plan::Value& value : values) {
        row.push_back(plan::Own(value));
        if (const auto* text = std::get_if<std::string_view>(&value)) bytes += text->size();
      }
      return {};
    };
    RETURN_IF_ERROR(call_.service.engine.Run(program->results.front().query, add, call_.stop));
    return rows;
  }

  Result<store::DocumentKey> KeyOf(const Row& row) const {
    std::vector<plan::Value> keys = ViewRow(std::span(row).first(summary_.state_keys()));
    // Negative zero is in the group of zero.
    std::ranges::replace(keys, plan::Value(0.0), plan::Value(0.0));
    ASSIGN_OR_RETURN(const std::string text, EncodeRow(state_.table, keys));
    return store::DocumentKey{.bytes = '\0' + Sha256(text)};
  }

  Status MergeWithStored(std::vector<Row>& rows) {
    std::vector<Row> known;
    for (Row& row : std::exchange(rows, {})) {
      ASSIGN_OR_RETURN(const store::DocumentKey key, KeyOf(row));
      ASSIGN_OR_RETURN(const auto stored, store_.Read(state_.table.container, key));
      if (stored) {
        ASSIGN_OR_RETURN(known.emplace_back(), DecodeRow(state_.table, stored->body));
      }
      (stored ? known : rows).push_back(std::move(row));
    }
    if (known.empty()) return {};
    ASSIGN_OR_RETURN(std::vector<Row> merged, Run(Merged(std::move(known)), false));
    std::ranges::move(merged, std::back_inserter(rows));
    return {};
  }

  Status Commit(const std::vector<Row>& rows) {
    std::vector<std::pair<store::DocumentKey, std::string>> documents(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      ASSIGN_OR_RETURN(documents[i].first, KeyOf(rows[i]));
      ASSIGN_OR_RETURN(documents[i].second, EncodeRow(state_.table, ViewRow(rows[i])));
    }
    const std::scoped_lock lock(call_.service.view_states);
    return store_.TransactAndWait(state_.table.container, [&](store::Transaction& transaction) {
      for (const auto& [key, body] : documents) {
        if (Status put = transaction.Put(key, body); !put) return put;
      }
      return transaction.WriteMemo(ViewState::kMemo, state_.Memo());
    });
  }

  store::Store& store_;
  const Request request_;
  const Call call_;
  const Directory& directory_;
  const Entity& view_;
  const Entity& source_;
  const Summary& summary_;
  ViewState state_;
};

}  // namespace

Materializer::Materializer(Service& service)
    : service_(service),
      follower_(service.tables.store(), "kql-views", kStepPace,
                std::bind_front(&Materializer::Step, this)) {}

bool Materializer::Step(const std::stop_token& stop) {
  store::Store& store = service_.tables.store();
  const auto catalog = store.catalog();
  std::map<std::string, Pace> wanted;
  bool has_work_left = false;
  for (const auto& [name, database] : catalog->databases) {
    const auto directory = service_.tables.Read(name);
    if (!directory) return true;
    for (const Entity* view : (*directory)->List(Entity::Kind::kView)) {
      const std::optional<Summary> summary = Summary::Of(**directory, *view);
      if (!summary) continue;
      const std::string mark = StateSettings(**directory, *view).client_properties;
      Pace& pace = paces_.try_emplace(mark, Pace{.span = kGroupsPerFold}).first->second;
      const Result<bool> is_wanted = Advance(**directory, *view, *summary, pace, stop);
      if (!is_wanted && !stop.stop_requested()) {
        if (std::exchange(pace.error, is_wanted.error().message) != is_wanted.error().message) {
          log::Warning(Formatted("the materialized view '{}' of '{}' is falling behind: {}",
                                 view->name, name, pace.error));
        }
        pace.retry = store.clock().Now() + kWaitAfterFailure;
      }
      has_work_left = has_work_left || !pace.error.empty();
      if (is_wanted.value_or(true)) wanted.emplace(mark, std::move(pace));
    }
  }
  paces_ = std::move(wanted);
  for (const auto& [id, container] : catalog->containers) {
    const store::ContainerSettings& settings = container->settings;
    if (IsViewState(settings) && !paces_.contains(settings.client_properties))
      has_work_left = !store.DeleteContainer(id) || has_work_left;
  }
  return has_work_left;
}

// A view that is far behind takes one step's time, and then lets the others have theirs. Its own
// commits bring the next step.
Result<bool> Materializer::Advance(const Directory& directory, const Entity& view,
                                   const Summary& summary, Pace& pace,
                                   const std::stop_token& stop) {
  if (service_.tables.store().clock().Now() < pace.retry) return true;
  Folder folder(service_, directory, view, summary, stop);
  ASSIGN_OR_RETURN(const bool is_wanted, folder.Open());
  const auto deadline = std::chrono::steady_clock::now() + kStepPace;
  ASSIGN_OR_RETURN(const store::Sequence goal,
                   service_.tables.LastWrite(*directory.Find(view.source)));
  while (is_wanted && folder.checkpoint() < goal && !stop.stop_requested()) {
    ASSIGN_OR_RETURN(const bool has_moved, folder.Fold(goal, pace.span));
    if (has_moved && std::chrono::steady_clock::now() > deadline) break;
  }
  pace.error.clear();
  return is_wanted;
}

}  // namespace parallax::kusto

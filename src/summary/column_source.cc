#include "summary/column_source.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "summary/summary_query.h"

namespace parallax::summary {
namespace {

using lang::nosql::SummaryRequest;

// As many documents are read in the time that the engine takes to start a query.
constexpr std::size_t kFewestDocuments = 1000;
// And one is fetched through an index in the time that it takes to scan so many rows.
constexpr std::size_t kRowsPerDocument = 1000;

class ColumnSource final : public lang::nosql::SummarySource {
 public:
  ColumnSource(const Columns& columns, const store::Container& container, std::size_t documents,
               std::stop_token stop)
      : columns_(columns), container_(container), documents_(documents), stop_(std::move(stop)) {}

  std::size_t break_even() const override {
    return std::max(kFewestDocuments, documents_ / kRowsPerDocument);
  }

  Result<bool> Summarize(const SummaryRequest& request, const Visitor& visit) override {
    const std::optional<SummaryQuery> query = TakeSnapshot().and_then(
        [&](lake::Snapshot snapshot) { return SummaryQuery::For(request, std::move(snapshot)); });
    if (!query) return false;
    bool has_visited = false;
    bool wants_more = true;
    lang::nosql::Summary summary;
    const auto take = [&](std::span<const plan::Value> row) -> Status {
      query->Read(row, summary);
      if (summary.documents == 0) return {};
      has_visited = true;
      wants_more = visit(summary);
      return wants_more ? Status() : Fail(ErrorCode::kCancelled, "no more is wanted");
    };
    const Status outcome = columns_.engine.Run(query->plan(), take, stop_);
    if (outcome || !wants_more) return true;
    if (has_visited) return std::unexpected(outcome.error());
    return false;
  }

 private:
  std::optional<lake::Snapshot> TakeSnapshot() const {
    const Result<lake::TableStatus> status = columns_.lake.Describe(container_.id);
    if (!status || status->build_progress) return std::nullopt;  // A snapshot would wait.
    auto snapshots = columns_.lake.TakeSnapshots({&container_.id, 1});
    // The settings may have changed since the request began.
    const auto now = columns_.store.catalog()->ContainerWithId(container_.id);
    if (!snapshots || now == nullptr || now->version != container_.version) return std::nullopt;
    return std::move(snapshots->front());
  }

  const Columns& columns_;
  const store::Container& container_;
  const std::size_t documents_;
  const std::stop_token stop_;
};

}  // namespace

std::unique_ptr<lang::nosql::SummarySource> Columns::SourceFor(const store::Container& container,
                                                               std::stop_token stop) const {
  // A snapshot of a view would wait for it, even if the request asked not to.
  if (!container.rows_are_documents || container.settings.view) return nullptr;
  std::size_t documents = 0;
  for (const store::Usage& range : store.EndOfLog(container.id).value_or(store::LogEnd()).usage)
    documents += range.documents;
  if (documents <= kFewestDocuments) return nullptr;
  return std::make_unique<ColumnSource>(*this, container, documents, std::move(stop));
}

}  // namespace parallax::summary

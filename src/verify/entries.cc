#include "verify/entries.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "feed/sleep.h"
#include "index/run_builder.h"
#include "index/run_cursor.h"
#include "index/view.h"

namespace parallax::verify {
namespace {

constexpr std::size_t kBatchBytes = limits::kMebibyte;
constexpr auto kLongestStall = std::chrono::seconds(30);

// Also checks that the entries are in order, since a search would not find one that is not.
Status HashEntries(const index::Run& run, const Versions& dead, const Emit& emit,
                   const std::stop_token& stop) {
  index::RunCursor cursor(run);
  std::string last_term;
  Sequence last_created = 0;
  for (cursor.SeekAfter([](const index::Entry&) { return false; }); cursor.entry() != nullptr;
       cursor.Next()) {
    RETURN_IF_ERROR(CheckNotStopped(stop));
    const index::Entry& entry = *cursor.entry();
    if (entry < index::Entry{last_term, last_created})
      return Fail(ErrorCode::kCorruption, "its entries are out of order");
    last_term = entry.term;
    last_created = entry.created;
    if (!dead.contains(entry.version))
      emit(entry.version, StringHash()(entry.term) * (2 * entry.created + 1) + entry.rank);
  }
  return cursor.status();
}

Status HashExpectedEntries(const index::View& view, const Emit& emit, const std::stop_token& stop) {
  std::vector<std::pair<std::string, store::Document>> batch;
  std::size_t bytes = 0;
  const auto hash_batch = [&]() -> Status {
    std::ranges::sort(batch, {}, [](const auto& each) { return each.second.stamp.sequence; });
    index::RunBuilder builder(view.policy, 0);
    for (const auto& [key, document] : batch)
      RETURN_IF_ERROR(builder.Add({.stamp = document.stamp, .key = key, .body = document.body}));
    batch.clear();
    bytes = 0;
    ASSIGN_OR_RETURN(const auto run, std::move(builder).Finish(view.snapshot->sequence()));
    return HashEntries(*run, {}, emit, stop);
  };
  Status status;
  RETURN_IF_ERROR(
      view.snapshot->Scan(std::array{store::KeySpan()}, [&](auto key, auto& stamp, auto body) {
        batch.emplace_back(key, store::Document{stamp, std::string(body)});
        bytes += key.size() + body.size();
        if (bytes >= kBatchBytes) status = hash_batch();
        return status.has_value();
      }));
  return status && !batch.empty() ? hash_batch() : status;
}

Result<std::shared_ptr<const index::View>> AwaitIndex(index::Indexes& indexes,
                                                      store::ContainerId container,
                                                      const std::stop_token& stop) {
  using std::chrono::steady_clock;
  std::string progress;
  for (auto deadline = steady_clock::now();;) {
    auto view = indexes.Inspect(container);
    if (view) return view;
    if (std::exchange(progress, view.error().message) != view.error().message)
      deadline = steady_clock::now() + kLongestStall;
    if (steady_clock::now() > deadline) return view;
    feed::SleepUntil(steady_clock::now() + std::chrono::milliseconds(20), stop);
    RETURN_IF_ERROR(CheckNotStopped(stop));
  }
}

}  // namespace

Result<std::optional<Findings>> CheckEntries(const store::Store& store, index::Indexes& indexes,
                                             const store::Container& container,
                                             const std::stop_token& stop) {
  const auto pin = store.PinLog(container.id, 0);
  ASSIGN_OR_RETURN(const auto view, AwaitIndex(indexes, container.id, stop));
  if (view == nullptr) return std::nullopt;
  const auto hash_index = [&](const Emit& emit) -> Status {
    for (const index::RunPointer& run : view->contents->runs) {
      const Status hashed = HashEntries(*run, *view->contents->dead, emit, stop);
      if (hashed) continue;
      if (!stop.stop_requested()) view->report_damage(hashed.error());
      return hashed;
    }
    return {};
  };
  ASSIGN_OR_RETURN(Findings findings,
                   Compare([&](const Emit& emit) { return HashExpectedEntries(*view, emit, stop); },
                           hash_index));
  if (!findings.extra.isEmpty()) {
    // A document that has expired is hidden at once, but keeps its entries until it is swept.
    ASSIGN_OR_RETURN(const Fates fates,
                     Fates::Read(store, container.id, view->snapshot->sequence(), stop));
    findings.held -= (findings.extra & fates.standing).cardinality();
    findings.extra -= fates.standing;
  }
  if (!findings.is_equal())
    view->report_damage({ErrorCode::kCorruption, "it differs from the documents"});
  return findings;
}

}  // namespace parallax::verify

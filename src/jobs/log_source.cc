#include "jobs/log_source.h"

#include <algorithm>

#include "document/extended_json.h"
#include "feed/cursor.h"
#include "feed/seek.h"
#include "feed/versions.h"

namespace parallax::jobs {
namespace {

using store::Change;

// A long run of replaced versions ends a batch too, so that the job can be stopped.
constexpr std::size_t kMostSkipped = 100'000;

class LogSource final : public Source {
 public:
  LogSource(const store::Store& store, store::ContainerId container,
            const LogSourceOptions& options)
      : store_(store), container_(container), options_(options) {}

  store::ContainerId container() const override { return container_; }
  bool needs_history() const override { return !options_.is_latest_only; }

  Result<Checkpoint> Locate(const Start& start) override {
    if (start.kind == Start::Kind::kBeginning) return Checkpoint();
    if (start.kind == Start::Kind::kNow) return Checkpoint{store_.committed()};
    if (start.time > store_.clock().Now())
      return Fail(ErrorCode::kInvalidArgument, "a job cannot start from a time still to come");
    ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(container_));
    ASSIGN_OR_RETURN(const bool is_whole, feed::IsWholeSince(store_, container_, start.time));
    if (!is_whole && needs_history()) {
      return Fail(ErrorCode::kExpired,
                  "the log may no longer have every change since that time: start later, or from "
                  "the beginning");
    }
    ASSIGN_OR_RETURN(const auto first, feed::FirstChangeSince(store_, container_, start.time));
    return Checkpoint{first ? *first - 1 : end.sequence};
  }

  Result<Batch> Read(const Checkpoint& after, const std::stop_token& /*stop*/) override {
    ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(container_));
    Batch batch;
    batch.checkpoint = {std::max(after.sequence, end.sequence)};
    if (end.sequence <= after.sequence) return batch;
    ASSIGN_OR_RETURN(auto cursor,
                     feed::Cursor::Open(store_, container_, after.sequence, end.sequence));
    ASSIGN_OR_RETURN(const auto latest,
                     options_.is_latest_only ? store_.TakeSnapshot(container_) : nullptr);
    for (std::size_t bytes = 0, skipped = 0;;) {
      ASSIGN_OR_RETURN(const Change* change, cursor.Next());
      if (change == nullptr) return batch;
      const bool is_full = batch.events.size() >= options_.batch_changes ||
                           bytes >= options_.batch_bytes || skipped >= kMostSkipped;
      if (is_full && (change->starts_transaction || options_.may_split_transactions)) {
        batch.checkpoint = {change->stamp.sequence - 1};
        batch.is_last = false;
        return batch;
      }
      ASSIGN_OR_RETURN(const bool is_wanted, latest ? latest->Shows(*change) : true);
      ASSIGN_OR_RETURN(const std::size_t added, is_wanted ? Add(batch, *change) : 0);
      bytes += added;
      skipped += is_wanted ? 0 : 1;
    }
  }

 private:
  // Gives the memory that the event takes.
  Result<std::size_t> Add(Batch& batch, const Change& change) const {
    Event& event = batch.events.emplace_back(change);
    event.change.key = batch.Keep(std::string(change.key));
    std::string json;
    event.change.body = batch.Keep(std::string(document::AsJson(change.body, json)));
    if (options_.previous == Previous::kAlways ||
        (options_.previous == Previous::kForRemovals && change.is_removal())) {
      ASSIGN_OR_RETURN(event.previous, feed::ReadPrevious(store_, container_, change));
      if (event.previous) event.previous->body = document::AsJson(event.previous->body, json);
    }
    return sizeof event + change.key.size() + event.change.body.size() +
           (event.previous ? event.previous->body.size() : 0);
  }

  const store::Store& store_;
  const store::ContainerId container_;
  const LogSourceOptions options_;
};

}  // namespace

std::unique_ptr<Source> MakeLogSource(const store::Store& store, store::ContainerId container,
                                      const LogSourceOptions& options) {
  return std::make_unique<LogSource>(store, container, options);
}

}  // namespace parallax::jobs

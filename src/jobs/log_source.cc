#include "jobs/log_source.h"

#include <algorithm>

#include "feed/cursor.h"

namespace parallax::jobs {
namespace {

class LogSource final : public Source {
 public:
  LogSource(const store::Store& store, store::ContainerId container,
            const LogSourceOptions& options)
      : store_(store), container_(container), options_(options) {}

  store::ContainerId container() const override { return container_; }
  bool needs_history() const override { return !options_.is_latest_only; }

  Result<Checkpoint> Locate(const Start& start) override {
    if (start.kind == Start::Kind::kTime)
      return Fail(ErrorCode::kUnsupported, "a job cannot start from a time");
    return Checkpoint{start.kind == Start::Kind::kNow ? store_.committed() : 0};
  }

  Result<Batch> Read(const Checkpoint& after, const std::stop_token& /*stop*/) override {
    if (options_.is_latest_only || options_.wants_previous)
      return Fail(ErrorCode::kUnsupported, "a job can read only the plain log");
    ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(container_));
    Batch batch;
    batch.checkpoint = {std::max(after.sequence, end.sequence)};
    if (end.sequence <= after.sequence) return batch;
    ASSIGN_OR_RETURN(auto cursor,
                     feed::Cursor::Open(store_, container_, after.sequence, end.sequence));
    std::size_t bytes = 0;
    while (true) {
      ASSIGN_OR_RETURN(const store::Change* change, cursor.Next());
      if (change == nullptr) return batch;
      const bool is_full =
          batch.events.size() >= options_.batch_changes || bytes >= options_.batch_bytes;
      if (is_full && (change->starts_transaction || options_.may_split_transactions)) {
        batch.checkpoint = {change->stamp.sequence - 1};
        batch.is_last = false;
        return batch;
      }
      Event& event = batch.events.emplace_back(*change);
      event.change.key = batch.Keep(std::string(change->key));
      event.change.body = batch.Keep(std::string(change->body));
      bytes += change->key.size() + change->body.size();
    }
  }

 private:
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

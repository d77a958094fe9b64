#include "flow/connectors/versions.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <roaring/roaring64map.hh>

#include "feed/cursor.h"

namespace parallax::flow {
namespace {

class LogWalk {
 public:
  LogWalk(const store::Store& store, store::ContainerId container, const Endpoint& source,
          const Window& window, const std::stop_token& stop, const VersionVisitor& visit)
      : store_(store),
        container_(container),
        source_(source),
        window_(window),
        stop_(stop),
        visit_(visit) {}

  Status Run() const {
    const bool needs_history = window_.kind == Window::Kind::kEnded ||
                               (window_.kind == Window::Kind::kChanges && source_.captures());
    ASSIGN_OR_RETURN(const store::LogHorizon horizon, store_.HorizonOfLog(container_));
    if (needs_history && horizon.sequence > window_.after) return Trimmed();
    return window_.kind == Window::Kind::kEnded ? VisitEnded() : VisitWritten();
  }

 private:
  using Kind = store::Change::Kind;

  std::unexpected<Error> Trimmed() const {
    return Fail(
        ErrorCode::kExpired,
        "changes of {} that the flow has not seen have been trimmed from the log: replay the job",
        source_.shown);
  }

  store::Sequence EndedBy(const store::Change& change) const {
    return source_.keeps_expired() ? change.supersedes() : change.previous;
  }

  Status ForEachChange(const std::function<Status(const store::Change&)>& take) const {
    ASSIGN_OR_RETURN(auto cursor,
                     feed::Cursor::Open(store_, container_, window_.after, window_.through));
    while (!stop_.stop_requested()) {
      ASSIGN_OR_RETURN(const store::Change* change, cursor.Next());
      if (change == nullptr) return {};
      RETURN_IF_ERROR(take(*change));
    }
    return Fail(ErrorCode::kCancelled, "the job was stopped");
  }

  Status VisitOld(store::RangeId range, store::Sequence version, store::Sequence sequence,
                  Operation operation) const {
    ASSIGN_OR_RETURN(const auto old, store_.ReadVersion(container_, range, version));
    return old ? visit_(sequence, operation, old->stamp, old->body) : Trimmed();
  }

  Status VisitEnded() const {
    std::vector<std::pair<store::Sequence, store::RangeId>> ended;
    RETURN_IF_ERROR(ForEachChange([&](const store::Change& change) {
      const store::Sequence version = EndedBy(change);
      if (version > window_.floor && version <= window_.after)
        ended.emplace_back(version, change.range);
      return Status();
    }));
    std::ranges::sort(ended);
    for (const auto& [version, range] : ended)
      RETURN_IF_ERROR(VisitOld(range, version, version, Operation::kInsert));
    return {};
  }

  Status VisitWritten() const {
    const bool tells_changes = window_.kind == Window::Kind::kChanges;
    const bool shows_all = tells_changes && source_.captures_updates;
    roaring::Roaring64Map ended;
    if (!shows_all) {
      RETURN_IF_ERROR(ForEachChange([&](const store::Change& change) {
        if (EndedBy(change) > window_.after) ended.add(EndedBy(change));
        return Status();
      }));
    }
    return ForEachChange([&](const store::Change& change) -> Status {
      const store::Sequence sequence = change.stamp.sequence;
      const bool is_known =
          shows_all ? change.kind != Kind::kCreate : change.stamp.created <= window_.after;
      if (!change.is_removal()) {
        if (ended.contains(sequence)) return {};
        return visit_(sequence, tells_changes && is_known ? Operation::kUpdate : Operation::kInsert,
                      change.stamp, change.body);
      }
      const bool is_expiry = change.kind == Kind::kExpire;
      if (!tells_changes || !is_known ||
          !(is_expiry ? source_.captures_expiries : source_.captures_deletes))
        return {};
      return VisitOld(change.range, change.previous, sequence,
                      is_expiry ? Operation::kExpire : Operation::kDelete);
    });
  }

  const store::Store& store_;
  const store::ContainerId container_;
  const Endpoint& source_;
  const Window& window_;
  const std::stop_token& stop_;
  const VersionVisitor& visit_;
};

}  // namespace

Status VisitVersions(const store::Store& store, store::ContainerId container,
                     const Endpoint& source, const Window& window, const std::stop_token& stop,
                     const VersionVisitor& visit) {
  if (window.after >= window.through) return {};
  return LogWalk(store, container, source, window, stop, visit).Run();
}

}  // namespace parallax::flow

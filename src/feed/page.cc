#include "feed/page.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "store/replication.h"

namespace parallax::feed {
namespace {

using store::Change;
using store::Lsn;
using store::Sequence;

// Reading a record costs about as much as reading this many more bytes of it.
constexpr std::size_t kRecordCostBytes = 200;

Status CheckWhole(const store::Store& store, const PageRequest& request, Lsn after) {
  if (request.mode != Mode::kAllVersions) return {};
  ASSIGN_OR_RETURN(const store::LogHorizon horizon, store.HorizonOfLog(request.container));
  if (after >= horizon.lsns[request.range]) return {};
  return Fail(ErrorCode::kExpired,
              "the continuation is older than the change feed's retention: it is at LSN {}, and "
              "range {} has all versions and deletes only after LSN {}",
              after, request.range, horizon.lsns[request.range]);
}

// Reads one page.
class Pager {
 public:
  // `end` is where the log ended a moment ago.
  Pager(const store::Store& store, const PageRequest& request, const PageSink& sink,
        const store::LogEnd& end)
      : store_(store), request_(request), sink_(sink), end_(end) {}

  Result<PageEnd> Read(Lsn after) {
    ASSIGN_OR_RETURN(const Sequence start,
                     store_.SeekLog(request_.container, request_.range, after, request_.since));
    Sequence through = end_.sequence;
    if (request_.mode == Mode::kLatestVersion) {
      ASSIGN_OR_RETURN(snapshot_, store_.TakeSnapshot(request_.container));
      through = snapshot_->sequence();
    }
    ASSIGN_OR_RETURN(const auto log, store_.ReadLog(request_.container, request_.range,
                                                    std::min(start, through), through));
    return Walk(*log);
  }

 private:
  Result<PageEnd> Walk(store::LogReader& log) {
    std::size_t bytes_read = 0;
    bool may_try_documents = snapshot_ != nullptr;
    while (true) {
      ASSIGN_OR_RETURN(const Change* change, log.Next());
      if (change == nullptr) return CaughtUp();
      if (change->stamp.lsn != lsn_ && IsFull()) return Before(change->stamp);
      if (change->stamp.lsn != lsn_ && bytes_read > request_.stint_bytes) {
        if (std::exchange(may_try_documents, false)) {
          ASSIGN_OR_RETURN(const auto rest, FindDocumentsFrom(change->stamp.sequence));
          if (rest) return AddDocuments(*rest);
        }
        if (count_ > 0) return Before(change->stamp);
        if (request_.stop.stop_requested())
          return Fail(ErrorCode::kCancelled, "the read of the change feed was cancelled");
        bytes_read = 0;
      }
      lsn_ = change->stamp.lsn;
      bytes_read += kRecordCostBytes + change->body.size();
      ASSIGN_OR_RETURN(const bool is_wanted, IsWanted(*change));
      if (is_wanted) RETURN_IF_ERROR(Add(*change));
    }
  }

  Result<bool> IsWanted(const Change& change) const {
    if (change.key < request_.keys.start || change.key >= request_.keys.end) return false;
    return snapshot_ == nullptr ? true : snapshot_->Shows(change);
  }

  // The latest versions are the documents themselves, and those of one partition may be far fewer
  // than the changes to its range. Gives their sequences in order, or nothing if they are not few.
  Result<std::optional<std::vector<Sequence>>> FindDocumentsFrom(Sequence first) const {
    std::vector<Sequence> sequences;
    std::size_t bytes_read = 0;
    RETURN_IF_ERROR(
        snapshot_->Scan(std::array{request_.keys},
                        [&](std::string_view, const store::Stamp& stamp, std::string_view body) {
                          if (stamp.sequence >= first) sequences.push_back(stamp.sequence);
                          bytes_read += kRecordCostBytes + body.size();
                          return bytes_read <= request_.stint_bytes;
                        }));
    if (bytes_read > request_.stint_bytes) return std::nullopt;
    std::ranges::sort(sequences);
    return sequences;
  }

  Result<PageEnd> AddDocuments(const std::vector<Sequence>& sequences) {
    for (const Sequence sequence : sequences) {
      ASSIGN_OR_RETURN(const auto log,
                       store_.ReadLog(request_.container, request_.range, sequence - 1, sequence));
      ASSIGN_OR_RETURN(const Change* change, log->Next());
      if (change == nullptr) continue;  // Replaced and trimmed since the snapshot.
      if (change->stamp.lsn != lsn_ && IsFull()) return Before(change->stamp);
      lsn_ = change->stamp.lsn;
      RETURN_IF_ERROR(Add(*change));
    }
    return CaughtUp();
  }

  Status Add(const Change& change) {
    ++count_;
    ASSIGN_OR_RETURN(bytes_, sink_(change));
    return {};
  }

  bool IsFull() const { return count_ >= request_.most_changes || bytes_ >= request_.most_bytes; }
  static PageEnd Before(const store::Stamp& next) { return {.token = next.lsn - 1}; }
  PageEnd CaughtUp() const { return {std::max(lsn_, end_.lsns[request_.range]), true}; }

  const store::Store& store_;
  const PageRequest& request_;
  const PageSink& sink_;
  const store::LogEnd& end_;
  std::unique_ptr<store::Snapshot> snapshot_;  // Null for all versions.
  Lsn lsn_ = 0;                                // Of the last change read.
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

Result<PageEnd> ReadPage(const store::Store& store, const PageRequest& request,
                         const PageSink& sink) {
  ASSIGN_OR_RETURN(const store::LogEnd end, store.EndOfLog(request.container));
  const Lsn last = end.lsns[request.range];
  const Lsn after = request.after.value_or(last);
  if (after == last) return PageEnd{last, true};
  if (after > last) {
    if (store.replication().is_read_only()) return PageEnd{after, true};  // It is behind.
    return Fail(ErrorCode::kInvalidArgument,
                "the continuation is not from this change feed: it is at LSN {}, and range {} has "
                "reached only {}",
                after, request.range, last);
  }
  RETURN_IF_ERROR(CheckWhole(store, request, after));
  Result<PageEnd> page = Pager(store, request, sink, end).Read(after);
  RETURN_IF_ERROR(CheckWhole(store, request, after));  // Trimming may have overtaken the page.
  return page;
}

}  // namespace parallax::feed

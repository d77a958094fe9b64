#include "index/reader.h"

#include <algorithm>

namespace parallax::index {
namespace {

std::unexpected<Error> Disagrees() {
  return Fail(ErrorCode::kCorruption, "it does not agree with the documents");
}

}  // namespace

Reader::Reader(const View& view, std::span<const store::KeySpan> spans, const Visitor& visit)
    : view_(view),
      spans_(spans),
      visit_(visit),
      has_dead_(!view.contents->dead->isEmpty()),
      directories_(view.contents->runs.size()) {
  for (const store::KeySpan& span : spans)
    ranks_.emplace_back(RankOf(span.start), RankOf(span.end));
}

bool Reader::MayHold(Rank rank) const {
  const auto span = std::ranges::lower_bound(ranks_, rank, {}, &Ranks::last);
  return span != ranks_.end() && span->first <= rank;
}

Result<std::optional<std::string>> Reader::KeyOf(Sequence version) {
  const std::vector<RunPointer>& runs = view_.contents->runs;
  const auto run = std::ranges::lower_bound(
      runs, version, {}, [](const RunPointer& each) { return each->stretch().through; });
  if (run == runs.end()) return Disagrees();
  std::unique_ptr<RunCursor>& cursor = directories_[run - runs.begin()];
  if (cursor == nullptr) cursor = std::make_unique<RunCursor>(**run);

  const std::string prefix = DirectoryPrefix(version);
  cursor->SeekAfter([&](const Entry& entry) { return entry.term < prefix; });
  RETURN_IF_ERROR(Status(cursor->status()));
  const Entry* entry = cursor->entry();
  if (entry == nullptr || !entry->term.starts_with(prefix)) return Disagrees();
  const std::string_view key = entry->term.substr(prefix.size());
  const auto span = std::ranges::partition_point(
      spans_, [&](const store::KeySpan& each) { return each.end <= key; });
  if (span == spans_.end() || key < span->start) return std::nullopt;
  return std::string(key);
}

Result<bool> Reader::Offer(std::string_view key, Sequence version, std::string_view floor) {
  ASSIGN_OR_RETURN(const std::optional<store::Document> document, view_.snapshot->Read(key));
  if (!document) return true;
  const store::Stamp& stamp = document->stamp;
  if (stamp.sequence != version) return Disagrees();
  return visit_({key, document->body, stamp.created, stamp.sequence, stamp.time, floor});
}

Status Reader::Scan(std::string_view from_key, const Visitor& visit) const {
  std::vector<store::KeySpan> rest;
  for (const store::KeySpan& span : spans_) {
    if (span.end > from_key)
      rest.emplace_back(std::string(std::max<std::string_view>(span.start, from_key)), span.end);
  }
  return view_.snapshot->Scan(rest, AsCandidates(visit));
}

}  // namespace parallax::index

#include "index/collection_reader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "index/reader.h"

namespace parallax::index {

CollectionReader::CollectionReader(View view) : view_(std::move(view)) { view_.snapshot.reset(); }

bool CollectionReader::Has(store::Sequence index) const {
  return std::ranges::contains(view_.policy.collection_indexes(), index, &CollectionTerms::id);
}

Result<Traits> CollectionReader::TraitsOf(store::Sequence index) const {
  const std::string prefix = PrefixOf(TraitsId(index));
  Traits traits;
  for (const RunPointer& run : view_.contents->runs) {
    RunCursor cursor(*run);
    for (std::string last = prefix;;) {
      cursor.SeekAfter([&](const Entry& entry) { return entry.term <= last; });
      if (!cursor.status()) return Report(cursor.status().error());
      if (cursor.entry() == nullptr || !cursor.entry()->term.starts_with(prefix)) break;
      last = cursor.entry()->term;
      traits.bits |= LoadBigEndian<std::uint64_t>(std::string_view(last).substr(prefix.size()));
    }
  }
  return traits;
}

std::uint64_t CollectionReader::Estimate(std::span<const TermRange> ranges) const {
  std::uint64_t entries = 0;
  for (const RunPointer& run : view_.contents->runs) {
    for (const TermRange& range : ranges) entries += run->Estimate(range);
  }
  return entries;
}

void CollectionReader::Start(std::vector<TermRange> ranges, bool is_backward) {
  ranges_ = std::move(ranges);
  is_backward_ = is_backward;
  if (!is_backward) std::ranges::reverse(ranges_);
}

Result<std::optional<Sequence>> CollectionReader::Next() {
  while (!ranges_.empty()) {
    const TermRange& range = ranges_.back();
    if (walk_ == nullptr) {
      const std::string& start = is_backward_ ? range.high : range.low;
      walk_ = std::make_unique<Walk>(
          view_.contents->runs, [&](const Entry& entry) { return entry.term < start; },
          is_backward_);
    }
    const Entry* entry = walk_->Next();
    if (!walk_->status()) return Report(walk_->status().error());
    if (entry == nullptr || (is_backward_ ? entry->term < range.low : entry->term >= range.high)) {
      walk_.reset();
      ranges_.pop_back();
    } else if (!view_.contents->dead->contains(entry->version) &&
               given_.addChecked(entry->version)) {
      return entry->version;
    }
  }
  return std::nullopt;
}

Result<std::string> CollectionReader::KeyOf(Sequence version) const {
  const std::array everywhere{store::KeySpan()};
  const Visitor none;
  const auto key = Reader(view_, everywhere, none).KeyOf(version);
  if (!key) return Report(key.error());
  return key->value_or("");
}

std::unexpected<Error> CollectionReader::Report(const Error& error) const {
  view_.report_damage(error);
  return WithContext("an index cannot be read; try again", error);
}

}  // namespace parallax::index

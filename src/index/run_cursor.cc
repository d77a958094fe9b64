#include "index/run_cursor.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

namespace parallax::index {

using format::GroupOffset;

void RunCursor::SeekBefore(const IsBefore& is_before) {
  count_ = 0;
  const std::size_t blocks = run_.BlocksBefore(is_before);
  if (blocks == 0 || !LoadBlock(blocks - 1)) return;
  const auto later_groups = std::views::iota(1UZ, groups_);
  const auto starts_before = [&](std::size_t group) {
    format::Reader reader(GroupBytes(group));
    reader.Varint();
    return is_before({reader.Text(), reader.Varint()});
  };
  LoadGroup(std::ranges::partition_point(later_groups, starts_before) - later_groups.begin());
  const std::span entries = std::span(entries_).first(count_);
  at_ = std::ranges::partition_point(entries, std::cref(is_before)) - entries.begin() - 1;
}

void RunCursor::SeekAfter(const IsBefore& is_before) {
  // Seeks often come close together.
  const std::span entries = std::span(entries_).first(count_);
  if (!entries.empty() && is_before(entries.front()) && !is_before(entries.back())) {
    at_ = std::ranges::partition_point(entries, std::cref(is_before)) - entries.begin();
    return;
  }
  SeekBefore(is_before);
  if (entry() != nullptr) {
    Next();
  } else if (LoadBlock(0)) {
    LoadGroup(0);
  }
}

void RunCursor::NextGroup() {
  if (group_ + 1 < groups_) {
    LoadGroup(group_ + 1);
  } else if (LoadBlock(block_ + 1)) {
    LoadGroup(0);
  }
}

void RunCursor::Previous() {
  if (at_-- > 0) return;
  if (group_ > 0) {
    LoadGroup(group_ - 1);
  } else if (LoadBlock(block_ - 1)) {
    LoadGroup(groups_ - 1);
  }
  at_ = count_ - 1;
}

bool RunCursor::LoadBlock(std::size_t block) {
  count_ = 0;
  if (block >= run_.fences_.size() || !status_) return false;
  if (block == block_) return true;
  status_ = run_.ReadBlock(block, bytes_);
  if (!status_) return false;
  block_ = block;
  groups_ = LoadLittleEndian<GroupOffset>(
      std::string_view(bytes_).substr(bytes_.size() - sizeof(GroupOffset)));
  return true;
}

std::string_view RunCursor::GroupBytes(std::size_t group) const {
  const std::string_view bytes = bytes_;
  const std::size_t table = bytes.size() - (groups_ + 1) * sizeof(GroupOffset);
  const auto start_of = [&](std::size_t each) -> std::size_t {
    if (each == groups_) return table;
    return LoadLittleEndian<GroupOffset>(bytes.substr(table + each * sizeof(GroupOffset)));
  };
  return bytes.substr(start_of(group), start_of(group + 1) - start_of(group));
}

void RunCursor::LoadGroup(std::size_t group) {
  const std::string_view bytes = GroupBytes(group);
  // No term is longer than its group, so the text never has to move.
  terms_.resize_and_overwrite(entries_.size() * bytes.size(),
                              [](char*, std::size_t size) { return size; });
  char* free = terms_.data();
  Entry entry;
  count_ = 0;
  for (format::Reader reader(bytes); !reader.is_at_end() && count_ < entries_.size();) {
    const std::string_view shared = entry.term.substr(0, reader.Varint());
    const std::string_view rest = reader.Text();
    if (!rest.empty() || shared.size() != entry.term.size()) {
      entry.term = {free, shared.size() + rest.size()};
      free = std::ranges::copy(rest, std::ranges::copy(shared, free).out).out;
      entry.created = 0;
    }
    entry.created += reader.Varint();
    entry.version = entry.created + reader.Varint();
    entry.rank = reader.Fixed<Rank>();
    entries_[count_++] = entry;
  }
  group_ = group;
  at_ = 0;
}

Walk::Walk(std::span<const RunPointer> runs, const IsBefore& start, bool is_backward)
    : is_backward_(is_backward) {
  for (const RunPointer& run : runs) {
    RunCursor& cursor = *cursors_.emplace_back(std::make_unique<RunCursor>(*run));
    is_backward ? cursor.SeekBefore(start) : cursor.SeekAfter(start);
    SettleLast();
  }
}

const Entry* Walk::Next() {
  if (std::exchange(has_started_, true) && !cursors_.empty()) {
    is_backward_ ? cursors_.back()->Previous() : cursors_.back()->Next();
    SettleLast();
  }
  return cursors_.empty() || !status_ ? nullptr : cursors_.back()->entry();
}

// Runs are few, and one often gives many entries in a row, so this beats a heap.
void Walk::SettleLast() {
  if (cursors_.back()->entry() == nullptr) {
    if (status_) status_ = cursors_.back()->status();
    cursors_.pop_back();
    return;
  }
  for (std::size_t i = cursors_.size() - 1; i > 0 && Precedes(*cursors_[i - 1], *cursors_[i]); --i)
    std::swap(cursors_[i - 1], cursors_[i]);
}

}  // namespace parallax::index

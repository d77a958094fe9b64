#include "jobs/mirror/memo_tree.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "base/packing.h"

namespace parallax::jobs::mirror {
namespace {

// Small, since a node is written whole for a change of one key.
constexpr std::size_t kNodeBytes = 512;
constexpr std::size_t kLeastEntriesToSplit = 4;

}  // namespace

bool MemoTree::Node::is_overfull() const {
  std::size_t bytes = 0;
  for (const Entry& entry : entries) bytes += entry.key.size() + 2;
  return bytes > kNodeBytes && entries.size() >= kLeastEntriesToSplit;
}

std::vector<MemoTree::Entry>::iterator MemoTree::Node::ChildFor(std::string_view key) {
  return std::ranges::upper_bound(entries.begin() + 1, entries.end(), key, std::less(),
                                  &Entry::key) -
         1;
}

Result<MemoTree::Node*> MemoTree::Load(NodeId id) {
  if (const auto found = nodes_.find(id); found != nodes_.end()) return &found->second;
  ASSIGN_OR_RETURN(const std::string_view memo, memos_.Read(kind_, NameOf(id)));
  Unpacker in(memo);
  if (id == kRoot) last_id_ = in.Number();
  Node& node = nodes_[id] = {.is_inner = in.Number() != 0};
  while (!in.empty()) node.entries.push_back({std::string(in.Bytes()), in.Number()});
  return &node;
}

Status MemoTree::Add(std::string_view key, int copies) {
  ASSIGN_OR_RETURN(Node * root, Load(kRoot));
  RETURN_IF_ERROR(Add(*root, key, copies));
  if (root->is_overfull()) {
    Entry upper = SplitOff(*root, root->entries.size() / 2);
    Entry lower = SplitOff(*root, 0);
    *root = {true, {std::move(lower), std::move(upper)}, true};
  }
  while (root->is_inner && root->entries.size() == 1) {
    ASSIGN_OR_RETURN(Node * child, Load(root->entries.front().value));
    *root = {child->is_inner, std::exchange(child->entries, {}), true};
    child->is_changed = true;
  }
  return {};
}

Status MemoTree::Add(Node& node, std::string_view key, int copies) {
  std::vector<Entry>& entries = node.entries;
  if (!node.is_inner) {
    auto entry = std::ranges::lower_bound(entries, key, std::less(), &Entry::key);
    if (entry == entries.end() || entry->key != key)
      entry = entries.insert(entry, {std::string(key)});
    entry->value += copies;
    if (entry->value < 0) return Fail(ErrorCode::kCorruption, "a key is missing from its tree");
    if (entry->value == 0) entries.erase(entry);
    node.is_changed = true;
    return {};
  }
  const auto entry = node.ChildFor(key);
  ASSIGN_OR_RETURN(Node * child, Load(entry->value));
  RETURN_IF_ERROR(Add(*child, key, copies));
  if (child->entries.empty()) {
    entries.erase(entry);
    node.is_changed = true;
  } else if (child->is_overfull()) {
    entries.insert(entry + 1, SplitOff(*child, child->entries.size() / 2));
    node.is_changed = true;
  }
  return {};
}

MemoTree::Entry MemoTree::SplitOff(Node& node, std::size_t first) {
  const auto start = node.entries.begin() + static_cast<std::ptrdiff_t>(first);
  Node& sibling = nodes_[++last_id_] = {.is_inner = node.is_inner, .is_changed = true};
  std::move(start, node.entries.end(), std::back_inserter(sibling.entries));
  node.entries.erase(start, node.entries.end());
  node.is_changed = nodes_[kRoot].is_changed = true;
  return {sibling.entries.front().key, last_id_};
}

Result<std::optional<std::string>> MemoTree::FirstFrom(NodeId id, std::string_view from) {
  ASSIGN_OR_RETURN(Node * node, Load(id));
  if (!node->is_inner) {
    const auto entry = std::ranges::lower_bound(node->entries, from, std::less(), &Entry::key);
    return entry != node->entries.end() ? std::optional(entry->key) : std::nullopt;
  }
  for (auto entry = node->ChildFor(from); entry != node->entries.end(); ++entry) {
    ASSIGN_OR_RETURN(std::optional<std::string> first, FirstFrom(entry->value, from));
    if (first) return first;
  }
  return std::nullopt;
}

Status MemoTree::Save() {
  for (const auto& [id, node] : nodes_) {
    if (!node.is_changed) continue;
    Packer out;
    if (id == kRoot) out.Number(last_id_);
    out.Number(node.is_inner ? 1 : 0);
    for (const Entry& entry : node.entries) out.Bytes(entry.key).Number(entry.value);
    RETURN_IF_ERROR(memos_.Write(kind_, NameOf(id), node.entries.empty() ? "" : out.Finish()));
  }
  return {};
}

}  // namespace parallax::jobs::mirror

#include "jobs/mirror/memo_tree.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "base/packing.h"

namespace parallax::jobs::mirror {
namespace {

// A node is written whole for any change. These let some dozens of changes go down together.
constexpr std::size_t kNodeBytes = 2048;
constexpr std::size_t kMostChildren = 8;

bool IsOverfull(const auto& entries) {
  std::size_t bytes = 0;
  for (const auto& entry : entries) bytes += entry.key.size() + 2;
  return bytes > kNodeBytes;
}

template <typename Entries>
Entries CutFrom(Entries& entries, typename Entries::iterator first) {
  Entries rest(std::make_move_iterator(first), std::make_move_iterator(entries.end()));
  entries.erase(first, entries.end());
  return rest;
}

}  // namespace

bool MemoTree::Node::needs_splitting() const {
  return is_leaf() ? counts.size() >= 4 && IsOverfull(counts) : children.size() > kMostChildren;
}

std::size_t MemoTree::Node::ChildFor(std::string_view key) const {
  const auto later = std::span(children).subspan(1);
  return std::ranges::upper_bound(later, key, std::less(), &Entry::key) - later.begin();
}

std::span<MemoTree::Entry> MemoTree::Node::CountsFor(std::size_t child) {
  const auto start_of = [&](std::size_t each) {
    if (each == 0 || each == children.size()) return each == 0 ? counts.begin() : counts.end();
    return std::ranges::lower_bound(counts, children[each].key, {}, &Entry::key);
  };
  return {start_of(child), start_of(child + 1)};
}

Result<MemoTree::Node*> MemoTree::Load(NodeId id) {
  if (const auto found = nodes_.find(id); found != nodes_.end()) return &found->second;
  ASSIGN_OR_RETURN(const std::string_view memo, memos_.Read(kind_, NameOf(id)));
  Unpacker in(memo);
  if (id == kRoot) last_id_ = in.Number();
  Node& node = nodes_[id];
  for (Entries* entries : {&node.children, &node.counts}) {
    entries->resize(std::min<std::size_t>(in.Number(), memo.size()));
    for (Entry& entry : *entries) entry = {std::string(in.Bytes()), in.Number()};
  }
  return &node;
}

Status MemoTree::Add(std::string_view key, int copies) {
  ASSIGN_OR_RETURN(Node * root, Load(kRoot));
  Entry change{std::string(key), copies};
  RETURN_IF_ERROR(Receive(*root, {&change, 1}));
  return ReshapeRoot(*root);
}

Status MemoTree::Receive(Node& node, std::span<Entry> changes) {
  for (Entry& change : changes) {
    auto count = std::ranges::lower_bound(node.counts, change.key, {}, &Entry::key);
    if (count == node.counts.end() || count->key != change.key)
      count = node.counts.insert(count, {std::move(change.key)});
    count->value += change.value;
    // Older changes are always further down, so by here they have all been counted.
    if (count->value < 0 && node.is_leaf())
      return Fail(ErrorCode::kCorruption, "a key is missing from its tree");
    if (count->value == 0) node.counts.erase(count);
    node.is_changed = true;
  }
  while (!node.is_leaf() && IsOverfull(node.counts)) {
    std::size_t busiest = 0;
    for (std::size_t child = 1; child < node.children.size(); ++child) {
      if (node.CountsFor(child).size() > node.CountsFor(busiest).size()) busiest = child;
    }
    RETURN_IF_ERROR(PassDown(node, busiest));
    Reshape(node, busiest);
  }
  return {};
}

Result<MemoTree::Node*> MemoTree::PassDown(Node& node, std::size_t child) {
  ASSIGN_OR_RETURN(Node * below, Load(node.children[child].value));
  const std::span<Entry> changes = node.CountsFor(child);
  if (changes.empty()) return below;
  RETURN_IF_ERROR(Receive(*below, changes));
  const auto first = node.counts.begin() + (changes.data() - node.counts.data());
  node.counts.erase(first, first + std::ssize(changes));
  node.is_changed = true;
  return below;
}

std::size_t MemoTree::Reshape(Node& node, std::size_t child) {
  const auto place = node.children.begin() + static_cast<std::ptrdiff_t>(child);
  Node& lower = nodes_.at(place->value);
  if (!lower.is_empty() && !lower.needs_splitting()) return 1;
  node.is_changed = lower.is_changed = true;
  if (lower.is_empty()) {
    node.children.erase(place);
    return 0;
  }
  const auto middle = [](Entries& entries) { return entries.begin() + std::ssize(entries) / 2; };
  std::string bound = middle(lower.is_leaf() ? lower.counts : lower.children)->key;
  Node upper{CutFrom(lower.children, middle(lower.children)),
             CutFrom(lower.counts, std::ranges::lower_bound(lower.counts, bound, {}, &Entry::key))};
  node.children.insert(place + 1, {std::move(bound), AddNode(std::move(upper))});
  const std::size_t uppers = Reshape(node, child + 1);
  return uppers + Reshape(node, child);
}

Status MemoTree::ReshapeRoot(Node& root) {
  while (root.needs_splitting() || root.children.size() == 1) {
    if (root.needs_splitting()) {
      const NodeId below = AddNode(std::exchange(root, {}));
      root.children = {{"", below}};
      Reshape(root, 0);
    } else {
      ASSIGN_OR_RETURN(Node * only, PassDown(root, 0));
      root = std::exchange(*only, {.is_changed = true});
    }
    root.is_changed = true;
  }
  return {};
}

MemoTree::NodeId MemoTree::AddNode(Node node) {
  node.is_changed = nodes_[kRoot].is_changed = true;
  nodes_[++last_id_] = std::move(node);
  return last_id_;
}

Result<std::optional<std::string>> MemoTree::FirstFrom(std::string_view from) {
  ASSIGN_OR_RETURN(Node * root, Load(kRoot));
  ASSIGN_OR_RETURN(std::optional<std::string> first, FirstFrom(*root, from));
  RETURN_IF_ERROR(ReshapeRoot(*root));
  return first;
}

Result<std::optional<std::string>> MemoTree::FirstFrom(Node& node, std::string_view from) {
  if (node.is_leaf()) {
    const auto count = std::ranges::lower_bound(node.counts, from, std::less(), &Entry::key);
    return count != node.counts.end() ? std::optional(count->key) : std::nullopt;
  }
  for (std::size_t child = node.ChildFor(from); child < node.children.size();) {
    ASSIGN_OR_RETURN(Node * below, PassDown(node, child));
    ASSIGN_OR_RETURN(std::optional<std::string> first, FirstFrom(*below, from));
    child += Reshape(node, child);
    if (first) return first;
  }
  return std::nullopt;
}

Status MemoTree::Save() {
  // If every key has been taken out, this search clears the nodes away.
  if (!nodes_.empty()) RETURN_IF_ERROR(FirstFrom(""));
  for (const auto& [id, node] : nodes_) {
    if (!node.is_changed) continue;
    Packer out;
    if (id == kRoot) out.Number(last_id_);
    for (const Entries* entries : {&node.children, &node.counts}) {
      out.Number(std::ssize(*entries));
      for (const Entry& entry : *entries) out.Bytes(entry.key).Number(entry.value);
    }
    RETURN_IF_ERROR(memos_.Write(kind_, NameOf(id), node.is_empty() ? "" : out.Finish()));
  }
  return {};
}

}  // namespace parallax::jobs::mirror

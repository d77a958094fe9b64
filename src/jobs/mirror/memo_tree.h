#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "jobs/mirror/memos.h"

namespace parallax::jobs::mirror {

// An ordered multiset of byte strings, kept as a B+ tree with a memo for each node. An empty one
// has no memos.
//
// A memo for each string would be simpler, but to find the least of those RocksDB must step over
// every one deleted since its last compaction. A tree needs only a few point reads.
class MemoTree {
 public:
  // Among trees of one kind, no `name` may be the start of another.
  MemoTree(Memos& memos, Memo kind, std::string name = {})
      : memos_(memos), kind_(kind), name_(std::move(name)) {}

  // Negative `copies` take the key out. Fails if it was not there.
  [[nodiscard]] Status Add(std::string_view key, int copies);

  // The least key that is not below `from`.
  [[nodiscard]] Result<std::optional<std::string>> FirstFrom(std::string_view from) {
    return FirstFrom(kRoot, from);
  }

  // Writes the changes to the transaction, and ends the tree's use.
  [[nodiscard]] Status Save();

 private:
  using NodeId = std::int64_t;
  static constexpr NodeId kRoot = 0;

  // In a leaf, a key and its copies. Above, a child and a bound that none of its keys is below,
  // though the first child takes lower keys too.
  struct Entry {
    std::string key;
    std::int64_t value = 0;
  };
  // A node is dropped once it is empty, and never merged.
  struct Node {
    bool is_inner = false;
    std::vector<Entry> entries;
    bool is_changed = false;

    bool is_overfull() const;
    std::vector<Entry>::iterator ChildFor(std::string_view key);
  };

  [[nodiscard]] Result<Node*> Load(NodeId id);
  [[nodiscard]] Status Add(Node& node, std::string_view key, int copies);
  [[nodiscard]] Result<std::optional<std::string>> FirstFrom(NodeId id, std::string_view from);

  // Moves the entries from `first` on to a new node, and gives the entry for that.
  Entry SplitOff(Node& node, std::size_t first);
  std::string NameOf(NodeId id) const { return name_ + std::to_string(id); }

  Memos& memos_;
  Memo kind_;
  std::string name_;
  NodeId last_id_ = kRoot;  // Kept in the root's memo.
  std::map<NodeId, Node> nodes_;
};

}  // namespace parallax::jobs::mirror

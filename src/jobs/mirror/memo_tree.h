#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "jobs/mirror/memos.h"

namespace parallax::jobs::mirror {

// An ordered multiset of byte strings, kept as a tree with a memo for each node. An empty one has
// no memos.
//
// A memo for each string would be simpler, but to find the least of those RocksDB must step over
// every one deleted since its last compaction. A plain B+ tree would rewrite a leaf for each
// change. So changes wait in the inner nodes, and go down a level many at a time, or when a search
// passes.
class MemoTree {
 public:
  // Among trees of one kind, no `name` may be the start of another.
  MemoTree(Memos& memos, Memo kind, std::string name = {})
      : memos_(memos), kind_(kind), name_(std::move(name)) {}

  // Negative `copies` take the key out. If it was not there, this or some later call fails.
  [[nodiscard]] Status Add(std::string_view key, int copies);

  // The least key that is not below `from`.
  [[nodiscard]] Result<std::optional<std::string>> FirstFrom(std::string_view from);

  // Writes the changes to the transaction, and ends the tree's use.
  [[nodiscard]] Status Save();

 private:
  using NodeId = std::int64_t;
  static constexpr NodeId kRoot = 0;

  struct Entry {
    std::string key;
    std::int64_t value = 0;
  };
  using Entries = std::vector<Entry>;  // In the order of their keys.

  // A node is dropped once it is empty, and never merged.
  struct Node {
    // Each with a bound that none of its keys is below, though the first takes lower keys too.
    Entries children;
    // In a leaf, keys and their copies. Above, copies still to be added below, or taken out.
    Entries counts;
    bool is_changed = false;

    bool is_leaf() const { return children.empty(); }
    bool is_empty() const { return children.empty() && counts.empty(); }
    bool needs_splitting() const;
    std::size_t ChildFor(std::string_view key) const;
    std::span<Entry> CountsFor(std::size_t child);
  };

  [[nodiscard]] Result<Node*> Load(NodeId id);

  // Takes the strings of `changes`. May leave the node empty, or in need of splitting.
  [[nodiscard]] Status Receive(Node& node, std::span<Entry> changes);
  // Gives a child what is waiting for it.
  [[nodiscard]] Result<Node*> PassDown(Node& node, std::size_t child);
  // Drops or splits a child that has been loaded, if need be. Gives how many stand in its place.
  std::size_t Reshape(Node& node, std::size_t child);
  [[nodiscard]] Status ReshapeRoot(Node& root);

  [[nodiscard]] Result<std::optional<std::string>> FirstFrom(Node& node, std::string_view from);

  NodeId AddNode(Node node);
  std::string NameOf(NodeId id) const { return name_ + std::to_string(id); }

  Memos& memos_;
  Memo kind_;
  std::string name_;
  NodeId last_id_ = kRoot;  // Kept in the root's memo.
  std::map<NodeId, Node> nodes_;
};

}  // namespace parallax::jobs::mirror

// How a transaction sees the store: what RocksDB has, under the writes still waiting for their
// sync.
#include <algorithm>
#include <utility>

#include "store/committer.h"
#include "store/layout.h"

namespace parallax::store {
namespace {

// Visits the rows in key order, with `newer` standing in for those that have the same key.
Status Merge(Rocks::Range& rows, const Transaction::Overlay& newer,
             const Transaction::Visitor& visit) {
  auto next = newer.begin();
  while (true) {
    ASSIGN_OR_RETURN(const auto entry, rows.Next());
    const std::string_view key = entry ? entry->key.substr(sizeof(ContainerId)) : "";
    bool is_superseded = false;
    for (; next != newer.end() && (!entry || next->first <= key); ++next) {
      is_superseded = next->first == key;
      const Document* document = next->second;
      if (document != nullptr && !visit(next->first, document->stamp, document->body)) return {};
    }
    if (!entry) return {};
    if (is_superseded) continue;
    ASSIGN_OR_RETURN(const layout::Row row, layout::DecodeRow(entry->value));
    if (!visit(key, row.stamp, row.body)) return {};
  }
}

}  // namespace

Result<std::optional<Document>> Committer::View::Read(const DocumentKey& key) {
  return committer_.ReadLatest(id_, key, &saw_unsynced_);
}

Status Committer::View::Scan(const std::string& prefix, std::string_view from,
                             Transaction::Overlay overlay, const Transaction::Visitor& visit) {
  std::deque<Slot> unsynced;  // Copies, since a commit frees the originals.
  {
    const std::scoped_lock lock(committer_.mutex_);
    const auto found = committer_.containers_.find(id_);
    if (found == committer_.containers_.end()) return ContainerGone();
    ContainerState& container = *found->second;
    // Whatever is staged from here on trips the watch, so it does not matter whether `rows` has it.
    if (std::ranges::none_of(watches_,
                             [&](const auto& watch) { return watch->prefix == prefix; })) {
      std::erase_if(container.watches, [](const auto& watch) { return watch.expired(); });
      container.watches.emplace_back(watches_.emplace_back(std::make_shared<Watch>(prefix)));
    }
    for (const auto& [key, slot] : container.unsynced) {
      if (key.starts_with(prefix) && key >= from) unsynced.push_back(*slot);
    }
  }
  for (const Slot& slot : unsynced) {
    saw_unsynced_ = true;
    overlay.emplace(slot.key.bytes, slot.document ? &*slot.document : nullptr);
  }
  // No id holds the byte FF.
  Rocks::Range rows(committer_.rocks_, Family::kDocuments,
                    layout::RowKey(id_, std::max<std::string_view>(prefix, from)),
                    layout::RowKey(id_, prefix + '\xFF'));
  return Merge(rows, overlay, visit);
}

bool Committer::View::EndScans() {
  return std::ranges::none_of(std::exchange(watches_, {}),
                              [](const auto& watch) { return watch->is_tripped; });
}

void Committer::ContainerState::TripWatches(const DocumentKey& written) {
  std::erase_if(watches, [&](const std::weak_ptr<Watch>& each) {
    const std::shared_ptr<Watch> watch = each.lock();
    if (watch != nullptr && written.bytes.starts_with(watch->prefix)) watch->is_tripped = true;
    return watch == nullptr;
  });
}

}  // namespace parallax::store

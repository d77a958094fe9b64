#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "metastore/entry.h"
#include "store/catalog.h"
#include "store/store.h"

namespace parallax::metastore {

// The entries, and the store's databases and containers, at one moment. Immutable.
class Snapshot {
 public:
  explicit Snapshot(std::shared_ptr<const store::Catalog> catalog) : catalog_(std::move(catalog)) {}

  const store::Catalog& catalog() const { return *catalog_; }

  std::optional<Entry> Find(Kind kind, Id parent, std::string_view name,
                            std::string_view schema = {}) const;
  std::vector<Entry> List(Kind kind, Id parent) const;  // By schema and name.

 private:
  std::shared_ptr<const store::Catalog> catalog_;
};

// The definitions of the analytical languages, kept as children in the store's catalog. So each
// change is atomic and on disk before it is seen, and whatever belongs to a document database is
// deleted in the same write as that database. Thread-safe.
class Metastore {
 public:
  // Changes the entries while no other editor does, so what it has checked stays true, unless a
  // document database or container comes or goes.
  class Editor {
   public:
    Snapshot Read() const { return Snapshot(store_.catalog()); }

    // Adds the entry, or replaces the one of the same kind and name in that parent.
    [[nodiscard]] Status Put(Entry entry);
    // With all that it is the parent of.
    [[nodiscard]] Status Drop(const Entry& entry);

   private:
    friend class Metastore;
    Editor(store::Store& store, std::mutex& mutex) : store_(store), lock_(mutex) {}

    store::Store& store_;
    std::unique_lock<std::mutex> lock_;
  };

  explicit Metastore(store::Store& store) : store_(store) {}

  Snapshot Read() const { return Snapshot(store_.catalog()); }
  // Waits for any other editor to be destroyed.
  Editor Edit() { return {store_, editing_}; }

 private:
  store::Store& store_;
  std::mutex editing_;
};

}  // namespace parallax::metastore

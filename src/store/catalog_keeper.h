#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "store/committer.h"
#include "store/rocks.h"
#include "store/store.h"

namespace parallax::store {

// Makes changes to the catalog, one at a time, and shows each once it is on disk. Store gives the
// contract of each member. Thread-safe.
class CatalogKeeper {
 public:
  using ContainerPointer = std::shared_ptr<const Container>;

  CatalogKeeper(const Rocks& rocks, Committer& committer, const Clock& clock)
      : rocks_(rocks), committer_(committer), clock_(clock) {}

  // Reads the catalog, and tells the committer of its containers. Call it first.
  [[nodiscard]] Status Load();

  // Reads the catalog again, on a region whose committer has applied a change to it.
  [[nodiscard]] Status Reload();

  std::shared_ptr<const Catalog> catalog() const { return catalog_.load(); }

  [[nodiscard]] Result<Database> CreateDatabase(std::string_view name);
  [[nodiscard]] Status DeleteDatabase(DatabaseId id);
  [[nodiscard]] Result<ContainerPointer> CreateContainer(DatabaseId database_id,
                                                         std::string_view name,
                                                         ContainerSettings settings);
  [[nodiscard]] Result<ContainerPointer> ReplaceContainer(const Container& current,
                                                          ContainerSettings settings);
  [[nodiscard]] Status DeleteContainer(ContainerId id);
  [[nodiscard]] Result<std::shared_ptr<const Child>> PutChild(Child child,
                                                              const Store::ChildCheck& check);
  [[nodiscard]] Status DeleteChild(ParentId parent, std::string_view kind, std::string_view name,
                                   const Store::ChildCheck& check);

 private:
  // These require mutex_.
  template <typename Resource>
  [[nodiscard]] Status Save(std::string_view prefix, Resource& resource,
                            const std::function<std::string()>& encode);
  [[nodiscard]] Result<ContainerPointer> SaveContainer(Container container);
  void Publish(Catalog next);

  const Rocks& rocks_;
  Committer& committer_;
  const Clock& clock_;

  std::mutex mutex_;           // Held for the whole of a change.
  std::uint32_t last_id_ = 0;  // Guarded by mutex_.
  std::atomic<std::shared_ptr<const Catalog>> catalog_;
};

}  // namespace parallax::store

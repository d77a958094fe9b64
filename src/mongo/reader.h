#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "lang/mongo/pipeline.h"
#include "mongo/candidates.h"
#include "mongo/collections.h"

namespace parallax::mongo {

// Called now and then during long work. An error ends the work.
using Watchdog = std::function<Status()>;

// True of a query or a projection that only pairs names with single values, and so is sure to be
// quick on any document.
bool IsPlain(bson::Value object);

// Finds documents in one database, for a command or a pipeline. It must outlive its streams.
// Not thread-safe.
class Reader final : public lang::mongo::Environment {
 public:
  // How a search went about its work.
  struct Plan {
    Candidates::Method method = Candidates::Method::kScan;
    std::optional<IndexDefinition> index;
    bool is_sorted = true;  // Without being sorted in memory.
  };

  // With no `spill_folder`, work that outgrows its memory fails.
  Reader(Collections& collections, std::string_view database, std::filesystem::path spill_folder)
      : collections_(collections), database_(database), spill_folder_(std::move(spill_folder)) {}

  void set_watchdog(Watchdog watchdog) { watchdog_ = std::move(watchdog); }
  // For the next search by name. A pipeline's first is that of its own collection.
  void set_hint(bson::Value hint) { hint_.Set(hint); }

  // The matches, in order. A null collection has none.
  [[nodiscard]] Result<lang::mongo::StreamPtr> Find(CollectionPointer collection,
                                                    const Search& search);

  Result<lang::mongo::StreamPtr> Find(std::string_view collection,
                                      const lang::mongo::Filter& filter,
                                      const lang::mongo::Sort& sort, std::int64_t limit) override;
  bool IsIndexed(std::string_view collection, std::string_view path) override;
  Status KeepGoing() override { return watchdog_ ? watchdog_() : Status(); }
  std::filesystem::path spill_folder() const override { return spill_folder_; }

  // That of the first search of a collection that exists.
  const std::optional<Plan>& plan() const { return plan_; }
  std::int64_t documents_examined() const { return examined_; }

 private:
  class Matches;

  // What $natural asks for. Nothing is kept in that order, so it takes a scan and a sort.
  lang::mongo::StreamPtr InOrderOfInsertion(store::ContainerId collection, const Search& search);

  Collections& collections_;
  const std::string database_;
  const std::filesystem::path spill_folder_;
  Watchdog watchdog_;
  bson::OwnedValue hint_;
  std::optional<Plan> plan_;
  std::int64_t examined_ = 0;
};

}  // namespace parallax::mongo

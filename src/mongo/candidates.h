#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/result.h"
#include "document/bson.h"
#include "lang/mongo/filter.h"
#include "lang/mongo/sort.h"
#include "lang/mongo/stream.h"
#include "mongo/collections.h"

namespace parallax::mongo {

// What a read asks of a collection.
struct Search {
  lang::mongo::Filter filter;
  lang::mongo::Sort sort;
  std::int64_t limit = 0;  // How many matches will be read, skipped ones included; 0 for all.
  // An index's name or key pattern, {$natural: 1 or -1}, or missing.
  bson::Value hint;
};

// Documents that may pass a filter: the caller tests each. Every one that passes, and was
// acknowledged before Open, comes once. None is waiting for its sync, so a writer must read each
// again in its transaction. It holds no lock or snapshot, and may be left idle for long.
class Candidates : public lang::mongo::Stream {
 public:
  enum class Method : std::uint8_t {
    kScan,    // All documents, in the order of `_id`.
    kIds,     // Points or ranges of `_id`.
    kUnique,  // One key of a unique index.
    kIndex,
  };

  // Chooses the method. Blocks while an index catches up with the log, unless IsQuick.
  [[nodiscard]] static Result<std::unique_ptr<Candidates>> Open(const Collections& collections,
                                                                CollectionPointer collection,
                                                                const Search& search);

  // True if the search is a lookup of one document, and so fit for a network thread.
  static bool IsQuick(const Collection& collection, const Search& search);

  Method method() const { return method_; }
  // The one in use. Null for kScan.
  const IndexDefinition* index() const { return index_; }
  // True if documents come in the order of the search's sort, as they do if it has none.
  bool is_sorted() const { return is_sorted_; }

 private:
  friend class Planner;

  CollectionPointer collection_;
  Method method_ = Method::kScan;
  const IndexDefinition* index_ = nullptr;
  bool is_sorted_ = false;
};

}  // namespace parallax::mongo

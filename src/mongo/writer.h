#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "mongo/collections.h"
#include "mongo/reader.h"
#include "mongo/statement.h"

namespace parallax::mongo {

// Inserts, updates and deletes. Statements share transactions, and so syncs, wherever they can.
// There is an outcome for each statement that was tried, and all that they report is on disk.
// Thread-safe.
class Writer {
 public:
  using Outcomes = std::vector<Outcome>;

  explicit Writer(Collections& collections) : collections_(collections) {}

  // Blocks. Makes the collection if a statement may insert.
  [[nodiscard]] Result<Outcomes> Write(std::string_view database, std::string_view collection,
                                       const Batch& batch, const Watchdog& watchdog);

  // True if the batch is one brief statement that needs no search.
  static bool IsQuick(const Collection& collection, const Batch& batch);

  // As Write, but it does not wait. `done` is as for Store::Transact. It gets no outcome if
  // nothing was done, and the batch needs Write after all. Requires IsQuick.
  using Done = std::move_only_function<void(Result<Outcomes>)>;
  void Start(const Collection& collection, const Batch& batch, Done done);

 private:
  class Run;

  // An upsert that finds nothing waits here for any other with the same query, and searches again
  // if there was one. So a document is made once, though no search sees a write until its sync.
  struct Turnstile {
    std::mutex mutex;
    std::atomic<std::uint64_t> passed = 0;  // Written under mutex.
  };

  Collections& collections_;
  std::array<Turnstile, 256> turnstiles_;
};

}  // namespace parallax::mongo

#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>

#include "base/limits.h"
#include "base/result.h"
#include "plan/plan.h"
#include "plan/value.h"

namespace parallax::engine {

struct EngineOptions {
  std::size_t memory_bytes = 1024 * limits::kMebibyte;  // Shared by all running queries.
  std::filesystem::path spill_folder;                   // Made when first needed.
  std::chrono::milliseconds time_limit = std::chrono::minutes(10);
  std::size_t reuse_bytes = 0;  // For segments' shares of repeated aggregates.
  std::size_t code_bytes = 0;   // For the codes by which text is grouped.
};

// Takes one row of a result, whose text is valid only during the call. A failure stops the query,
// and is what Run returns.
using RowSink = std::function<Status(std::span<const plan::Value>)>;

// Runs plans. They can reach no file but the spill folder and those of their FileSets.
// Thread-safe.
class Engine {
 public:
  // Returns at once: the rest of the start-up goes on in the background.
  [[nodiscard]] static Result<std::unique_ptr<Engine>> Open(EngineOptions options);

  // Requires that no call to Run is in progress.
  virtual ~Engine() = default;

  // Streams the rows to `sink` on the calling thread, which also does a share of the work, at its
  // own priority. Rows may have been delivered before a failure. Fails with kCancelled once `stop`
  // is requested, and with kExhausted past the time or memory limit.
  [[nodiscard]] virtual Status Run(const plan::Query& query, const RowSink& sink,
                                   std::stop_token stop) = 0;

  // A query whose rows say, for each table that `query` mentions, which files it would read.
  [[nodiscard]] virtual Result<plan::Query> Explain(const plan::Query& query,
                                                    std::stop_token stop) = 0;

  // How often, so far, a query has taken a segment's share of an aggregate in place of its rows.
  virtual std::uint64_t segments_reused() const = 0;
  // And how often one has read a column of text as codes.
  virtual std::uint64_t columns_coded() const = 0;

  // Interrupts running queries and refuses new ones, with kUnavailable. Does not wait.
  virtual void Shutdown() = 0;
};

}  // namespace parallax::engine

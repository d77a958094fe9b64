#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "flow/connectors/endpoint.h"
#include "flow/connectors/services.h"
#include "lang/dataflow/compiler.h"

namespace parallax::flow {

namespace dataflow = lang::dataflow;
using dataflow::Marker;
using Row = std::span<const plan::Value>;

// What a sink has done so far. It commits with the sink's output.
struct Progress {
  // The `layout` of a mirror whose rows cannot be relied on, but are still its own.
  static constexpr std::int64_t kSpoiled = 1;

  std::string Encode() const;
  static Progress Decode(std::string_view text);
  // In the order of the members. None is negative.
  std::array<std::int64_t*, 6> numbers() {
    return {&commits, &run, &sequence, &lineage, &layout, &collides};
  }

  std::int64_t commits = 0;
  std::int64_t run = 0;       // The number of the last.
  std::int64_t sequence = 0;  // Its sources were read as of this one.
  std::int64_t lineage = 0;   // A hash of all that must stay the same for `sequence` to count.
  std::int64_t layout = 0;    // A hash of a mirror's columns. 0 if the sink is no mirror.
  std::int64_t collides = 0;  // 1 once two rows of a mirror have had one key.
};

// One commit to a sink.
//
// A *mirror* is the sink of a continuous flow that holds just what a run from nothing would leave.
// Its rows are known by their keys or, with no keys, by all their values.
struct Load {
  bool is_mirror() const { return progress.layout != 0; }

  std::vector<dataflow::Column> columns;
  std::vector<std::size_t> keys;  // Among the columns.
  bool has_markers = false;       // Otherwise every row is an insert.
  bool replaces = false;          // What the sink has written goes; if it truncates, all goes.
  bool may_clear = false;         // The sink truncates, or is a mirror already.
  Progress progress;              // The target sets `collides`.
  std::stop_token stop;

  // Rows that a mirror was once given and is to lose. They come first. May be null.
  std::function<Status(const std::function<Status(Row)>&)> retractions;
  // They take effect in order.
  std::function<Status(const std::function<Status(Row, Marker)>&)> rows;
};

// The place that a sink writes to. Not thread-safe, and of no use after a failure.
class Target {
 public:
  virtual ~Target() = default;

  // Comes before each Commit. It finishes one that a crash has cut short.
  [[nodiscard]] virtual Result<Progress> Open(const std::stop_token& stop) = 0;

  // Takes the load exactly once, and is durable on return. Fails with Diverged if it cannot take a
  // retraction, and must then be given the whole output.
  [[nodiscard]] virtual Status Commit(const Load& load) = 0;
};

// `owner` stands for one sink of one flow, on any server, and is fit for a file's name.
std::unique_ptr<Target> MakeContainerTarget(const Services& services, Endpoint sink,
                                            std::string owner);
std::unique_ptr<Target> MakeKustoTarget(const Services& services, Endpoint sink, std::string owner);
std::unique_ptr<Target> MakePostgresTarget(Endpoint sink, std::string owner);
std::unique_ptr<Target> MakeDeltaTarget(const Services& services, Endpoint sink, std::string owner);
std::unique_ptr<Target> MakeFolderTarget(const Services& services, Endpoint sink,
                                         std::string owner);

// Removes what a sink of a deleted flow has kept in the server.
[[nodiscard]] Status ForgetFolderTarget(const Services& services, std::string_view owner);
[[nodiscard]] Status ForgetContainerTarget(const Services& services, const Endpoint& sink,
                                           std::string_view owner);

[[nodiscard]] std::unexpected<Error> Diverged();
bool IsDiverged(const Error& error);

// Whether the same write may succeed later, so that it is not to be given up.
bool MayPass(const Error& error);

// For a mirror that would replace rows that are not its own.
[[nodiscard]] std::unexpected<Error> NotEmpty(const Endpoint& sink);

// For a target that can only append.
[[nodiscard]] Status RefuseRetractions(const Load& load);

}  // namespace parallax::flow

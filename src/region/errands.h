#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>

#include "base/result.h"
#include "feed/follower.h"
#include "index/indexes.h"
#include "lake/lake.h"
#include "store/store.h"

// Changes to a lake that its log does not imply, which each region must make to its own.
namespace parallax::region {

enum class ErrandKind : std::uint8_t {
  kPurgeRows,       // Takes their _rids.
  kEraseHistory,    // Of the store.
  kRepresentation,  // Takes its name.
  kPlainType,       // Takes a path and a type.
};

// Call it once the primary has made the change.
[[nodiscard]] Status TellRegions(store::Store& store, ErrandKind kind, store::ContainerId container,
                                 std::span<const std::string> arguments = {});

// Runs the errands that the store has been sent, in order, and retries one that fails. All that it
// is given must outlive it.
class ErrandRunner {
 public:
  ErrandRunner(store::Store& store, lake::Lake& lake, index::Indexes& indexes);

 private:
  [[nodiscard]] Status RunAll(const std::stop_token& stop);
  [[nodiscard]] Status Run(std::string_view errand, const std::stop_token& stop);

  store::Store& store_;
  lake::Lake& lake_;
  index::Indexes& indexes_;
  std::string last_error_;
  feed::Follower follower_;
};

}  // namespace parallax::region

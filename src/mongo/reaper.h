#pragma once

#include <chrono>
#include <map>
#include <stop_token>

#include "feed/follower.h"
#include "mongo/collections.h"

namespace parallax::mongo {

// Removes, in the background, the documents that TTL indexes expire and what is left of dropped
// collections. It looks once a second, and spends at most a tenth of its time on any collection.
class Reaper {
 public:
  // `collections` must outlive it.
  explicit Reaper(Collections& collections);

 private:
  // Gives true if there may be more to do even with no new commit.
  bool Step(const std::stop_token& stop);
  [[nodiscard]] Status ExpireDocuments(const store::Container& container,
                                       const std::stop_token& stop);

  Collections& collections_;
  // Used by follower_ alone.
  std::map<store::ContainerId, std::chrono::steady_clock::time_point> resting_until_;
  feed::Follower follower_;
};

}  // namespace parallax::mongo

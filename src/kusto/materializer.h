#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "feed/follower.h"
#include "kusto/service.h"
#include "kusto/summary.h"
#include "store/types.h"

namespace parallax::kusto {

// Keeps a ViewState for each materialized view that can have one, by merging the state of its
// source's new rows into it. Queries merge what is left themselves, so they never wait for this,
// and stay right if it fails.
class Materializer {
 public:
  // `service` must outlive it.
  explicit Materializer(Service& service);

 private:
  // What is remembered of a state between steps.
  struct Pace {
    store::Sequence span = 0;  // How much of the log to take at once.
    std::string error;         // The last, until a step succeeds.
    Timestamp retry;
  };

  bool Step(const std::stop_token& stop);
  // Gives whether the view is to have a state.
  Result<bool> Advance(const Directory& directory, const Entity& view, const Summary& summary,
                       Pace& pace, const std::stop_token& stop);

  Service& service_;
  std::map<std::string, Pace> paces_;  // By the state's mark.
  feed::Follower follower_;
};

}  // namespace parallax::kusto

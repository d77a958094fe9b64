#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <thread>

#include "store/store.h"

namespace parallax::feed {

// A thread that runs a step at once, and again after commits. It sleeps while there are none.
class Follower {
 public:
  // Gives true if it has work left, so that it must run again even without a commit.
  using Step = std::function<bool(const std::stop_token&)>;

  // Steps start at least `pace` apart, so that a busy store is followed in batches.
  // Destruction asks the step to stop, and waits for it.
  Follower(const store::Store& store, std::string name, std::chrono::milliseconds pace, Step step);

 private:
  std::jthread thread_;
};

}  // namespace parallax::feed

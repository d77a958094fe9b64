#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "base/thread_pool.h"

namespace parallax {

// Work that is done in steps on a pool, never two at once. Other tasks get their turn between
// steps. Thread-safe. Must be owned by a shared_ptr.
class Errand : public std::enable_shared_from_this<Errand> {
 public:
  using Step = std::function<bool()>;  // Gives true if there is more.

  Errand(ThreadPool& threads, Step step) : threads_(threads), step_(std::move(step)) {}

  // Makes sure that a step starts after this call.
  void Request() {
    if (requests_++ == 0) Queue();
  }

 private:
  void Queue() {
    threads_.Submit([self = shared_from_this()] {
      const std::size_t served = self->requests_;
      if (self->step_() || self->requests_.fetch_sub(served) > served) self->Queue();
    });
  }

  ThreadPool& threads_;
  const Step step_;
  std::atomic<std::size_t> requests_ = 0;
};

}  // namespace parallax

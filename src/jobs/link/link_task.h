#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "jobs/link/cosmos_account.h"
#include "jobs/link/services.h"
#include "jobs/task.h"

namespace parallax::jobs::link {

// Where a link's task meets those who wait for it. It outlasts any one task.
struct Rendezvous {
  Throttle throttle;

  std::mutex mutex;  // Guards all below.
  std::condition_variable_any changed;
  // Requests to catch up are numbered. One is met when all that the source had by then is on disk.
  std::uint64_t requested = 0;
  std::uint64_t met = 0;
  std::string omission;  // What the link left out as of then, in a sentence. Empty if nothing.
};

// `services` must outlive the result.
std::shared_ptr<Task> MakeLinkTask(const Services& services, Settings settings,
                                   std::shared_ptr<Rendezvous> rendezvous);

}  // namespace parallax::jobs::link

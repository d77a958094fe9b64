#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "jobs/runtime.h"
#include "store/store.h"

namespace parallax::jobs::mirror {

// How a target compares with what its source calls for.
struct Comparison {
  std::int64_t source_documents = 0;
  std::int64_t target_documents = 0;

  std::int64_t missing = 0;
  std::int64_t different = 0;
  std::int64_t extra = 0;
  std::int64_t left_out = 0;          // Those that the job itself reports.
  std::vector<std::string> examples;  // A sentence for each of the first few.

  bool is_equal() const { return missing + different + extra + left_out == 0; }
};

// Whether the job is a view, or a copy into a container.
bool IsMirror(const JobStatus& job);

// Waits for the job to catch up, and then works its target out again from its source, as both were
// at one moment. Writes may go on meanwhile. Its memory does not grow with the containers.
[[nodiscard]] Result<Comparison> Verify(store::Store& store, Runtime& jobs, std::string_view name,
                                        std::size_t most_examples, const std::stop_token& stop);

}  // namespace parallax::jobs::mirror

#include "jobs/pipeline.h"

#include "base/text.h"

namespace parallax::jobs {

Result<Checkpoint> Checkpoint::Decode(std::string_view text) {
  if (const auto sequence = ParseNumber<store::Sequence>(text)) return Checkpoint{*sequence};
  return Fail(ErrorCode::kCorruption, "a job's checkpoint is damaged");
}

void Batch::Truncate(std::size_t count) {
  if (count >= events.size()) return;
  checkpoint = {events[count].change.stamp.sequence - 1};
  events.resize(count);
  is_last = false;
}

}  // namespace parallax::jobs

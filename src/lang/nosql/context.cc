#include "lang/nosql/context.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"

namespace parallax::lang::nosql {

Context::Context(Duration time_limit, std::stop_token stop)
    : time_limit_(time_limit), stop_(std::move(stop)) {}

Value Context::Fail(std::unexpected<Error> failure) {
  if (ok()) error_ = std::move(failure).error();
  return {};
}

bool Context::Hold(std::size_t bytes) {
  held_bytes_ += static_cast<std::ptrdiff_t>(bytes);
  return Spend(bytes);
}

bool Context::Allow(std::size_t value_bytes) {
  if (value_bytes > limits::kComputedTextBytes) {
    Fail(parallax::Fail(ErrorCode::kExhausted, "the query makes a value of more than {} MiB",
                        limits::kComputedTextBytes / limits::kMebibyte));
  }
  return ok();
}

bool Context::CheckBudget() {
  work_ = 0;
  elapsed_ = std::chrono::steady_clock::now() - start_;
  if (stop_.stop_requested())
    Fail(parallax::Fail(ErrorCode::kCancelled, "the query was cancelled"));
  if (elapsed_ > time_limit_) {
    Fail(parallax::Fail(ErrorCode::kExhausted, "the query took more than {} seconds for one page",
                        std::chrono::duration<double>(time_limit_).count()));
  }
  const std::size_t bytes = std::max<std::ptrdiff_t>(held_bytes_ + Value::BytesInUse(), 0);
  if (bytes > limits::kNoSqlMemoryBytes) {
    Fail(parallax::Fail(ErrorCode::kExhausted, "the query needs more than {} MiB of memory",
                        limits::kNoSqlMemoryBytes / limits::kMebibyte));
  }
  if (!claim || !ok()) return ok();
  if (Status room = claim->Resize(bytes); !room) Fail(std::unexpected(std::move(room).error()));
  return ok();
}

}  // namespace parallax::lang::nosql

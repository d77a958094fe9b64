#pragma once

#include <cstddef>
#include <utility>

#include "base/limits.h"
#include "base/memory.h"
#include "base/result.h"

namespace parallax::sql {

// The memory that one session holds in variables, tables and prepared statements.
struct Allowance {
  std::size_t used_bytes = 0;
  memory::Claim claim{memory::Use::kKept, "the session"};
};

// A share of an allowance, which is given back on destruction.
class Charge {
 public:
  explicit Charge(Allowance& allowance) : allowance_(&allowance) {}
  Charge(Charge&& other) noexcept
      : allowance_(other.allowance_), bytes_(std::exchange(other.bytes_, 0)) {}
  Charge& operator=(Charge&& other) noexcept {
    std::swap(allowance_, other.allowance_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Charge() { allowance_->claim.Insist(allowance_->used_bytes -= bytes_); }

  Allowance& allowance() const { return *allowance_; }
  std::size_t bytes() const { return bytes_; }

  // Changes nothing if it fails.
  [[nodiscard]] Status Resize(std::size_t bytes) {
    if (allowance_->used_bytes - bytes_ + bytes > limits::kSqlSessionBytes) {
      return Fail(ErrorCode::kTooLarge,
                  "a session's variables, tables and prepared statements are limited to {} MiB",
                  limits::kSqlSessionBytes / limits::kMebibyte);
    }
    RETURN_IF_ERROR(allowance_->claim.Resize(allowance_->used_bytes - bytes_ + bytes));
    allowance_->used_bytes += bytes - std::exchange(bytes_, bytes);
    return {};
  }

 private:
  Allowance* allowance_;
  std::size_t bytes_ = 0;
};

}  // namespace parallax::sql

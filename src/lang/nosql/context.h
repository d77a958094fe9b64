#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "base/clock.h"
#include "base/memory.h"
#include "base/result.h"
#include "base/text.h"
#include "lang/nosql/value.h"

namespace re2 {
class RE2;
}

namespace parallax::lang::nosql {

class WordFinder;

// The time and memory of one request, and its first failure. Expressions give plain values, which
// keeps them fast; so a failure is noted here, the expression gives undefined, and every loop ends
// at its next Spend. Must stay on the thread that made it.
class Context {
 public:
  using Duration = std::chrono::steady_clock::duration;

  explicit Context(Duration time_limit, std::stop_token stop = {});

  bool ok() const { return !error_; }
  Status status() const { return error_ ? Status(std::unexpected(*error_)) : Status(); }
  Error& error() { return *error_; }  // Requires a failure.

  // Gives undefined.
  Value Fail(std::unexpected<Error> failure);

  // Counts one step of work, over so many bytes. Gives ok().
  bool Spend(std::size_t bytes = 0) {
    work_ += 1 + bytes / 32;
    return work_ < kWorkPerCheck ? ok() : CheckBudget();
  }

  // Counts memory that is not in a Value. Release gives it back.
  bool Hold(std::size_t bytes);
  void Release(std::size_t bytes) { held_bytes_ -= static_cast<std::ptrdiff_t>(bytes); }

  // Fails if one value may not be so large. Gives ok().
  bool Allow(std::size_t value_bytes);

  // As of a recent Spend.
  Duration elapsed() const { return elapsed_; }

  Timestamp now;  // The same for every row of a query.
  bool is_planar = false;
  // Only for a client's query. Other work must give the same outcome however busy the server is.
  std::optional<memory::Claim> claim;
  StringMap<std::shared_ptr<const re2::RE2>> patterns;
  std::vector<std::shared_ptr<WordFinder>> word_finders;  // By language.

 private:
  static constexpr std::size_t kWorkPerCheck = 1024;

  bool CheckBudget();

  std::optional<Error> error_;
  std::size_t work_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Duration time_limit_;
  std::stop_token stop_;
  Duration elapsed_{};
  std::ptrdiff_t held_bytes_ = -Value::BytesInUse();
};

}  // namespace parallax::lang::nosql

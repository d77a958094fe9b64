#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "document/bson.h"

namespace parallax::lang::mongo {

// Documents, one at a time. Not thread-safe, but it may move between threads.
class Stream {
 public:
  virtual ~Stream() = default;

  // The next document, valid until the next call, or a missing value at the end.
  virtual Result<bson::Value> Next() = 0;
};

using StreamPtr = std::unique_ptr<Stream>;

StreamPtr StreamOf(std::vector<std::string> documents);

// A stream whose Next is `next`, which may hold any state.
template <typename Function>
StreamPtr StreamFrom(Function next) {
  class Calling final : public Stream {
   public:
    explicit Calling(Function next) : next_(std::move(next)) {}
    Result<bson::Value> Next() override { return next_(); }

   private:
    Function next_;
  };
  return std::make_unique<Calling>(std::move(next));
}

// Calls `visit` with each document that is left, until that fails.
template <typename Visit>
Status Drain(Stream& stream, const Visit& visit) {
  while (true) {
    ASSIGN_OR_RETURN(const bson::Value document, stream.Next());
    if (!document.exists()) return {};
    RETURN_IF_ERROR(visit(document));
  }
}

}  // namespace parallax::lang::mongo

#pragma once

#include <memory>
#include <string>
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

}  // namespace parallax::lang::mongo

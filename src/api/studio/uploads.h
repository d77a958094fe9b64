#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "api/common/backpressure.h"
#include "base/result.h"
#include "net/http.h"
#include "store/store.h"

namespace parallax::api::studio {

// Files that browsers send in pieces. Each waits in a folder until it is whole, and is then read by
// the code of `parallax import`, which goes through some formats twice. Thread-safe.
class Uploads {
 public:
  // Removes what an earlier run left in `folder`. The others must outlive it.
  Uploads(std::filesystem::path folder, store::Store& store, Backpressure& backpressure);

  // Takes the file's {name}, and gives the {id} of an empty upload.
  [[nodiscard]] Result<std::string> Begin(std::string_view body) const;
  [[nodiscard]] Result<std::string> Append(std::string_view id, std::string_view piece) const;
  [[nodiscard]] Result<std::string> Discard(std::string_view id) const;

  // Imports the file and removes it. Sends lines of JSON as it goes: {stage, fraction, totals},
  // {remark} for each rejection or note, and at last {isDone, totals}, with any {error} that cut it
  // short.
  [[nodiscard]] Result<std::string> Import(std::string_view id, const net::Request& request,
                                           const std::stop_token& stop) const;

 private:
  Result<std::filesystem::path> PathOf(std::string_view id) const;

  const std::filesystem::path folder_;
  store::Store& store_;
  Backpressure& backpressure_;
};

}  // namespace parallax::api::studio

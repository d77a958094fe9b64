#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "jobs/pipeline.h"
#include "jobs/preset.h"

namespace parallax::jobs::trigger {

struct Message {
  std::vector<std::string> headers;
  std::string body;
};

// Lays a batch out as an HTTP request, signed in the way of Standard Webhooks if there is a secret.
class MessageFormat {
 public:
  // From the fields format, binding, function, secret and headers.
  [[nodiscard]] static Result<MessageFormat> Of(const Definition& definition);

  // The body of each event is the JSON to send for it. Requires at least one.
  Message Compose(std::span<const Event> events, Timestamp now) const;

 private:
  std::string ForFunctionsHandler(std::string_view changes, Timestamp now) const;

  JobId id_ = 0;
  std::string name_;
  std::string database_;
  std::string container_;
  std::string binding_;  // Empty for plain JSON.
  std::string function_;
  std::string signing_key_;
  std::vector<std::string> headers_;
};

}  // namespace parallax::jobs::trigger

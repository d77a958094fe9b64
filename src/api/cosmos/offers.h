#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "document/value.h"

// Throughput is recorded and given back, and throttles nothing.
namespace parallax::api::cosmos {

struct Throughput {
  std::int64_t units = 400;  // Request units a second. With autoscale, the most.
  bool is_autoscale = false;
  std::string upgrade_policy;  // JSON, or empty.

  // From the headers of a request that creates a database or a container. Nothing if they are
  // silent.
  [[nodiscard]] static Result<std::optional<Throughput>> AskedFor(const Call& call);

  // From an offer's `content`.
  [[nodiscard]] static Result<Throughput> OfContent(const document::Value& content);
  std::string Content() const;

  std::int64_t least_units() const { return is_autoscale ? 1000 : 400; }
  // Autoscale rests at a tenth of its most.
  std::int64_t resting_units() const { return is_autoscale ? units / 10 : units; }
};

// Gives a new database or container its offer, if it has asked for one.
[[nodiscard]] Status AddOffer(const Call& call, store::ParentId owner,
                              const std::optional<Throughput>& throughput);

}  // namespace parallax::api::cosmos

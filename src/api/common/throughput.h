#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "document/value.h"
#include "store/store.h"

// Throughput is recorded and given back, and throttles nothing. Its record, an *offer*, is a child
// of its database or container, and so goes when that does.
namespace parallax::api {

inline constexpr std::string_view kOffers = "offers";

struct Throughput {
  std::int64_t units = 400;  // Request units a second. With autoscale, the most.
  bool is_autoscale = false;
  std::string upgrade_policy;  // JSON, or empty.

  // Refuses a figure that Cosmos would.
  [[nodiscard]] static Result<Throughput> Checked(Throughput throughput);
  [[nodiscard]] static Result<Throughput> OfAutoscale(const document::Value& settings);
  // From an offer's `content`.
  [[nodiscard]] static Result<Throughput> OfContent(const document::Value& content);
  [[nodiscard]] static Result<Throughput> OfOffer(const store::Child& offer);

  store::Child OfferFor(store::ParentId owner) const;

  std::int64_t least_units() const { return is_autoscale ? 1000 : 400; }
  // Autoscale rests at a tenth of its most.
  std::int64_t resting_units() const { return is_autoscale ? units / 10 : units; }
};

// Gives a database or container its offer, if it has asked for one.
[[nodiscard]] Status PutOffer(store::Store& store, store::ParentId owner,
                              const std::optional<Throughput>& throughput);

}  // namespace parallax::api

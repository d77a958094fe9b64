#pragma once

#include <cstdint>
#include <optional>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "store/item.h"
#include "store/transaction.h"

namespace parallax::api::cosmos {

// One change to one document, with Cosmos's rules for when it is allowed.
struct DocumentWrite {
  enum class Kind : std::uint8_t { kCreate, kUpsert, kReplace, kDelete };

  Kind kind = Kind::kCreate;
  store::DocumentKey target;
  // Empty for a delete. A replacement with another id moves the document to that id.
  std::optional<store::Item> item;
  Conditions conditions;

  // Gives the HTTP status of a success.
  [[nodiscard]] Result<int> Apply(store::Transaction& transaction) const;
};

[[nodiscard]] std::unexpected<Error> NoSuchDocument();

}  // namespace parallax::api::cosmos

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>

#include "api/cosmos/call.h"
#include "api/cosmos/resource_token.h"
#include "api/cosmos/signature.h"
#include "base/result.h"

// Who is calling, and whether they may. Routes check nothing of this themselves.
namespace parallax::api::cosmos {

// Who may use a route, beside those who hold the account key.
//
// A token *covers* a request if its permission is on the resource that the path names, or on that
// resource's container. One that is bound to a partition covers only requests about documents, and
// only if their headers name that partition. So a route that takes tokens must reach no document
// outside the partition key header or, for a list, outside KeySpanOf.
enum class Access : std::uint8_t {
  kOwner,     // No one.
  kInspect,   // The read-only key.
  kConnect,   // The read-only key, and any token.
  kDescribe,  // The read-only key, and a token for anything in the container.
  kRead,      // The read-only key, and a token that covers the request.
  kWrite,     // A token of mode All that covers the request.
  kExecute,   // A token of mode All that would cover any write to the partition.
};

inline bool Changes(Access access) {
  return access == Access::kOwner || access == Access::kWrite || access == Access::kExecute;
}

using Caller = std::variant<Signer, Grant>;

// `steps` are those of the request's path. Needs none of the call's resources.
[[nodiscard]] Result<Caller> Authenticate(const Call& call, std::span<const std::string> steps);

[[nodiscard]] Status Authorize(const Caller& caller, Access access, const Call& call);

// For the audit log. `catalog` is the one that the caller was authenticated by.
std::string TitleOf(const Caller& caller, const store::Catalog& catalog);

// For a token that does not reach a resource, whether or not there is one.
[[nodiscard]] std::unexpected<Error> NotCovered();

}  // namespace parallax::api::cosmos

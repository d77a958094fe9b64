#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "document/json_writer.h"
#include "store/catalog.h"

// Scripts, users and permissions. The store keeps each as a child whose kind is the name of its
// feed, and one set of routes serves them all.
namespace parallax::api::cosmos {

struct ChildKind {
  std::string_view feed;
  std::string_view list_name;
  std::string_view noun;
  std::uint64_t rid_type = 0;  // The top four bits of a rid's last part.
  // Checks a resource that a client has sent, and adds what is to be kept to an open object.
  Status (*keep)(const Call&, const document::Value& resource, document::JsonWriter&) = nullptr;
  // May refuse a child because of its siblings, among which is any version that it replaces.
  Status (*admit)(const store::Child&, const store::Children& siblings) = nullptr;
  // Adds to a reply's open object what is not kept.
  Status (*decorate)(const Call&, const store::Child&, document::JsonWriter&) = nullptr;

  // Requires the feed of a kind.
  static const ChildKind& Of(std::string_view feed);
};

// The parent of the children in the call's feed.
struct Parent {
  store::ParentId id = 0;
  std::string rid;
  std::string self_link;

  static Parent Of(const Call& call);
};

// Requires a child of the call's database, container or user.
std::string RidOf(const Call& call, const store::Child& child);

// The child that the call's feed and id name. Never null.
[[nodiscard]] Result<const store::Child*> FindChild(const Call& call);

[[nodiscard]] std::unexpected<Error> NoSuchChild(std::string_view feed, std::string_view name);

}  // namespace parallax::api::cosmos

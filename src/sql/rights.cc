#include "sql/rights.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"
#include "base/text.h"

namespace parallax::sql {
namespace {

using metastore::Entry;
using metastore::Kind;
using On = Permission::On;

constexpr auto kTargetNames =
    std::to_array<std::string_view>({"DATABASE", "SCHEMA", "OBJECT", "CREDENTIAL"});

}  // namespace

metastore::Id ObjectIdOf(const Entry& entry) {
  return ParseNumber<metastore::Id>(entry.option(kObjectId)).value_or(entry.id);
}

Entry GrantEntry(metastore::Id holder, const Permission& permission) {
  const std::string_view on = kTargetNames[std::to_underlying(permission.on)];
  return {.kind = Kind::kGrant,
          .parent = holder,
          .name = Formatted("{} {} {}", permission.name, on, permission.target),
          .options = {{"PERMISSION", permission.name},
                      {"ON", std::string(on)},
                      {"TARGET", std::to_string(permission.target)},
                      {"STATE", permission.is_denied ? "DENY" : "GRANT"}}};
}

std::vector<Permission> GrantsOf(const metastore::Snapshot& entries, metastore::Id holder) {
  std::vector<Permission> permissions;
  for (const Entry& grant : entries.List(Kind::kGrant, holder)) {
    const auto* on = std::ranges::find(kTargetNames, grant.option("ON"));
    permissions.push_back({.on = static_cast<On>(on - kTargetNames.begin()),
                           .target = ParseNumber<std::int64_t>(grant.option("TARGET")).value_or(-1),
                           .name = std::string(grant.option("PERMISSION")),
                           .is_denied = grant.option("STATE") != "GRANT"});
  }
  return permissions;
}

std::vector<Permission> GrantsOn(const metastore::Snapshot& entries, metastore::Id database,
                                 metastore::Id object) {
  std::vector<metastore::Id> holders = {database};
  for (const Kind kind : {Kind::kUser, Kind::kRole}) {
    for (const Entry& principal : entries.List(kind, database)) holders.push_back(principal.id);
  }
  std::vector<Permission> permissions;
  for (const metastore::Id holder : holders) {
    for (Permission& permission : GrantsOf(entries, holder)) {
      if (permission.on != On::kObject || std::cmp_not_equal(permission.target, object)) continue;
      permission.grantee = holder;
      permissions.push_back(std::move(permission));
    }
  }
  return permissions;
}

std::optional<Entry> FindUserOf(const metastore::Snapshot& entries, metastore::Id database,
                                metastore::Id login) {
  for (Entry& user : entries.List(Kind::kUser, database)) {
    if (ParseNumber<metastore::Id>(user.option(kLoginId)) == login) return std::move(user);
  }
  return std::nullopt;
}

Rights::Rights(const metastore::Snapshot& entries, metastore::Id login, metastore::Id database)
    : user_(FindUserOf(entries, database, login)) {
  if (!user_ && database != metastore::kServer) return;
  permissions_ = GrantsOf(entries, database);
  permissions_.append_range(GrantsOf(entries, user_ ? user_->id : login));
  if (!user_) return;
  for (const Entry& membership : entries.List(Kind::kMembership, user_->id)) {
    roles_.push_back(FoldCase(membership.name));
    if (const auto role = entries.Find(Kind::kRole, database, membership.name)) {
      permissions_.append_range(GrantsOf(entries, role->id));
    }
  }
}

bool Rights::IsMemberOf(std::string_view role) const {
  const std::string folded = FoldCase(role);
  return folded == kPublic || std::ranges::contains(roles_, folded);
}

bool Rights::MayRead(const Object& object) const {
  const std::array answers = {Allows(On::kDatabase, 0), Allows(On::kSchema, object.schema.number),
                              Allows(On::kObject, object.id)};
  if (std::ranges::contains(answers, false) || IsMemberOf(kDeniedReader)) return false;
  return std::ranges::contains(answers, true) || IsMemberOf(kDataReader);
}

bool Rights::MayUseCredential(metastore::Id credential) const {
  return Allows(On::kCredential, credential).value_or(false);
}

std::optional<bool> Rights::Allows(On on, std::int64_t target) const {
  std::optional<bool> answer;
  for (const Permission& permission : permissions_) {
    if (permission.on != on || permission.target != target) continue;
    answer = answer.value_or(true) && !permission.is_denied;
  }
  return answer;
}

}  // namespace parallax::sql

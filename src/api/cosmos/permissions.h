#pragma once

#include "api/cosmos/call.h"
#include "base/result.h"
#include "document/json_writer.h"
#include "store/catalog.h"

// Users and their permissions, as kinds of child. ChildKind says what each of these must do.
namespace parallax::api::cosmos {

Status KeepUser(const Call& call, const document::Value& resource, document::JsonWriter& json);
Status DecorateUser(const Call& call, const store::Child& user, document::JsonWriter& json);

Status KeepPermission(const Call& call, const document::Value& resource,
                      document::JsonWriter& json);
Status AdmitPermission(const store::Child& permission, const store::Children& siblings);
Status DecoratePermission(const Call& call, const store::Child& permission,
                          document::JsonWriter& json);

}  // namespace parallax::api::cosmos

#pragma once

#include <string_view>

#include "api/mongo/commands.h"
#include "base/result.h"

namespace parallax::api::mongo {

// Records the command if it is administrative, or was refused for want of a login.
void AuditCommand(const Call& call, const Command& command, const Status& outcome);

// For a write to a collection that did not exist when it began.
void AuditAnyCreation(const Call& call, std::string_view database, std::string_view collection);

}  // namespace parallax::api::mongo

#include "api/mongo/commands.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "store/replication.h"

namespace parallax::api::mongo {
namespace {

constexpr auto kCommands = [] {
  using enum Access;
  using enum Pace;
  return std::to_array<Command>({
      {"aggregate", kRead, kSlow, Aggregate},
      {"buildInfo", kAnyone, kQuick, BuildInfo},
      {"buildinfo", kAnyone, kQuick, BuildInfo},
      {"bulkWrite", kWrite, kBatched, BulkWrite},
      {"collMod", kWrite, kLong, CollMod},
      {"collStats", kRead, kQuick, CollStats},
      {"collstats", kRead, kQuick, CollStats},
      {"connectionStatus", kAnyone, kQuick, ConnectionStatus},
      {"count", kRead, kSlow, Count},
      {"create", kWrite, kSlow, Create},
      {"createIndexes", kWrite, kLong, CreateIndexes},
      {"customAction", kRead, kLong, CustomAction},  // Each action has a rule of its own.
      {"dbStats", kRead, kSlow, DbStats},
      {"dbstats", kRead, kSlow, DbStats},
      {"delete", kWrite, kBatched, Delete},
      {"deleteIndexes", kWrite, kLong, DropIndexes},
      {"distinct", kRead, kSlow, Distinct},
      {"drop", kWrite, kSlow, Drop},
      {"dropDatabase", kWrite, kSlow, DropDatabase},
      {"dropIndexes", kWrite, kLong, DropIndexes},
      {"enableSharding", kWrite, kQuick, Ping},
      {"endSessions", kAnyone, kQuick, EndSessions},
      {"explain", kRead, kSlow, Explain},
      {"find", kRead, kQuick, Find},
      {"findAndModify", kWrite, kQuick, FindAndModify},
      {"findandmodify", kWrite, kQuick, FindAndModify},
      {"getLog", kRead, kQuick, GetLog},
      {"getMore", kRead, kQuick, GetMore},
      {"getParameter", kRead, kQuick, GetParameter},
      {"hello", kAnyone, kQuick, Hello},
      {"insert", kWrite, kBatched, Insert},
      {"isMaster", kAnyone, kQuick, Hello},
      {"ismaster", kAnyone, kQuick, Hello},
      {"killCursors", kRead, kSlow, KillCursors},
      {"killSessions", kRead, kQuick, EndSessions},
      {"listCollections", kRead, kSlow, ListCollections},
      {"listCommands", kAnyone, kQuick, ListCommands},
      {"listDatabases", kRead, kSlow, ListDatabases},
      {"listIndexes", kRead, kQuick, ListIndexes},
      {"logout", kAnyone, kQuick, Logout},
      {"ping", kAnyone, kQuick, Ping},
      {"refreshSessions", kRead, kQuick, RefreshSessions},
      {"saslContinue", kAnyone, kQuick, SaslContinue},
      {"saslStart", kAnyone, kQuick, SaslStart},
      {"serverStatus", kRead, kQuick, ServerStatus},
      {"shardCollection", kWrite, kSlow, ShardCollection},
      {"startSession", kRead, kQuick, StartSession},
      {"update", kWrite, kBatched, Update},
      {"whatsmyuri", kAnyone, kQuick, WhatsMyUri},
  });
}();
static_assert(std::ranges::is_sorted(kCommands, {}, &Command::name));

constexpr std::string_view kLackedCommands =
    " abortTransaction applyOps authenticate cloneCollectionAsCapped commitTransaction compact"
    " connPoolStats convertToCapped createRole createSearchIndexes createUser currentOp dataSize"
    " dbHash dropAllRolesFromDatabase dropAllUsersFromDatabase dropRole dropSearchIndex dropUser"
    " filemd5 fsync fsyncUnlock getCmdLineOpts getDefaultRWConcern grantRolesToUser hostInfo"
    " killAllSessions killOp logRotate mapReduce mapreduce planCacheClear profile reIndex"
    " renameCollection replSetGetConfig replSetGetStatus replSetInitiate revokeRolesFromUser"
    " rolesInfo setFeatureCompatibilityVersion setParameter shutdown top updateRole"
    " updateSearchIndex updateUser usersInfo validate ";

}  // namespace

Result<const Command*> FindCommand(std::string_view name) {
  const auto* found = std::ranges::lower_bound(kCommands, name, {}, &Command::name);
  if (found != kCommands.end() && found->name == name) return found;
  if (kLackedCommands.contains(Formatted(" {} ", name)))
    return Unsupported(Formatted("the command {}", name));
  return Refuse(Code::kCommandNotFound, "no such command: '{}'", Abbreviate(name));
}

Status CheckAccess(const Call& call, Access access) {
  const std::optional<KeyRole> role = call.client().role();
  if (access == Access::kWrite && role == KeyRole::kAccount)
    return call.services().store().replication().CheckWritable();
  if (access == Access::kAnyone || role == KeyRole::kAccount) return {};
  if (!role) return Refuse(Code::kUnauthorized, "Command {} requires authentication", call.name());
  if (access == Access::kRead) return {};
  return Refuse(Code::kUnauthorized, "not authorized to execute {}: this is the read-only key",
                call.name());
}

Handled ListCommands(Call& call) {
  bson::Builder& reply = call.reply().BeginObject("commands");
  for (const Command& command : kCommands)
    reply.BeginObject(command.name)
        .Boolean("requiresAuth", command.access != Access::kAnyone)
        .End();
  reply.End();
  return {};
}

}  // namespace parallax::api::mongo

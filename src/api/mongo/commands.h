#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/mongo/call.h"

namespace parallax::api::mongo {

inline constexpr std::string_view kMongoVersion = "8.0.0";
inline constexpr std::string_view kShardKeyOption = "shardKey";

enum class Access : std::uint8_t {
  kAnyone,  // Even before a login.
  kRead,
  kWrite,  // Not with the read-only key.
};

enum class Pace : std::uint8_t {
  kQuick,    // It starts on the network thread, and asks for another if it would block.
  kBatched,  // The same, and it takes document sequences.
  kSlow,
  kLong,  // It may wait for an index to be built, so it has a thread that no other command needs.
};

// A handler adds its fields to the call's reply.
using Handler = Handled(Call&);

struct Command {
  std::string_view name;
  Access access;
  Pace pace;
  Handler* handler;
};

// Refuses by name those of MongoDB's that Parallax lacks.
[[nodiscard]] Result<const Command*> FindCommand(std::string_view name);

[[nodiscard]] Status CheckAccess(const Call& call, Access access);

Handler ListCommands;

// connection_commands.cc
Handler Hello, Ping, BuildInfo, SaslStart, SaslContinue, Logout, ConnectionStatus, WhatsMyUri;
Handler StartSession, RefreshSessions, EndSessions;

// cursor_commands.cc
Handler GetMore, KillCursors;
// Adds the field `cursor` with the first batch, and keeps the cursor if there may be more.
// A negative `count` asks for the usual number.
[[nodiscard]] Handled SendCursor(Call& call, CursorPointer cursor, std::int64_t count,
                                 bool is_single_batch = false);
// The same for a list, with the batch size that the command's `cursor` asks for.
[[nodiscard]] Handled SendList(Call& call, std::string space, std::vector<std::string> documents);
// From the command's `cursor`. Negative if it gives none.
[[nodiscard]] Result<std::int64_t> FirstBatchSize(const Call& call);

// read_commands.cc and aggregate_command.cc
Handler Find, Count, Distinct, Aggregate, Explain;
// A cursor with a reader, but no documents yet.
CursorPointer NewCursor(Call& call, std::string_view collection);
[[nodiscard]] Result<CursorPointer> OpenAggregate(Call& call);

// write_commands.cc and bulk_write_command.cc
Handler Insert, Update, Delete, FindAndModify, BulkWrite;

// catalog_commands.cc
Handler Create, CollMod, Drop, DropDatabase, ListCollections, ListDatabases;
Handler CreateIndexes, DropIndexes, ListIndexes;
[[nodiscard]] Result<std::vector<CollectionPointer>> CollectionsOf(const Call& call,
                                                                   std::string_view database);
// Adds or replaces the options that `changes` has.
[[nodiscard]] Status SetOptions(const Call& call, const Collection& collection,
                                bson::Value changes);

// custom_actions.cc
Handler CustomAction, ShardCollection;

// status_commands.cc
Handler CollStats, DbStats, ServerStatus, GetParameter, GetLog;
struct Usage {
  std::int64_t documents = 0;
  std::int64_t bytes = 0;
};
Usage UsageOf(const Call& call, const Collection& collection);
void AddCollectionStats(const Call& call, const Collection& collection, std::int64_t scale,
                        bson::Builder& out);

}  // namespace parallax::api::mongo

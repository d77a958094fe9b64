// Cosmos DB's extension commands. A shard key and throughput are recorded and given back.
#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "api/common/throughput.h"
#include "api/mongo/commands.h"
#include "base/text.h"

namespace parallax::api::mongo {
namespace {

Result<std::optional<Throughput>> ReadThroughput(const Fields& fields) {
  const bson::Value autoscale = fields["autoScaleSettings"];
  if (!autoscale.exists()) {
    if (!fields["offerThroughput"].exists()) return std::nullopt;
    return Throughput::Checked({fields.Integer("offerThroughput")});
  }
  if (fields["offerThroughput"].exists())
    return Refuse(Code::kBadValue, "throughput cannot be both manual and autoscale");
  return Throughput::Checked({ClampedInteger(autoscale["maxThroughput"]), true});
}

Status AddThroughput(Call& call, store::ParentId owner) {
  const auto catalog = call.services().store().catalog();
  for (const auto& [name, offer] : catalog->ChildrenOf(owner, kOffers)) {
    ASSIGN_OR_RETURN(const Throughput throughput, Throughput::OfOffer(*offer));
    call.reply().Integer("provisionedThroughput", throughput.resting_units());
    if (throughput.is_autoscale)
      call.reply()
          .BeginObject("autoScaleSettings")
          .Integer("maxThroughput", throughput.units)
          .End();
  }
  return {};
}

// Nothing turns the analytical store off.
Result<std::optional<std::int32_t>> ReadAnalyticalTtl(bson::Value given) {
  const std::int64_t seconds = ClampedInteger(given);
  if (seconds < store::kKeepForever || seconds > std::numeric_limits<std::int32_t>::max() ||
      static_cast<double>(seconds) != given.number()) {
    return Refuse(
        Code::kBadValue,
        "analyticalStorageTtl must be -1 (for ever), 0 (off) or a number of seconds, not {}",
        bson::Describe(given));
  }
  if (seconds == 0) return std::nullopt;
  return static_cast<std::int32_t>(seconds);
}

// The option that records it, as an object.
Result<std::string> ShardKeyOption(std::string_view path) {
  RETURN_IF_ERROR(lang::mongo::ParseFieldPath(path));
  std::string bytes;
  bson::Builder(bytes).String(kShardKeyOption, path).Finish();
  return bytes;
}

Result<Fields> ExpectCollectionAction(const Call& call, Takes shard_key) {
  using enum Takes;
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"collection", kString, kRequired},
                                                     {"shardKey", shard_key},
                                                     {"analyticalStorageTtl", kNumber},
                                                     {"offerThroughput", kNumber},
                                                     {"autoScaleSettings", kObject},
                                                     {"indexes", kArray}}));
  RETURN_IF_ERROR(CheckCollectionName(fields["collection"]));
  for (const bson::Field& request : fields["indexes"])
    RETURN_IF_ERROR(parallax::mongo::IndexDefinition::Parse(request.value));
  return fields;
}

Result<CollectionPointer> NamedCollection(const Call& call, const Fields& fields) {
  const std::string_view name = fields["collection"].string();
  ASSIGN_OR_RETURN(CollectionPointer found,
                   call.services().collections.Find(call.database(), name));
  if (found != nullptr) return found;
  return Refuse(Code::kNamespaceNotFound, "ns does not exist: {}", call.Namespace(name));
}

// Makes those that are new, and only then drops those that are not listed.
Status ReplaceIndexes(Call& call, const Collection& collection, bson::Value requests) {
  if (requests.empty()) return {};
  parallax::mongo::Collections& collections = call.services().collections;
  ASSIGN_OR_RETURN(const CollectionPointer built,
                   collections.CreateIndexes(collection, requests, &call.error_details));
  std::vector<const parallax::mongo::IndexDefinition*> listed = {&built->indexes().front()};
  for (const auto& [position, request] : requests) {
    const bson::Value name = request["name"];
    listed.push_back(built->FindIndex(name.exists() ? name : request["key"]));
  }
  for (const parallax::mongo::IndexDefinition& index : built->indexes()) {
    if (!std::ranges::contains(listed, &index))
      RETURN_IF_ERROR(collections.DropIndexes(*built, bson::Value::String(index.name())));
  }
  return {};
}

Status CreateCollection(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, ExpectCollectionAction(call, Takes::kString));
  ASSIGN_OR_RETURN(const auto throughput, ReadThroughput(fields));
  ASSIGN_OR_RETURN(const auto ttl, ReadAnalyticalTtl(fields["analyticalStorageTtl"]));
  ASSIGN_OR_RETURN(std::string options,
                   fields["shardKey"].exists() ? ShardKeyOption(fields["shardKey"].string()) : "");
  ASSIGN_OR_RETURN(const CollectionPointer made,
                   call.services().collections.Create(
                       call.database(), fields["collection"].string(), std::move(options), ttl));
  RETURN_IF_ERROR(PutOffer(call.services().store(), made->id(), throughput));
  return ReplaceIndexes(call, *made, fields["indexes"]);
}

Status UpdateCollection(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, ExpectCollectionAction(call, Takes::kNothing));
  ASSIGN_OR_RETURN(const auto throughput, ReadThroughput(fields));
  ASSIGN_OR_RETURN(const CollectionPointer collection, NamedCollection(call, fields));
  Services& services = call.services();
  if (fields["analyticalStorageTtl"].exists()) {
    ASSIGN_OR_RETURN(const auto ttl, ReadAnalyticalTtl(fields["analyticalStorageTtl"]));
    RETURN_IF_ERROR(services.collections.Change(
        *collection, [&](const store::Container& current, store::ContainerSettings& settings) {
          settings.analytical_ttl_seconds = ttl;
          return services.keeps_archive(current, settings);
        }));
  }
  RETURN_IF_ERROR(PutOffer(services.store(), collection->id(), throughput));
  return ReplaceIndexes(call, *collection, fields["indexes"]);
}

Status GetCollection(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"collection", Takes::kString, kRequired}}));
  ASSIGN_OR_RETURN(const CollectionPointer collection, NamedCollection(call, fields));
  const store::Container& container = collection->container();
  bson::Builder& reply = call.reply();
  reply.String("database", container.database_name).String("collection", container.name);
  if (const bson::Value path = collection->options()[kShardKeyOption]; path.exists())
    reply.BeginObject("shardKeyDefinition").String(path.string(), "Hash").End();
  if (const auto ttl = container.settings.analytical_ttl_seconds)
    reply.Int32("analyticalStorageTtl", *ttl);
  return AddThroughput(call, container.id);
}

Result<std::optional<Throughput>> ExpectDatabaseAction(const Call& call) {
  return call.Expect({{"offerThroughput", Takes::kNumber}, {"autoScaleSettings", Takes::kObject}})
      .and_then(ReadThroughput);
}

Result<store::DatabaseId> CurrentDatabase(const Call& call) {
  const auto catalog = call.services().store().catalog();
  ASSIGN_OR_RETURN(const store::Database* database, catalog->FindDatabase(call.database()));
  return database->id;
}

Status CreateDatabase(Call& call) {
  ASSIGN_OR_RETURN(const auto throughput, ExpectDatabaseAction(call));
  ASSIGN_OR_RETURN(const auto made, call.services().store().CreateDatabase(call.database()));
  return PutOffer(call.services().store(), made.id, throughput);
}

Status UpdateDatabase(Call& call) {
  ASSIGN_OR_RETURN(const auto throughput, ExpectDatabaseAction(call));
  ASSIGN_OR_RETURN(const store::DatabaseId id, CurrentDatabase(call));
  return PutOffer(call.services().store(), id, throughput);
}

Status GetDatabase(Call& call) {
  RETURN_IF_ERROR(call.Expect({}));
  ASSIGN_OR_RETURN(const store::DatabaseId id, CurrentDatabase(call));
  call.reply().String("database", call.database());
  return AddThroughput(call, id);
}

struct Action {
  std::string_view name;
  Access access;
  Status (*run)(Call&);
};

constexpr auto kActions = std::to_array<Action>({
    {"CreateCollection", Access::kWrite, CreateCollection},
    {"CreateDatabase", Access::kWrite, CreateDatabase},
    {"GetCollection", Access::kRead, GetCollection},
    {"GetDatabase", Access::kRead, GetDatabase},
    {"UpdateCollection", Access::kWrite, UpdateCollection},
    {"UpdateDatabase", Access::kWrite, UpdateDatabase},
});

}  // namespace

Handled CustomAction(Call& call) {
  const std::string_view name = call.command().begin()->value.string();
  const auto* action = std::ranges::find_if(
      kActions, [&](const Action& known) { return EqualsIgnoreAsciiCase(known.name, name); });
  if (action == kActions.end()) return Unsupported("the custom action '" + Abbreviate(name) + "'");
  RETURN_IF_ERROR(CheckAccess(call, action->access));
  RETURN_IF_ERROR(action->run(call));
  return {};
}

Handled ShardCollection(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"key", Takes::kObject, kRequired},
                                                     {"unique", Takes::kNothing},
                                                     {"numInitialChunks", Takes::kCount},
                                                     {"collation", Takes::kCollation}}));
  if (fields["key"].size() != 1) return Unsupported("a shard key that is not one field");
  const std::string_view path = fields["key"].begin()->name;
  ASSIGN_OR_RETURN(const std::string option, ShardKeyOption(path));
  ASSIGN_OR_RETURN(const Space space, SplitNamespace(call.command().begin()->value));
  ASSIGN_OR_RETURN(const CollectionPointer collection,
                   call.services().collections.FindOrCreate(space.database, space.collection));
  const bson::Value current = collection->options()[kShardKeyOption];
  if (current.exists() && current.string() != path) {
    return Refuse(Code::kIllegalOperation, "{} has the shard key '{}' already", collection->name(),
                  current.string());
  }
  RETURN_IF_ERROR(SetOptions(call, *collection, bson::Value::Object(option)));
  call.reply().String("collectionsharded", collection->name());
  return {};
}

}  // namespace parallax::api::mongo

// Databases, collections and indexes.
#include <algorithm>
#include <utility>

#include "api/mongo/commands.h"
#include "base/text.h"

namespace parallax::api::mongo {
namespace {

using lang::mongo::Filter;

Status CheckChoice(const Fields& fields, std::string_view name,
                   std::initializer_list<std::string_view> choices) {
  const bson::Value given = fields[name];
  if (!given.exists() || std::ranges::contains(choices, given.string())) return {};
  return Refuse(Code::kBadValue, "Enumeration value '{}' for field '{}' is not a valid value.",
                Abbreviate(given.string()), name);
}

// The options of `create` and `collMod` that are kept, as an object.
Result<std::string> ReadOptions(const Fields& fields) {
  RETURN_IF_ERROR(Filter::Parse(fields["validator"]));
  RETURN_IF_ERROR(CheckChoice(fields, "validationLevel", {"off", "strict", "moderate"}));
  RETURN_IF_ERROR(CheckChoice(fields, "validationAction", {"error", "warn"}));
  std::string bytes;
  bson::Builder options(bytes);
  for (const std::string_view name :
       {"validator", "validationLevel", "validationAction", "changeStreamPreAndPostImages"}) {
    options.Add(name, fields[name]);
  }
  options.Finish();
  return bytes;
}

std::string MergeOptions(bson::Value options, bson::Value changes) {
  std::string bytes;
  bson::Builder merged(bytes);
  for (const bson::Field& option : options) {
    if (!changes[option.name].exists()) merged.Add(option);
  }
  merged.AddAll(changes).Finish();
  return bytes;
}

// The shard key is no option of `create`, to which mongorestore would hand it back.
std::string ShownOptions(const Collection& collection) {
  std::string bytes;
  bson::Builder shown(bytes);
  for (const bson::Field& option : collection.options()) {
    if (option.name != kShardKeyOption) shown.Add(option);
  }
  shown.Finish();
  return bytes;
}

std::string DescribeCollection(const Collection& collection, bool names_only) {
  std::string bytes;
  bson::Builder entry(bytes);
  entry.String("name", collection.container().name).String("type", "collection");
  if (!names_only) {
    entry.Add("options", bson::Value::Object(ShownOptions(collection)));
    entry.BeginObject("info").Boolean("readOnly", false).End();
    entry.Add("idIndex", collection.indexes().front().specification());
  }
  entry.Finish();
  return bytes;
}

}  // namespace

Result<std::vector<CollectionPointer>> CollectionsOf(const Call& call, std::string_view database) {
  std::vector<CollectionPointer> collections;
  const auto catalog = call.services().store().catalog();
  const auto found = catalog->FindDatabase(database);
  if (!found) return collections;
  for (const auto& [name, container] : (*found)->containers) {
    if (!container->settings.collection) continue;
    ASSIGN_OR_RETURN(collections.emplace_back(), Collection::Of(container));
  }
  return collections;
}

Status SetOptions(const Call& call, const Collection& collection, bson::Value changes) {
  const auto edit = [&](const store::Container&, store::ContainerSettings& settings) {
    std::string& options = settings.collection->options;
    options = MergeOptions(options.empty() ? bson::Value() : bson::Value::Object(options), changes);
    return Status();
  };
  RETURN_IF_ERROR(call.services().collections.Change(collection, edit));
  return {};
}

Handled Create(Call& call) {
  using enum Takes;
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"validator", kObject},
                                                     {"validationLevel", kString},
                                                     {"validationAction", kString},
                                                     {"changeStreamPreAndPostImages", kObject},
                                                     {"collation", kCollation},
                                                     {"idIndex", kObject},
                                                     {"autoIndexId", kFlag},
                                                     {"storageEngine", kObject},
                                                     {"indexOptionDefaults", kObject},
                                                     {"capped", kNothing},
                                                     {"size", kNothing},
                                                     {"max", kNothing},
                                                     {"viewOn", kNothing},
                                                     {"pipeline", kNothing},
                                                     {"timeseries", kNothing},
                                                     {"clusteredIndex", kNothing},
                                                     {"expireAfterSeconds", kNothing},
                                                     {"encryptedFields", kNothing}}));
  ASSIGN_OR_RETURN(const std::string_view name, call.CollectionName());
  ASSIGN_OR_RETURN(const std::string options, ReadOptions(fields));
  const auto made = call.services().collections.Create(call.database(), name, options);
  if (made) return {};
  ASSIGN_OR_RETURN(const CollectionPointer existing, call.FindCollection());
  if (existing != nullptr && ShownOptions(*existing) == options) return {};
  return std::unexpected(made.error());
}

Handled CollMod(Call& call) {
  using enum Takes;
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"validator", kObject},
                                                     {"validationLevel", kString},
                                                     {"validationAction", kString},
                                                     {"changeStreamPreAndPostImages", kObject},
                                                     {"index", kObject},
                                                     {"viewOn", kNothing},
                                                     {"pipeline", kNothing},
                                                     {"timeseries", kNothing},
                                                     {"cappedSize", kNothing},
                                                     {"cappedMax", kNothing},
                                                     {"expireAfterSeconds", kNothing}}));
  ASSIGN_OR_RETURN(const CollectionPointer collection, call.RequireCollection());
  ASSIGN_OR_RETURN(const std::string options, ReadOptions(fields));
  if (fields["index"].exists()) {
    ASSIGN_OR_RETURN(const std::string changes,
                     call.services().collections.ModifyIndex(*collection, fields["index"]));
    call.reply().AddAll(bson::Value::Object(changes));
  }
  if (const bson::Value changes = bson::Value::Object(options); !changes.empty())
    RETURN_IF_ERROR(SetOptions(call, *collection, changes));
  return {};
}

Handled Drop(Call& call) {
  RETURN_IF_ERROR(call.Expect({}));
  ASSIGN_OR_RETURN(const CollectionPointer collection, call.FindCollection());
  if (collection == nullptr) return {};
  const Status dropped = call.services().collections.Drop(*collection);
  if (!dropped && lang::mongo::CodeOf(dropped.error()) != Code::kNamespaceNotFound)
    return std::unexpected(dropped.error());
  call.reply().Integer("nIndexesWas", std::ssize(collection->indexes()));
  call.reply().String("ns", collection->name());
  return {};
}

Handled DropDatabase(Call& call) {
  RETURN_IF_ERROR(call.Expect({}));
  RETURN_IF_ERROR(call.services().collections.DropDatabase(call.database()));
  return {};
}

Handled ListCollections(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"filter", Takes::kObject},
                                                     {"nameOnly", Takes::kFlag},
                                                     {"authorizedCollections", Takes::kFlag},
                                                     {"cursor", Takes::kObject}}));
  ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(fields["filter"]));
  ASSIGN_OR_RETURN(const auto collections, CollectionsOf(call, call.database()));
  std::vector<std::string> entries;
  for (const CollectionPointer& collection : collections) {
    std::string entry = DescribeCollection(*collection, fields.Flag("nameOnly"));
    ASSIGN_OR_RETURN(const bool is_wanted, filter.Matches(bson::Value::Object(entry)));
    if (is_wanted) entries.push_back(std::move(entry));
  }
  return SendList(call, call.Namespace("$cmd.listCollections"), std::move(entries));
}

Handled ListDatabases(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"filter", Takes::kObject},
                                                     {"nameOnly", Takes::kFlag},
                                                     {"authorizedDatabases", Takes::kFlag}}));
  ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(fields["filter"]));
  const bool names_only = fields.Flag("nameOnly");
  const auto catalog = call.services().store().catalog();
  bson::Builder& reply = call.reply().BeginArray("databases");
  std::int64_t total = 0;
  for (const auto& [name, database] : catalog->databases) {
    ASSIGN_OR_RETURN(const auto collections, CollectionsOf(call, name));
    if (collections.empty()) continue;
    std::int64_t size = 0;
    for (const CollectionPointer& one : collections) size += UsageOf(call, *one).bytes;
    std::string bytes;
    bson::Builder entry(bytes);
    entry.String("name", name);
    if (!names_only) entry.Int64("sizeOnDisk", size).Boolean("empty", size == 0);
    ASSIGN_OR_RETURN(const bool is_wanted, filter.Matches(entry.Finish()));
    if (!is_wanted) continue;
    reply.Push(bson::Value::Object(bytes));
    total += size;
  }
  reply.End();
  if (!names_only) reply.Int64("totalSize", total).Int64("totalSizeMb", total >> 20);
  return {};
}

Handled CreateIndexes(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"indexes", Takes::kArray, kRequired},
                                                     {"commitQuorum"},
                                                     {"ignoreUnknownIndexOptions", Takes::kFlag}}));
  if (fields["indexes"].empty())
    return Refuse(Code::kBadValue, "Must specify at least one index to create");
  // Before the collection is made, so that a bad request leaves nothing behind.
  for (const bson::Field& request : fields["indexes"])
    RETURN_IF_ERROR(parallax::mongo::IndexDefinition::Parse(request.value));
  parallax::mongo::Collections& collections = call.services().collections;
  ASSIGN_OR_RETURN(const CollectionPointer found, call.FindCollection());
  ASSIGN_OR_RETURN(const CollectionPointer before,
                   collections.FindOrCreate(call.database(), *call.CollectionName()));
  // A link enforces neither.
  for (const auto& [position, request] : fields["indexes"]) {
    if (request["unique"].truthy() || request["expireAfterSeconds"].exists())
      RETURN_IF_ERROR(before->container().CheckNotLinked());
  }
  ASSIGN_OR_RETURN(const CollectionPointer after,
                   collections.CreateIndexes(*before, fields["indexes"], &call.error_details));
  call.reply().Integer("numIndexesBefore", std::ssize(before->indexes()));
  call.reply().Integer("numIndexesAfter", std::ssize(after->indexes()));
  if (found != nullptr && after->indexes().size() == before->indexes().size()) {
    call.reply().String("note", "all indexes already exist");
  } else {
    call.reply().Boolean("createdCollectionAutomatically", found == nullptr);
  }
  return {};
}

Handled DropIndexes(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"index", Takes::kAnything, kRequired}}));
  ASSIGN_OR_RETURN(const CollectionPointer collection, call.RequireCollection());
  RETURN_IF_ERROR(call.services().collections.DropIndexes(*collection, fields["index"]));
  call.reply().Integer("nIndexesWas", std::ssize(collection->indexes()));
  return {};
}

Handled ListIndexes(Call& call) {
  RETURN_IF_ERROR(call.Expect({{"cursor", Takes::kObject}}));
  ASSIGN_OR_RETURN(const CollectionPointer collection, call.RequireCollection());
  std::vector<std::string> entries;
  for (const parallax::mongo::IndexDefinition& index : collection->indexes()) {
    if (index.is_ready) entries.emplace_back(index.specification().bytes());
  }
  return SendList(call, collection->name(), std::move(entries));
}

}  // namespace parallax::api::mongo

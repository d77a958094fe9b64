#include "api/cosmos/change_feed.h"
#include "api/cosmos/container_json.h"
#include "api/cosmos/offers.h"
#include "api/cosmos/resources.h"
#include "api/cosmos/routes.h"
#include "api/cosmos/view_json.h"
#include "base/encoding.h"
#include "base/format.h"
#include "index/indexes.h"
#include "mongo/collections.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using document::JsonWriter;
using document::Value;
using store::Container;
using store::Database;
using store::ResourceId;

// MongoDB's collections go as they do in its API, so that their change streams end with a drop.
Status DropCollection(const Call& call) {
  ASSIGN_OR_RETURN(const auto collection,
                   call.collections->Find(call.database->name, call.container->name));
  return collection ? call.collections->Drop(*collection) : Status();
}

// The database goes too, if it has nothing else.
Status DropCollections(const Call& call) {
  bool has_any = false;
  for (const auto& [name, container] : call.database->containers) {
    if (!container->settings.collection) continue;
    has_any = true;
    for (const Container* view : call.catalog->ViewsOf(*container))
      RETURN_IF_ERROR(call.store.DeleteContainer(view->id));
  }
  return has_any ? call.collections->DropDatabase(call.database->name) : Status();
}

void Append(std::string& out, const Call& /*call*/, const Database& database) {
  JsonWriter json(out);
  json.BeginObject().Key("id").String(database.name);
  WriteSystemProperties(json, ResourceId::Of(database).ToString(), SelfLink(database),
                        database.version, database.modified);
  json.Key("_colls").String("colls/").Key("_users").String("users/").EndObject();
}

void Append(std::string& out, const Call& call, const std::shared_ptr<const Container>& container) {
  JsonWriter json(out);
  json.BeginObject().Key("id").String(container->name);
  WriteSettings(container->settings, json);
  WriteViews(call, *container, json);
  WriteSystemProperties(json, ResourceId::Of(*container).ToString(), store::SelfLink(*container),
                        container->version, container->modified);
  for (const std::string_view feed : {"docs", "sprocs", "triggers", "udfs", "conflicts"}) {
    json.Key(Formatted("_{}", feed)).String(Formatted("{}/", feed));
  }
  json.EndObject();
}

template <typename Resource>
net::Response Describe(const Call& call, int status, const Resource& resource,
                       store::Sequence version) {
  std::string body;
  Append(body, call, resource);
  return ResourceResponse(status, std::move(body), version);
}

template <typename ResourcesByName>
Answer List(const Call& call, const ResourcesByName& resources, FeedPage page) {
  return ListOrQuery(call, resources, std::move(page), [&](std::string& out, const auto& resource) {
    Append(out, call, resource);
    return Status();
  });
}

}  // namespace

Answer ListDatabases(const Call& call) {
  return List(call, call.catalog->databases, FeedPage("", "Databases"));
}

Answer CreateDatabase(const Call& call) {
  ASSIGN_OR_RETURN(const Value* body, call.BodyObject());
  ASSIGN_OR_RETURN(const auto throughput, ThroughputAskedFor(call));
  ASSIGN_OR_RETURN(const Database database, call.store.CreateDatabase((*body)["id"].string()));
  RETURN_IF_ERROR(PutOffer(call.store, database.id, throughput));
  return Describe(call, 201, database, database.version);
}

Answer ReadDatabase(const Call& call) {
  return Describe(call, 200, *call.database, call.database->version);
}

Answer DeleteDatabase(const Call& call) {
  RETURN_IF_ERROR(Conditions::Of(call.request).Check(call.database->version));
  RETURN_IF_ERROR(DropCollections(call));
  if (call.store.catalog()->DatabaseWithId(call.database->id) != nullptr)
    RETURN_IF_ERROR(call.store.DeleteDatabase(call.database->id));
  return MakeResponse(204, "");
}

Answer ListContainers(const Call& call) {
  return List(call, call.database->containers,
              FeedPage(ResourceId::Of(*call.database).ToString(), "DocumentCollections"));
}

Answer CreateContainer(const Call& call) {
  ASSIGN_OR_RETURN(const Value* body, call.BodyObject());
  ASSIGN_OR_RETURN(store::ContainerSettings settings, ReadSettings(*body, nullptr));
  RETURN_IF_ERROR(ReadView(call, *body, settings));
  ASSIGN_OR_RETURN(const auto throughput, ThroughputAskedFor(call));
  ASSIGN_OR_RETURN(
      const auto container,
      call.store.CreateContainer(call.database->id, (*body)["id"].string(), std::move(settings)));
  RETURN_IF_ERROR(PutOffer(call.store, container->id, throughput));
  return Describe(call, 201, container, container->version);
}

Answer ReadContainer(const Call& call) {
  net::Response response = Describe(call, 200, call.container, call.container->version);
  // From this, the Java SDK makes the link by which it reads the change feed.
  response.AddHeader("x-ms-alt-content-path", "dbs/" + EncodePercent(call.database->name));
  AddUsage(response, call, std::nullopt);
  if (call.request.Flag("x-ms-documentdb-populatequotainfo")) {
    response.AddHeader("x-ms-documentdb-collection-index-transformation-progress",
                       std::to_string(call.indexes->PercentBuilt(call.container->id)));
  }
  return response;
}

Answer ReplaceContainer(const Call& call) {
  ASSIGN_OR_RETURN(const Value* body, call.BodyObject());
  if ((*body)["id"].string() != call.container->name) {
    return Fail(ErrorCode::kInvalidArgument, "a container's id cannot be changed");
  }
  RETURN_IF_ERROR(Conditions::Of(call.request).Check(call.container->version));
  ASSIGN_OR_RETURN(store::ContainerSettings settings, ReadSettings(*body, call.container.get()));
  RETURN_IF_ERROR(ReadView(call, *body, settings));
  RETURN_IF_ERROR((*call.check_settings)(*call.container, settings));
  ASSIGN_OR_RETURN(const auto container,
                   call.store.ReplaceContainer(*call.container, std::move(settings)));
  return Describe(call, 200, container, container->version);
}

Answer DeleteContainer(const Call& call) {
  RETURN_IF_ERROR(Conditions::Of(call.request).Check(call.container->version));
  RETURN_IF_ERROR(call.container->settings.collection
                      ? DropCollection(call)
                      : call.store.DeleteContainer(call.container->id));
  return MakeResponse(204, "");
}

Answer ListRanges(const Call& call) {
  const Container& container = *call.container;
  // Ranges never change, so the container's id serves as their version.
  const std::string etag = Formatted("\"{}\"", container.id);
  net::Response response = MakeResponse(304, "");
  if (call.request.Header("if-none-match") != etag) {
    FeedPage page(ResourceId::Of(container).ToString(), "PartitionKeyRanges");
    for (store::RangeId range = 0; range < store::kRangesPerContainer; ++range) {
      const ResourceId rid = ResourceId::OfRange(container, range);
      const store::PartitionScheme& scheme = container.settings.partitioning;
      JsonWriter json(page.Add());
      json.BeginObject().Key("id").String(std::to_string(range));
      json.Key("minInclusive").String(EncodeHex(scheme.RangeStart(range)));
      json.Key("maxExclusive").String(EncodeHex(scheme.RangeStart(range + 1)));
      json.Key("ridPrefix")
          .Integer(range)
          .Key("throughputFraction")
          .Double(1.0 / store::kRangesPerContainer);
      json.Key("status").String("online").Key("parents").Json("[]");
      WriteSystemProperties(json, rid.ToString(),
                            Formatted("{}pkranges/{}/", store::SelfLink(container), rid.ToString()),
                            container.version, container.modified);
      json.EndObject();
    }
    response = std::move(page).Finish();
  }
  response.AddHeader("etag", etag);
  return response;
}

// Conflicts come of writes in several regions, so there are none.
Answer ListConflicts(const Call& call) {
  return FeedPage(ResourceId::Of(*call.container).ToString(), "Conflicts").Finish();
}

Answer NoSuchConflict(const Call& /*call*/) {
  return Fail(ErrorCode::kNotFound, "there is no such conflict");
}

}  // namespace parallax::api::cosmos

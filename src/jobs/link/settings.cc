#include "jobs/link/settings.h"

#include "base/encoding.h"
#include "base/text.h"
#include "jobs/fields.h"
#include "jobs/link/mongo_cluster.h"
#include "jobs/trigger/endpoint.h"

namespace parallax::jobs::link {
namespace {

Status ReadCosmosConnection(std::string_view text, Settings& settings) {
  std::string_view database;
  for (const std::string_view pair : Split(text, ';')) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string name = AsciiLower(TrimWhitespace(pair.substr(0, equals)));
    const std::string_view value = TrimWhitespace(pair.substr(equals + 1));
    if (name == "accountendpoint") settings.endpoint = value;
    if (name == "accountkey") settings.key = DecodeBase64(value).value_or("");
    if (name == "database") database = value;
  }
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  if (settings.endpoint.empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "a connection string must be AccountEndpoint=...;AccountKey=...; or start with "
                "mongodb:// or mongodb+srv://");
  }
  if (settings.key.empty())
    return Fail(ErrorCode::kInvalidArgument, "the connection string needs an AccountKey in base64");
  if (settings.scope.database.empty()) settings.scope.database = database;
  if (!trigger::Endpoint::Make({.url = settings.endpoint}))
    return Fail(ErrorCode::kInvalidArgument, "AccountEndpoint must be an http:// or https:// URL");
  ASSIGN_OR_RETURN(
      const auto endpoint,
      trigger::Endpoint::Make({.url = settings.endpoint, .certificate = settings.certificate}));
  settings.origin = endpoint->origin();
  return {};
}

Status ReadCosmosFields(const document::Value& json, Settings& settings) {
  ASSIGN_OR_RETURN(settings.certificate, TextField(json, "certificate", ""));
  ASSIGN_OR_RETURN(settings.request_units_per_second,
                   IntegerField(json, "requestUnitsPerSecond", 1, 1'000'000'000, 0));
  ASSIGN_OR_RETURN(const auto poll, IntegerField(json, "pollMilliseconds", 1, 3'600'000, 500));
  ASSIGN_OR_RETURN(const auto reconcile,
                   IntegerField(json, "reconcileSeconds", 0, 365LL * 24 * 3600, 600));
  settings.poll = std::chrono::milliseconds(poll);
  settings.reconcile = std::chrono::seconds(reconcile);
  return {};
}

}  // namespace

Result<Settings> Settings::Of(const Definition& definition) {
  const document::Value& json = definition.json;
  Settings settings{.id = definition.id, .name = std::string(definition.name)};
  ASSIGN_OR_RETURN(settings.scope.database, TextField(json, "database", ""));
  ASSIGN_OR_RETURN(settings.scope.container, TextField(json, "container", ""));
  ASSIGN_OR_RETURN(std::string_view connection, TextField(json, "connectionString"));
  connection = TrimWhitespace(connection);
  if (connection.starts_with("mongodb://") || connection.starts_with("mongodb+srv://")) {
    for (const char* field :
         {"certificate", "requestUnitsPerSecond", "pollMilliseconds", "reconcileSeconds"}) {
      if (json[field].exists())
        return Fail(ErrorCode::kInvalidArgument, "'{}' is only for a link to Cosmos DB", field);
    }
    settings.mongo_uri = connection;
    RETURN_IF_ERROR(ReadMongoUri(settings));
  } else {
    RETURN_IF_ERROR(ReadCosmosFields(json, settings));
    RETURN_IF_ERROR(ReadCosmosConnection(connection, settings));
  }
  const auto& [database, container] = settings.scope;
  if (database.empty() && !container.empty())
    return Fail(ErrorCode::kInvalidArgument, "a link to one 'container' needs its 'database' too");
  if (!database.empty()) RETURN_IF_ERROR(store::CheckName("database", database));
  if (!container.empty()) RETURN_IF_ERROR(store::CheckName("container", container));
  return settings;
}

bool Settings::Covers(const Name& other) const {
  return (scope.database.empty() || scope.database == other.database) &&
         (scope.container.empty() || scope.container == other.container);
}

std::string Settings::target() const {
  if (scope.database.empty()) return "*";
  return scope.container.empty() ? scope.database + "/*" : scope.path();
}

}  // namespace parallax::jobs::link

#include "api/cosmos/view_json.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "jobs/mirror/view.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using document::Type;
using document::Value;
using store::ResourceId;
using store::ViewDefinition;

constexpr auto kDefinitionNames = std::to_array<std::string_view>(
    {"materializedViewDefinition", "globalSecondaryIndexDefinition"});
constexpr auto kDefinitionFields = std::to_array<std::string_view>(
    {"sourceCollectionId", "sourceCollectionRid", "definition", "status"});
constexpr std::string_view kListName = "materializedViews";

Result<ViewDefinition> ReadDefinition(const Call& call, const Value& json) {
  if (!json["sourceCollectionId"].is(Type::kString) || !json["definition"].is(Type::kString)) {
    return Fail(ErrorCode::kInvalidArgument,
                "it needs a sourceCollectionId, and a query as its definition");
  }
  for (const Value& field : json) {
    if (field.is(Type::kNull) || std::ranges::contains(kDefinitionFields, field.key())) continue;
    return Fail(ErrorCode::kUnsupported, "'{}' is not supported", Abbreviate(field.key()));
  }
  const auto source =
      call.catalog->FindContainer(call.database->name, json["sourceCollectionId"].string());
  // A token for this container must not learn which others exist.
  if (const auto& own = call.container;
      own != nullptr &&
      !(source && own->settings.view && own->settings.view->source == (*source)->id))
    return Fail(ErrorCode::kInvalidArgument, "a container's view definition cannot be changed");
  // A 404 would say that the view's database is missing.
  if (!source) return Fail(ErrorCode::kInvalidArgument, "{}", source.error().message);
  const std::string_view rid = json["sourceCollectionRid"].string();
  if (!rid.empty() && rid != ResourceId::Of(**source).ToString()) {
    return Fail(ErrorCode::kInvalidArgument, "its sourceCollectionRid is not that of '{}'",
                (*source)->name);
  }
  return ViewDefinition{(*source)->id, std::string(json["definition"].string())};
}

}  // namespace

bool IsViewProperty(std::string_view name) {
  return name == kListName || std::ranges::contains(kDefinitionNames, name);
}

Status ReadView(const Call& call, const Value& json, store::ContainerSettings& settings) {
  for (const std::string_view name : kDefinitionNames) {
    if (json[name].type() <= Type::kNull) continue;
    Result<ViewDefinition> view = ReadDefinition(call, json[name]);
    if (!view) return WithContext(name, view.error());
    if (settings.view && settings.view != *view) {
      return Fail(ErrorCode::kInvalidArgument, "{} and {} disagree", kDefinitionNames.front(),
                  name);
    }
    settings.view = *std::move(view);
  }
  // Some SDKs leave the definition out of a replacement.
  if (call.container != nullptr && !settings.view) settings.view = call.container->settings.view;
  if (!settings.view) return {};
  if (settings.default_ttl_seconds) {
    return Fail(ErrorCode::kUnsupported,
                "defaultTtl is not supported on a view: its rows expire with its source's");
  }
  if (!settings.unique_keys.empty())
    return Fail(ErrorCode::kUnsupported, "uniqueKeyPolicy is not supported on a view");
  return call.container == nullptr ? jobs::mirror::CheckView(*call.catalog, settings) : Status();
}

void WriteViews(const Call& call, const store::Container& container, document::JsonWriter& json) {
  const std::optional<ViewDefinition>& view = container.settings.view;
  if (const auto source = call.catalog->ContainerWithId(view ? view->source : 0); view && source) {
    const bool is_built = jobs::mirror::IsBuilt(call.store, container);
    for (const std::string_view name : kDefinitionNames) {
      json.Key(name).BeginObject().Key("sourceCollectionId").String(source->name);
      json.Key("sourceCollectionRid").String(ResourceId::Of(*source).ToString());
      json.Key("definition").String(view->query);
      json.Key("status").String(is_built ? "Active" : "InitialBuildAfterCreate").EndObject();
    }
  }
  const std::vector<const store::Container*> views = call.catalog->ViewsOf(container);
  if (views.empty()) return;
  json.Key(kListName).BeginArray();
  for (const store::Container* each : views) {
    json.BeginObject().Key("id").String(each->name);
    json.Key("_rid").String(ResourceId::Of(*each).ToString()).EndObject();
  }
  json.EndArray();
}

}  // namespace parallax::api::cosmos

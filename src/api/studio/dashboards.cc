#include "api/studio/dashboards.h"

#include <cstddef>
#include <ranges>

#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::api::studio {
namespace {

constexpr std::string_view kDashboardKind = "dashboard";
constexpr std::size_t kMostDashboards = 200;
constexpr std::size_t kDashboardBytes = 256 * limits::kKibibyte;
constexpr std::size_t kDashboardNameCharacters = 255;

void WriteDashboard(document::JsonWriter& json, const store::Child& dashboard) {
  json.BeginObject().Key("name").String(dashboard.name);
  json.Key("etag").String(std::to_string(dashboard.version));
  json.Key("definition").Json(dashboard.body).EndObject();
}

std::unexpected<Error> NoSuchDashboard(std::string_view name) {
  return Fail(ErrorCode::kNotFound, "there is no dashboard '{}'", Abbreviate(name));
}

Status CheckReplaces(const store::Child* current, std::string_view name, std::string_view etag) {
  if (current == nullptr) return etag.empty() ? Status() : NoSuchDashboard(name);
  if (etag == std::to_string(current->version)) return {};
  return etag.empty()
             ? Fail(ErrorCode::kAlreadyExists, "there is a dashboard '{}' already",
                    Abbreviate(name))
             : Fail(ErrorCode::kPreconditionFailed,
                    "the dashboard '{}' has been changed since it was read", Abbreviate(name));
}

}  // namespace

std::string ListDashboards(const store::Store& store) {
  const auto catalog = store.catalog();
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("dashboards").BeginArray();
  for (const auto& dashboard :
       std::views::values(catalog->ChildrenOf(store::Child::kAccount, kDashboardKind)))
    WriteDashboard(json, *dashboard);
  json.EndArray().EndObject();
  return body;
}

Result<std::string> PutDashboard(store::Store& store, std::string_view name,
                                 std::string_view body) {
  if (TrimWhitespace(name).empty() || CountCharacters(name) > kDashboardNameCharacters) {
    return Fail(ErrorCode::kInvalidArgument, "a dashboard's name must have 1 to {} characters",
                kDashboardNameCharacters);
  }
  if (body.size() > kDashboardBytes) {
    return Fail(ErrorCode::kTooLarge, "a dashboard can take {} KiB at most",
                kDashboardBytes / limits::kKibibyte);
  }
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* request, parser.ParseObject(body));
  const document::Value& definition = (*request)["definition"];
  if (!definition.is(document::Type::kObject))
    return Fail(ErrorCode::kInvalidArgument, "'definition' must be an object");
  const auto check = [&](const store::Child* current) -> Status {
    const auto catalog = store.catalog();
    if (current == nullptr &&
        catalog->ChildrenOf(store::Child::kAccount, kDashboardKind).size() >= kMostDashboards)
      return Fail(ErrorCode::kTooLarge, "a server keeps {} dashboards at most", kMostDashboards);
    return CheckReplaces(current, name, (*request)["etag"].string());
  };
  ASSIGN_OR_RETURN(const auto saved, store.PutChild({.kind = std::string(kDashboardKind),
                                                     .name = std::string(name),
                                                     .body = std::string(definition.json())},
                                                    check));
  std::string reply;
  document::JsonWriter json(reply);
  WriteDashboard(json, *saved);
  return reply;
}

Result<std::string> DeleteDashboard(store::Store& store, std::string_view name) {
  RETURN_IF_ERROR(store.DeleteChild(
      store::Child::kAccount, kDashboardKind, name,
      [&](const store::Child* current) { return current ? Status() : NoSuchDashboard(name); }));
  return "{}";
}

}  // namespace parallax::api::studio

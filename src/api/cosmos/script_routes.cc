// Stored procedures, triggers and user-defined functions as resources.
#include "api/cosmos/query_routes.h"
#include "api/cosmos/replies.h"
#include "api/cosmos/routes.h"
#include "api/cosmos/script_resources.h"
#include "base/encoding.h"
#include "base/limits.h"
#include "document/json_writer.h"
#include "store/item.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using store::Child;

void Append(std::string& out, const store::Container& container, const Child& script) {
  const std::string rid = RidOf(container, script);
  out.append(script.body).back() = ',';
  document::JsonWriter json(out);
  json.Key("_rid").String(rid);
  json.Key("_self").String(std::format("{}{}/{}/", store::SelfLink(container), script.kind, rid));
  json.Key("_etag").String(store::Etag(script.version));
  json.Key("_ts").Integer(store::EpochSeconds(script.modified)).EndObject();
}

net::Response Describe(int status, const Call& call, const Child& script) {
  std::string body;
  Append(body, *call.container, script);
  net::Response response = MakeResponse(status, std::move(body));
  response.AddHeader("etag", store::Etag(script.version));
  return response;
}

FeedPage EmptyPage(const Call& call) {
  return {store::ResourceId::Of(*call.container).ToString(), ScriptKind::Of(call.feed).list_name};
}

Result<Child> ChildOf(const Call& call) {
  if (call.request.body.size() > limits::kDocumentBytes) {
    return Fail(ErrorCode::kTooLarge, "the script has {} bytes, and the limit is {}",
                call.request.body.size(), limits::kDocumentBytes);
  }
  ASSIGN_OR_RETURN(const document::Value* resource, call.BodyObject());
  ASSIGN_OR_RETURN(const StoredScript stored, StoredScript::Parse(call.feed, *resource));
  if (const Status checked = script::CheckSyntax(stored.script); !checked) {
    return ScriptFailed(call.feed, stored.script.name, checked.error());
  }
  Child child{.parent = call.container->id, .kind = call.feed, .name = stored.script.name};
  document::JsonWriter json(child.body);
  json.BeginObject();
  for (const document::Value& property : *resource) {
    if (!store::IsSystemProperty(property.key())) json.Key(property.key()).Write(property);
  }
  json.EndObject();
  return child;
}

Status CheckRoom(const Call& call) {
  const auto catalog = call.store.catalog();
  if (catalog->ChildrenOf(call.container->id, call.feed).size() < limits::kScriptsPerKind)
    return {};
  return Fail(ErrorCode::kForbidden, "a container can have at most {} {}s", limits::kScriptsPerKind,
              ScriptKind::Of(call.feed).noun);
}

// For a request that names a script in order to change it.
Status CheckCurrent(const Call& call, const Child* current) {
  if (current == nullptr) return NoSuchScript(call.feed, call.id);
  return Conditions::Of(call.request).Check(current->version);
}

}  // namespace

// A continuation is the name to go on from, in hex.
Answer ListScripts(const Call& call) {
  ASSIGN_OR_RETURN(const std::size_t page_size, call.PageSize());
  ASSIGN_OR_RETURN(const std::string from, call.HexContinuation());
  const store::Children& scripts = call.catalog->ChildrenOf(call.container->id, call.feed);
  FeedPage page = EmptyPage(call);
  auto next = scripts.lower_bound(from);
  for (; next != scripts.end() && page.count() < page_size; ++next) {
    if (page.bytes() + next->second->body.size() > limits::kPageBytes) break;
    Append(page.Add(), *call.container, *next->second);
  }
  return std::move(page).Finish(next == scripts.end() ? "" : EncodeHex(next->first));
}

Answer QueryScripts(const Call& call) {
  lang::nosql::DocumentList scripts;
  for (const auto& [name, script] : call.catalog->ChildrenOf(call.container->id, call.feed)) {
    std::string json;
    Append(json, *call.container, *script);
    scripts.Add(name, std::move(json));
  }
  return QueryResources(call, scripts, EmptyPage(call));
}

Answer CreateScript(const Call& call) {
  ASSIGN_OR_RETURN(Child child, ChildOf(call));
  bool exists = false;
  const auto check = [&](const Child* current) -> Status {
    exists = current != nullptr;
    if (!exists) return CheckRoom(call);
    if (call.request.Flag("x-ms-documentdb-is-upsert")) return CheckCurrent(call, current);
    return Fail(ErrorCode::kAlreadyExists, "{} '{}' already exists", ScriptKind::Of(call.feed).noun,
                current->name);
  };
  ASSIGN_OR_RETURN(const auto saved, call.store.PutChild(std::move(child), check));
  return Describe(exists ? 200 : 201, call, *saved);
}

Answer ReadScript(const Call& call) {
  ASSIGN_OR_RETURN(const std::string name, ScriptNameOf(call));
  const Child* script = call.catalog->FindChild(call.container->id, call.feed, name);
  if (script == nullptr) return NoSuchScript(call.feed, name);
  return Describe(200, call, *script);
}

Answer ReplaceScript(const Call& call) {
  ASSIGN_OR_RETURN(const std::string name, ScriptNameOf(call));
  ASSIGN_OR_RETURN(Child child, ChildOf(call));
  if (child.name != name)
    return Fail(ErrorCode::kInvalidArgument, "a script's id cannot be changed");
  ASSIGN_OR_RETURN(
      const auto saved,
      call.store.PutChild(std::move(child), std::bind_front(CheckCurrent, std::cref(call))));
  return Describe(200, call, *saved);
}

Answer DeleteScript(const Call& call) {
  ASSIGN_OR_RETURN(const std::string name, ScriptNameOf(call));
  RETURN_IF_ERROR(call.store.DeleteChild(call.container->id, call.feed, name,
                                         std::bind_front(CheckCurrent, std::cref(call))));
  return MakeResponse(204, "");
}

}  // namespace parallax::api::cosmos

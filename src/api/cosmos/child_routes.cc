// Scripts, users and permissions as resources. Call::feed says which.
#include "api/cosmos/child_kind.h"
#include "api/cosmos/resource_path.h"
#include "api/cosmos/resources.h"
#include "api/cosmos/routes.h"
#include "base/format.h"
#include "base/limits.h"
#include "document/parser.h"

namespace parallax::api::cosmos {
namespace {

using store::Child;

Status AppendChild(const Call& call, const Child& child, std::string& out) {
  thread_local document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* body, parser.ParseObject(child.body));
  document::JsonWriter json(out);
  json.BeginObject();
  for (const document::Value& property : *body) {
    if (!property.key().starts_with('_')) json.Key(property.key()).Json(property.json());
  }
  const std::string rid = RidOf(call, child);
  WriteSystemProperties(json, rid,
                        Formatted("{}{}/{}/", Parent::Of(call).self_link, child.kind, rid),
                        child.version, child.modified);
  if (const auto decorate = ChildKind::Of(child.kind).decorate) {
    RETURN_IF_ERROR(decorate(call, child, json));
  }
  json.EndObject();
  return {};
}

Answer DescribeChild(int status, const Call& call, const Child& child) {
  std::string body;
  RETURN_IF_ERROR(AppendChild(call, child, body));
  return ResourceResponse(status, std::move(body), child.version);
}

Result<Child> ChildOf(const Call& call) {
  const ChildKind& kind = ChildKind::Of(call.feed);
  if (call.request.body.size() > limits::kDocumentBytes) {
    return Fail(ErrorCode::kTooLarge, "the {} has {} bytes, and the limit is {}", kind.noun,
                call.request.body.size(), limits::kDocumentBytes);
  }
  ASSIGN_OR_RETURN(const document::Value* resource, call.BodyObject());
  Child child{.parent = Parent::Of(call).id,
              .kind = call.feed,
              .name = std::string((*resource)["id"].string())};
  RETURN_IF_ERROR(store::CheckName(kind.noun, child.name));
  document::JsonWriter json(child.body);
  json.BeginObject().Key("id").String(child.name);
  RETURN_IF_ERROR(kind.keep(call, *resource, json));
  json.EndObject();
  return child;
}

// For a request that names a child in order to change it.
Status CheckCurrent(const Call& call, const Child* current) {
  if (current == nullptr) return NoSuchChild(call.feed, call.id);
  return Conditions::Of(call.request).Check(current->version);
}

Answer Save(const Call& call, const Child& child, const store::Store::ChildCheck& check) {
  int status = 0;
  const auto admit = [&](const Child* current) -> Status {
    status = current == nullptr ? 201 : 200;
    RETURN_IF_ERROR(check(current));
    const ChildKind& kind = ChildKind::Of(child.kind);
    if (kind.admit == nullptr) return {};
    return kind.admit(child, call.store.catalog()->ChildrenOf(child.parent, child.kind));
  };
  ASSIGN_OR_RETURN(const auto saved, call.store.PutChild(child, admit));
  return DescribeChild(status, call, *saved);
}

}  // namespace

Answer ListChildren(const Call& call) {
  const Parent parent = Parent::Of(call);
  return ListOrQuery(
      call, call.catalog->ChildrenOf(parent.id, call.feed),
      FeedPage(parent.rid, ChildKind::Of(call.feed).list_name),
      [&](std::string& out, const auto& child) { return AppendChild(call, *child, out); });
}

Answer CreateChild(const Call& call) {
  ASSIGN_OR_RETURN(const Child child, ChildOf(call));
  return Save(call, child, [&](const Child* current) -> Status {
    if (current == nullptr) return {};
    if (call.request.Flag("x-ms-documentdb-is-upsert")) return CheckCurrent(call, current);
    return Fail(ErrorCode::kAlreadyExists, "{} '{}' already exists", ChildKind::Of(call.feed).noun,
                current->name);
  });
}

Answer ReadChild(const Call& call) {
  ASSIGN_OR_RETURN(const Child* child, FindChild(call));
  return DescribeChild(200, call, *child);
}

Answer ReplaceChild(const Call& call) {
  ASSIGN_OR_RETURN(const std::string name, NameOf(call));
  ASSIGN_OR_RETURN(const Child child, ChildOf(call));
  if (child.name != name) {
    return Fail(ErrorCode::kInvalidArgument, "a {}'s id cannot be changed",
                ChildKind::Of(call.feed).noun);
  }
  return Save(call, child, std::bind_front(CheckCurrent, std::cref(call)));
}

Answer DeleteChild(const Call& call) {
  ASSIGN_OR_RETURN(const std::string name, NameOf(call));
  RETURN_IF_ERROR(call.store.DeleteChild(Parent::Of(call).id, call.feed, name,
                                         std::bind_front(CheckCurrent, std::cref(call))));
  return MakeResponse(204, "");
}

}  // namespace parallax::api::cosmos

#include "store/item.h"

#include "base/limits.h"
#include "base/text.h"
#include "document/extended_json.h"
#include "document/json_writer.h"
#include "store/expiry.h"

namespace parallax::store {
namespace {

using document::Type;
using document::Value;

Status CheckId(const Value& id) {
  if (!id.exists()) return Fail(ErrorCode::kInvalidArgument, "the document has no id");
  if (!id.is(Type::kString)) {
    return Fail(ErrorCode::kInvalidArgument, "an id must be a string, not {}",
                Abbreviate(id.json()));
  }
  if (id.string().empty() || id.string().size() > limits::kIdBytes) {
    return Fail(ErrorCode::kInvalidArgument, "an id must have 1 to {} bytes", limits::kIdBytes);
  }
  if (id.string().contains('/') || id.string().contains('\\')) {
    return Fail(ErrorCode::kInvalidArgument, "an id cannot hold / or \\, as {} does",
                Abbreviate(id.json()));
  }
  return {};
}

std::string BodyOf(const Value& object) {
  // Most clients send compact text with no system properties, which is kept as it is.
  std::size_t compact_size = 1;
  bool is_clean = true;
  for (const Value& property : object) {
    compact_size += property.key().size() + property.json().size() + sizeof "\"\":";
    is_clean = is_clean && !IsSystemProperty(property.key());
  }
  if (is_clean && compact_size == object.json().size()) return std::string(object.json());

  std::string body;
  body.reserve(compact_size);
  document::JsonWriter json(body);
  json.BeginObject();
  for (const Value& property : object) {
    if (!IsSystemProperty(property.key())) json.Key(property.key()).Write(property);
  }
  json.EndObject();
  return body;
}

}  // namespace

bool IsSystemProperty(std::string_view key) {
  return key.starts_with('_') && (key == "_rid" || key == "_self" || key == "_etag" ||
                                  key == "_attachments" || key == "_ts" || key == "_lsn");
}

Result<Item> MakeItem(const Container& container, const Value& object) {
  const Value& id = object["id"];
  RETURN_IF_ERROR(CheckId(id));
  if (container.settings.default_ttl_seconds) RETURN_IF_ERROR(ReadTtl(object["ttl"]));
  Item item{.id = std::string(id.string()), .body = BodyOf(object)};
  if (item.body.size() > limits::kDocumentBytes) {
    return Fail(ErrorCode::kTooLarge, "the document has {} bytes, and the limit is {}",
                item.body.size(), limits::kDocumentBytes);
  }
  ASSIGN_OR_RETURN(item.partition, container.settings.partitioning.KeyOf(object));
  item.key = DocumentKey::Of(item.partition, item.id);
  return item;
}

std::unexpected<Error> IdTaken(const Item& item) {
  return Fail(ErrorCode::kAlreadyExists, "a document with id '{}' already exists in this partition",
              Abbreviate(item.id));
}

ItemWriter::ItemWriter(const Container& container)
    : container_(ResourceId::Of(container)), self_link_(SelfLink(container)) {}

void ItemWriter::Append(std::string& out, const Stamp& stamp, std::string_view body) const {
  const std::string rid =
      ResourceId{container_.database, container_.container, stamp.created}.ToString();
  const std::string etag = Etag(stamp.sequence);
  std::string json;
  body = document::AsJson(body, json);
  out.append(body.substr(0, body.size() - 1));  // A body is never empty: it has an id.
  out.append(R"(,"_rid":")").append(rid);
  out.append(R"(","_self":")").append(self_link_).append("docs/").append(rid);
  out.append(R"(/","_etag":"\)").append(etag, 0, etag.size() - 1);
  out.append(R"(\"","_attachments":"attachments/","_ts":)");
  out.append(std::to_string(EpochSeconds(stamp.time))).push_back('}');
}

void AppendItem(std::string& out, const Container& container, const Stamp& stamp,
                std::string_view body) {
  ItemWriter(container).Append(out, stamp, body);
}

std::int64_t EpochSeconds(Timestamp time) {
  return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
}

}  // namespace parallax::store

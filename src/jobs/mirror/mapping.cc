#include "jobs/mirror/mapping.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"

namespace parallax::jobs::mirror {
namespace {

using document::Value;
using lang::nosql::ViewQuery;

// A source's ids are unique only within its partitions, which a view may bring together.
std::string IdInView(std::string_view id, std::string_view key) {
  const std::string suffix = "." + EncodeHex(Sha256(key).substr(0, 8));
  std::size_t kept = std::min(id.size(), limits::kIdBytes - suffix.size());
  while (kept < id.size() && IsUtf8Continuation(id[kept])) --kept;
  return std::string(id.substr(0, kept)) + suffix;
}

}  // namespace

Result<Mapping> Mapping::Make(Spec spec, std::string_view settings) {
  Mapping mapping(std::move(spec));
  if (!mapping.spec_.query) return mapping;
  ASSIGN_OR_RETURN(const Value* json, mapping.document_parser_.Parse(settings));
  ASSIGN_OR_RETURN(mapping.query_,
                   ViewQuery::Compile(*mapping.spec_.query, lang::nosql::Settings::Of(*json)));
  if (mapping.grouping() != nullptr && !mapping.spec_.target->settings.view) {
    return Fail(ErrorCode::kUnsupported,
                "GROUP BY and aggregates are not supported in a copy: make a materialized view");
  }
  RETURN_IF_ERROR(mapping.CheckProperties());
  return mapping;
}

Status Mapping::CheckProperties() const {
  const std::vector<std::string>* properties = query_ ? query_->properties() : nullptr;
  if (properties == nullptr) return {};
  for (const std::string& name : *properties) {
    if (!store::IsSystemProperty(name)) continue;
    return Fail(ErrorCode::kInvalidArgument,
                "each row has a {} of its own, so give the source's another name with AS", name);
  }
  const store::ContainerSettings& target = spec_.target->settings;
  const bool adds_source_id = target.view && !query_->is_grouped() && !query_->computes_id();
  for (const std::vector<std::string>& path : target.partitioning.properties()) {
    const std::string& name = path.front();
    if (name == "id" || (name == "_id" && adds_source_id) ||
        std::ranges::contains(*properties, name)) {
      continue;
    }
    return Fail(ErrorCode::kInvalidArgument,
                "the partition key needs the property '{}', which the query does not select",
                Abbreviate(name));
  }
  return {};
}

Result<const Value*> Mapping::Parse(const Version& version) {
  if (version.body.empty()) return nullptr;
  text_.clear();
  if (query_) store::AppendItem(text_, *spec_.source, version.stamp, version.body);
  ASSIGN_OR_RETURN(const Value* document,
                   document_parser_.ParseBody(query_ ? text_ : version.body));
  const auto& flag = spec_.soft_delete;
  if (flag && Equal(lang::nosql::Value(document->At(flag->path)), flag->value)) return nullptr;
  return document;
}

Row Mapping::RowOfDocument(const Version& version, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Value* document, Parse(version));
  if (document == nullptr) return std::nullopt;
  if (!query_) return store::MakeItem(*spec_.target, *document);
  ASSIGN_OR_RETURN(const ViewQuery::Row json, query_->Project(*document, stop));
  if (!json) return std::nullopt;
  ASSIGN_OR_RETURN(const Value* row, ParseRow(*json));

  const std::string_view source_id = (*document)["id"].string();
  const Value& id = (*row)["id"];
  const bool is_view = spec_.target->settings.view.has_value();
  if (query_->computes_id() || (id.exists() && (!is_view || id.string() != source_id)))
    return store::MakeItem(*spec_.target, *row);
  return is_view ? WithId(*row, IdInView(source_id, version.key), source_id)
                 : WithId(*row, source_id, "");
}

Result<std::optional<lang::nosql::Contribution>> Mapping::ContributionOf(
    const Version& version, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Value* document, Parse(version));
  if (document == nullptr) return std::nullopt;
  return grouping()->Contribute(*document, stop);
}

Row Mapping::RowOfGroup(std::string_view group, Result<ViewQuery::Row> result) {
  ASSIGN_OR_RETURN(const ViewQuery::Row json, std::move(result));
  if (!json) return std::nullopt;
  ASSIGN_OR_RETURN(const Value* row, ParseRow(*json));
  if (grouping()->computes_id()) return store::MakeItem(*spec_.target, *row);
  return WithId(*row, group, "");
}

Result<const Value*> Mapping::ParseRow(std::string_view json) {
  if (json.starts_with('{')) return row_parser_.Parse(json);
  return Fail(ErrorCode::kInvalidArgument, "the query gives {}, which is not an object",
              Abbreviate(json));
}

Row Mapping::WithId(const Value& row, std::string_view id, std::string_view source_id) {
  text_.clear();
  document::JsonWriter json(text_);
  json.BeginObject().Key("id").String(id);
  if (!source_id.empty() && !row["_id"].exists()) json.Key("_id").String(source_id);
  for (const Value& property : row) {
    if (property.key() != "id" && !store::IsSystemProperty(property.key()))
      json.Key(property.key()).Json(property.json());
  }
  json.EndObject();
  ASSIGN_OR_RETURN(const Value* whole, row_parser_.Parse(text_));
  return store::MakeItem(*spec_.target, *whole);
}

std::string NameDocument(const store::Container& container, std::string_view body) {
  thread_local document::Parser parser;
  const Value none;
  const Value& document = *parser.ParseBody(body).value_or(&none);
  std::string partition;
  for (const std::vector<std::string>& path : container.settings.partitioning.properties()) {
    const Value& value = document.At(path);
    partition.append(partition.empty() ? "" : ",");
    partition.append(value.exists() ? Abbreviate(value.json()) : "{}");
  }
  return Formatted("the document {} in partition [{}]", document["id"].json(), partition);
}

}  // namespace parallax::jobs::mirror

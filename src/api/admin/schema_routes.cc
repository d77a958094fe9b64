#include "api/admin/schema_routes.h"

#include <array>

#include "base/format.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "lake/schema_change.h"
#include "lake/schema_report.h"
#include "region/errands.h"
#include "store/replication.h"

namespace parallax::api::admin {
namespace {

using document::JsonWriter;
using document::Type;
using document::Value;

void WriteTally(JsonWriter& json, const lake::RowTally& tally) {
  json.Key("rows").Integer(static_cast<std::int64_t>(tally.rows));
  if (tally.rows > 0) json.Key("exampleId").String(tally.example_id);
}

void WriteType(JsonWriter& json, const lake::TypeReport& type) {
  json.BeginObject().Key("type").String(type.suffix.empty() ? lake::FamilyName(type.type)
                                                            : type.suffix);
  WriteTally(json, type.having);
  json.Key("conflict").Boolean(type.is_conflict);
  json.Key("storedAs").String(type.has_field ? lake::TypeName(type.type) : "residual");
  if (!type.column.empty()) json.Key("column").Strings(type.column);
  if (type.rounded.rows > 0) {
    WriteTally(json.Key("rounded").BeginObject(), type.rounded);
    json.EndObject();
  }
  json.EndObject();
}

}  // namespace

Result<std::string> DescribeSchema(const LakeCall& call) {
  ASSIGN_OR_RETURN(const auto snapshots, call.lake.TakeSnapshots({&call.container.id, 1}));
  ASSIGN_OR_RETURN(const lake::SchemaReport report, lake::ReportSchema(snapshots[0], call.stop));
  std::string body;
  JsonWriter json(body);
  json.BeginObject().Key("representation");
  json.String(lake::RepresentationName(snapshots[0].schema->representation));
  json.Key("rows").Integer(static_cast<std::int64_t>(report.rows)).Key("paths").BeginArray();
  for (const lake::PathReport& path : report.paths) {
    json.BeginObject().Key("path").String(path.path).Key("types").BeginArray();
    for (const lake::TypeReport& type : path.types) WriteType(json, type);
    json.EndArray().EndObject();
  }
  json.EndArray().EndObject();
  return body;
}

Result<std::string> SetRepresentation(const LakeCall& call) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* request,
                   ReadBody(parser, call.body, {{"representation", Type::kString}}));
  ASSIGN_OR_RETURN(const lake::Representation representation,
                   lake::ParseRepresentation((*request)["representation"].string()));
  RETURN_IF_ERROR(call.store.replication().CheckWritable());
  if (call.container.analytical_since != 0) {
    RETURN_IF_ERROR(
        call.lake.ChangeSchema(call.container.id, lake::ChangeRepresentation(representation)));
    RETURN_IF_ERROR(
        region::TellRegions(call.store, region::ErrandKind::kRepresentation, call.container.id,
                            std::array{std::string(lake::RepresentationName(representation))}));
  }
  RETURN_IF_ERROR(lake::ChooseRepresentation(call.store, call.container.id, representation));
  return Formatted(R"({{"representation":"{}"}})", lake::RepresentationName(representation));
}

Result<std::string> SetPlainType(const LakeCall& call) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* request,
                   ReadBody(parser, call.body, {{"path", Type::kString}, {"type", Type::kString}}));
  const std::array choice = {std::string((*request)["path"].string()),
                             std::string((*request)["type"].string())};
  ASSIGN_OR_RETURN(const lake::SchemaChange change, lake::ChangePlainType(choice[0], choice[1]));
  RETURN_IF_ERROR(call.store.replication().CheckWritable());
  RETURN_IF_ERROR(call.lake.ChangeSchema(call.container.id, change));
  RETURN_IF_ERROR(
      region::TellRegions(call.store, region::ErrandKind::kPlainType, call.container.id, choice));
  std::string body;
  JsonWriter(body).Write(*request);
  return body;
}

}  // namespace parallax::api::admin

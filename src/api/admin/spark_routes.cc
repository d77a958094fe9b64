#include "api/admin/spark_routes.h"

#include "document/parser.h"
#include "spark/scan.h"

namespace parallax::api::admin {
namespace {

Result<std::string> OnSnapshot(spark::Snapshots& snapshots, std::string_view body,
                               decltype(&spark::PlanScan) action) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* request, parser.ParseObject(body));
  ASSIGN_OR_RETURN(const lake::Snapshot snapshot, snapshots.Find((*request)["token"]));
  return action(snapshot, *request);
}

}  // namespace

Result<std::string> SparkRoutes::TakeSnapshot(Names /*names*/, std::string_view body) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* request, parser.ParseObject(body));
  return snapshots.Take(*request);
}

Result<std::string> SparkRoutes::PlanScan(Names /*names*/, std::string_view body) {
  return OnSnapshot(snapshots, body, spark::PlanScan);
}

Result<std::string> SparkRoutes::ReadRows(Names /*names*/, std::string_view body) {
  return OnSnapshot(snapshots, body, spark::ReadRows);
}

Result<std::string> SparkRoutes::ListTables(Names /*names*/, std::string_view /*body*/) const {
  return databases.List();
}

Result<std::string> SparkRoutes::PutTable(Names names, std::string_view body) {
  RETURN_IF_ERROR(databases.PutTable(names[0], names[1], body, names.size() > 2 ? names[2] : ""));
  return "{}";
}

Result<std::string> SparkRoutes::Drop(Names names, std::string_view /*body*/) {
  RETURN_IF_ERROR(names.size() > 1 ? databases.DropTable(names[0], names[1])
                                   : databases.DropDatabase(names[0]));
  return "{}";
}

}  // namespace parallax::api::admin

#include "api/admin/lake_routes.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "engine/engine.h"
#include "lake/archive.h"
#include "lake/partitioning.h"
#include "lake/suffix.h"
#include "lang/tsql/quoting.h"
#include "region/errands.h"
#include "sql/service.h"
#include "store/replication.h"

namespace parallax::api::admin {
namespace {

using document::JsonWriter;
using document::Type;
using document::Value;

Result<std::string> DescribeTableOf(const LakeCall& call, const store::Container& container,
                                    const std::vector<std::string>& unknown_paths = {}) {
  ASSIGN_OR_RETURN(const auto partitioning,
                   lake::Partitioning::Of(*call.store.catalog(), container.id));
  const std::int32_t ttl = container.settings.analytical_ttl_seconds.value_or(0);
  std::string body;
  JsonWriter json(body);
  const auto count = [&](std::string_view name, std::size_t number) {
    json.Key(name).Integer(static_cast<std::int64_t>(number));
  };
  json.BeginObject().Key("ttl").Integer(ttl).Key("partitionBy").Json(partitioning.text());
  if (!unknown_paths.empty()) json.Key("unknownPaths").Strings(unknown_paths);
  if (ttl == 0) {
    json.Key("state").String("off").EndObject();
    return body;
  }
  ASSIGN_OR_RETURN(const lake::TableStatus table, call.lake.Describe(container.id));
  json.Key("state").String(table.build_progress ? "building" : "on");
  if (table.build_progress)
    json.Key("percentBuilt").Integer(static_cast<int>(*table.build_progress * 100));
  json.Key("location").String(table.location);
  if (table.version >= 0) {
    json.Key("version").Integer(table.version).Key("oldestVersion").Integer(table.oldest_version);
  }
  count("rows", table.rows);
  count("deadRows", table.dead_rows);
  count("files", table.files);
  count("filesToRepartition", table.files_to_repartition);
  json.Key("bytes").Integer(table.bytes).EndObject();
  return body;
}

// None while the table is off, being built or empty.
std::vector<std::string> FindUnknownPaths(const LakeCall& call,
                                          const lake::Partitioning& partitioning) {
  const lake::TableStatus table =
      call.lake.Describe(call.container.id).value_or(lake::TableStatus());
  if (table.version < 0) return {};
  const auto snapshots = call.lake.TakeSnapshots({&call.container.id, 1});
  if (!snapshots) return {};
  const lake::Field& schema = *snapshots->front().schema;
  if (schema == lake::EmptySchema(schema.representation)) return {};
  return lake::FolderFinder(partitioning, schema).UnknownPaths();
}

// True if the column stands for a property that has had several types, and its name chooses none.
bool IsMixed(const lake::Column& column) {
  using View = lake::Column::View;
  if (column.fields.empty() || !column.residual_keys.empty() || column.view == View::kText)
    return false;
  const lake::Field& field = *column.fields.back();
  if (column.view == View::kWrapped) {
    return std::ranges::count_if(field.children, [](const lake::Field& member) {
             return member.key != lake::kNullSuffix;
           }) > 1;
  }
  const lake::Field& parent =
      column.fields.size() > 1 ? *column.fields[column.fields.size() - 2] : *column.root;
  const bool is_plain =
      &*std::ranges::find(parent.children, field.key, &lake::Field::key) == &field;
  return is_plain && std::ranges::count(parent.children, field.key, &lake::Field::key) > 1;
}

// A condition on such a column would silently pass over the values of the other types.
Status RefuseMixedColumns(const plan::Table& table) {
  const auto mixed = std::ranges::find_if(table.columns, IsMixed, &plan::Table::Column::source);
  if (mixed == table.columns.end()) return {};
  std::string name;
  for (const lake::Field* field : mixed->source.fields) {
    name.append(name.empty() ? "" : ".").append(field->name);
  }
  return Fail(ErrorCode::kInvalidArgument,
              "'{0}' has had values of several types, so a condition on it could miss rows: use "
              "{0}__text, which has them all as text",
              name);
}

// The condition is the caller's own T-SQL. It starts on the second line of the query.
Result<std::vector<std::string>> FindRids(const LakeCall& call, std::string_view condition) {
  if (TrimWhitespace(condition).empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "the condition is empty: to erase only the history, leave it out");
  }
  const std::string text = Formatted("SELECT _rid FROM {} WHERE (\n{}\n)",
                                     lang::tsql::QuoteName(call.container.name), condition);
  ASSIGN_OR_RETURN(const plan::Query query, call.sql.CompileOver(call.container, text));
  for (const plan::Table& table : query.tables) RETURN_IF_ERROR(RefuseMixedColumns(table));
  std::vector<std::string> rids;
  const auto collect = [&](std::span<const plan::Value> row) {
    if (const auto* rid = std::get_if<std::string_view>(row.data())) rids.emplace_back(*rid);
    return Status();
  };
  RETURN_IF_ERROR(call.engine.Run(query, collect, call.stop));
  return rids;
}

// Regions are told first, since after a purge that fails or is killed late, a second one no longer
// finds the rows. They are told again for one that has copied the table meanwhile.
Status PurgeEveryLake(const LakeCall& call, std::span<const std::string> rids) {
  const auto tell_regions = [&] {
    return region::TellRegions(call.store, region::ErrandKind::kPurgeRows, call.container.id, rids);
  };
  if (!call.store.replication().subscribers().empty()) {
    // A region cannot delete them for itself.
    ASSIGN_OR_RETURN(const auto identities, lake::ParseIdentities(call.container, rids));
    RETURN_IF_ERROR(lake::DeleteDocuments(call.store, call.container, identities));
    RETURN_IF_ERROR(tell_regions());
  }
  const Status purged = call.lake.Purge(call.container.id, rids);
  const Status told = tell_regions();
  return purged ? told : purged;
}

// The log goes last, once its own followers have passed the deletes.
Status Erase(const LakeCall& call, std::span<const std::string> rids) {
  constexpr auto kPatience = std::chrono::seconds(60);
  RETURN_IF_ERROR(call.store.replication().CheckWritable());
  RETURN_IF_ERROR(PurgeEveryLake(call, rids));
  RETURN_IF_ERROR(call.indexes.Scrub(call.container.id));
  const auto every_key = [](std::string_view) { return true; };
  RETURN_IF_ERROR(call.store.EraseHistory(call.container.id, every_key, kPatience, call.stop));
  return region::TellRegions(call.store, region::ErrandKind::kEraseHistory, call.container.id);
}

}  // namespace

Result<const Value*> ReadBody(document::Parser& parser, std::string_view body,
                              std::initializer_list<BodyProperty> allowed) {
  ASSIGN_OR_RETURN(const Value* object, parser.ParseObject(body));
  for (const Value& value : *object) {
    const auto* known = std::ranges::find(allowed, value.key(), &BodyProperty::first);
    if (known == allowed.end()) {
      return Fail(ErrorCode::kUnsupported, "the property '{}' is not supported",
                  Abbreviate(value.key()));
    }
    if (!value.is(known->second) ||
        !std::ranges::all_of(value, [](const Value& each) { return each.is(Type::kString); })) {
      return Fail(ErrorCode::kInvalidArgument, "'{}' must be of type {}{}", known->first,
                  lake::TypeName(known->second),
                  known->second == Type::kArray ? " of strings" : "");
    }
  }
  return object;
}

Result<std::string> DescribeTable(const LakeCall& call) {
  return DescribeTableOf(call, call.container);
}

Result<std::string> FlushTable(const LakeCall& call) {
  ASSIGN_OR_RETURN(const lake::FlushedTable table, call.lake.Flush(call.container.id));
  std::string body;
  JsonWriter json(body);
  json.BeginObject().Key("location").String(table.location);
  json.Key("version").Integer(table.version).EndObject();
  return body;
}

Result<std::string> SetAnalyticalTtl(const LakeCall& call) {
  document::Parser parser;
  ASSIGN_OR_RETURN(
      const Value* body,
      ReadBody(parser, call.body, {{"ttl", Type::kInteger}, {"discardArchive", Type::kBoolean}}));
  const Value& ttl = (*body)["ttl"];
  if (!ttl.exists() || ttl.integer() < store::kKeepForever ||
      !std::in_range<std::int32_t>(ttl.integer())) {
    return Fail(ErrorCode::kInvalidArgument,
                "'ttl' must be -1 (for ever), 0 (off) or up to {} seconds",
                std::numeric_limits<std::int32_t>::max());
  }
  store::ContainerSettings settings = call.container.settings;
  settings.analytical_ttl_seconds = static_cast<std::int32_t>(ttl.integer());
  if (ttl.integer() == 0) settings.analytical_ttl_seconds.reset();
  if ((*body)["discardArchive"].boolean()) {
    // Or the next table would start with the expired documents that are not yet swept away.
    RETURN_IF_ERROR(call.store.SweepExpired(call.container.id, call.stop));
  } else {
    RETURN_IF_ERROR(call.lake.CheckKeepsArchive(call.container, settings.analytical_ttl_seconds));
  }
  ASSIGN_OR_RETURN(const auto replaced,
                   call.store.ReplaceContainer(call.container, std::move(settings)));
  return DescribeTableOf(call, *replaced);
}

Result<std::string> SetPartitioning(const LakeCall& call) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* body, ReadBody(parser, call.body, {{"partitionBy", Type::kArray}}));
  const Value& keys = (*body)["partitionBy"];
  if (!keys.exists()) {
    return Fail(ErrorCode::kInvalidArgument, "the body needs 'partitionBy', which is [] for none");
  }
  ASSIGN_OR_RETURN(const auto partitioning, lake::Partitioning::Parse(keys.strings()));
  RETURN_IF_ERROR(partitioning.Save(call.store, call.container.id));
  return DescribeTableOf(call, call.container, FindUnknownPaths(call, partitioning));
}

Result<std::string> PurgeRows(const LakeCall& call) {
  document::Parser parser;
  ASSIGN_OR_RETURN(
      const Value* body,
      ReadBody(parser, call.body, {{"where", Type::kString}, {"confirm", Type::kBoolean}}));
  std::vector<std::string> rids;
  if (const Value& condition = (*body)["where"]; condition.exists()) {
    ASSIGN_OR_RETURN(rids, FindRids(call, condition.string()));
  }
  const bool is_confirmed = (*body)["confirm"].boolean();
  if (is_confirmed) RETURN_IF_ERROR(Erase(call, rids));
  return Formatted(R"({{"rows":{},"erased":{}}})", rids.size(), is_confirmed);
}

}  // namespace parallax::api::admin

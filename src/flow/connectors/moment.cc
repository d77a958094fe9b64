#include "flow/connectors/moment.h"

#include <algorithm>
#include <ranges>

#include "base/limits.h"
#include "document/extended_json.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "flow/connectors/file_source.h"
#include "lake/chunk.h"
#include "lake/live_rows.h"
#include "lake/suffix.h"
#include "lang/nosql/view_query.h"
#include "store/item.h"

namespace parallax::flow {
namespace {

constexpr std::size_t kMostShreddedBytes = 64 * limits::kMebibyte;

// The analytical store has the documents that have expired, which the log may not.
Status VisitTable(const lake::Snapshot& table, const std::stop_token& stop,
                  const DocumentVisitor& visit) {
  document::Parser parser;
  return lake::VisitLiveRows(
      table.version->parts, table.schema, [&](const lake::Batch& batch) -> Status {
        if (stop.stop_requested()) return Fail(ErrorCode::kCancelled, "the job was stopped");
        return lake::VisitDocuments(
            batch, *table.schema, [&](store::Sequence sequence, std::string_view json) -> Status {
              if (table.oldest_visible_second > 0) {
                ASSIGN_OR_RETURN(const document::Value* row, parser.ParseObject(json));
                if ((*row)[lake::kTimestampColumn].integer() < table.oldest_visible_second)
                  return {};
              }
              return visit(sequence, Operation::kInsert, json);
            });
      });
}

// A collection's dates, ids and the like become plain values, as its analytical store shows them.
DocumentVisitor WithPlainValues(const DocumentVisitor& visit, document::Parser& parser) {
  return [&](store::Sequence sequence, Operation operation, std::string_view exact) -> Status {
    ASSIGN_OR_RETURN(const document::Value* object, parser.ParseObject(exact));
    std::string plain;
    document::JsonWriter json(plain);
    lake::Style{.holds_bson = true, .form = lake::Style::Form::kPlain}.Write(*object, json);
    return visit(sequence, operation, plain);
  };
}

bool IsAbsence(const Endpoint& source, const Error& error) {
  return source.may_lack_files && error.code == ErrorCode::kNotFound;
}

}  // namespace

Result<Moment> Moment::Take(const Services& services, const Sources& sources, bool is_followed,
                            const std::stop_token& stop) {
  Moment moment(services, sources, is_followed, stop);
  const auto catalog = services.store.catalog();
  std::vector<store::ContainerId> analytical;
  for (const auto& [step, source] : sources) {
    if (source.is_files()) continue;
    ASSIGN_OR_RETURN(const auto container, catalog->FindContainer(source.database, source.name));
    moment.containers_[step] = container;
    if (source.is_analytical && !std::ranges::contains(analytical, container->id))
      analytical.push_back(container->id);
    // The log shows a document until it has been swept away.
    if (!is_followed && !source.keeps_expired())
      RETURN_IF_ERROR(services.store.SweepExpired(container->id, stop));
    if (is_followed || source.is_feed || !source.is_analytical)
      moment.pins_.push_back(services.store.PinLog(container->id, 0));
  }
  moment.sequence_ = services.store.committed();
  if (analytical.empty()) return moment;
  // The tables are of some later moment, and have no change between their last and that.
  ASSIGN_OR_RETURN(std::vector<lake::Snapshot> tables, services.lake.TakeSnapshots(analytical));
  for (std::size_t i = 0; i < tables.size(); ++i) {
    moment.sequence_ = std::max(moment.sequence_, tables[i].version->sequence);
    moment.tables_[analytical[i]] = std::move(tables[i]);
  }
  return moment;
}

const store::Container* Moment::container(const std::string& step) const {
  const auto found = containers_.find(step);
  return found == containers_.end() ? nullptr : found->second.get();
}

Status Moment::VisitStored(const std::string& step, const Window& window,
                           const DocumentVisitor& take) {
  const Endpoint& source = endpoint(step);
  const bool is_collection = container(step)->settings.collection.has_value();
  document::Parser parser;
  const DocumentVisitor visit = is_collection ? WithPlainValues(take, parser) : take;
  if (source.keeps_expired() && window.is_whole() && window.through == sequence_)
    return VisitTable(table(step), stop_, visit);
  const store::ResourceId owner = store::ResourceId::Of(*container(step));
  std::string json;
  std::string buffer;
  return VisitVersions(
      services_.store, owner.container, source, window, stop_,
      [&](store::Sequence sequence, Operation operation, const store::Stamp& stamp,
          std::string_view body) -> Status {
        json = document::IsBson(body) ? document::AsExactJson(bson::Value::Object(body), buffer)
                                      : body;
        json.pop_back();
        document::JsonWriter writer(json.append(json.size() > 1 ? "," : ""));
        writer.Key(lake::kRidColumn)
            .String(store::ResourceId{owner.database, owner.container, stamp.created}.ToString());
        writer.Key(lake::kTimestampColumn).Integer(store::EpochSeconds(stamp.time));
        writer.Key(lake::kEtagColumn).String(store::Etag(stamp.sequence)).EndObject();
        return visit(sequence, operation, json);
      });
}

Status Moment::Visit(const std::string& step, const Window& window, const DocumentVisitor& visit) {
  const Endpoint& source = endpoint(step);
  if (source.is_files()) {
    Status visited = source.kind == Endpoint::Kind::kJson
                         ? VisitJsonFiles(services_, source, stop_, visit)
                         : Status();
    return !visited && IsAbsence(source, visited.error()) ? Status() : visited;
  }
  if (source.query.empty()) return VisitStored(step, window, visit);
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* settings,
                   parser.Parse(container(step)->settings.client_properties));
  ASSIGN_OR_RETURN(auto query, lang::nosql::ViewQuery::Compile(
                                   source.query, lang::nosql::Settings::Of(*settings)));
  if (query.is_grouped())
    return Fail(
        ErrorCode::kUnsupported,
        "GROUP BY and aggregates are not supported in a source's query: use an aggregate step");
  return VisitStored(
      step, window,
      [&](store::Sequence sequence, Operation operation, std::string_view json) -> Status {
        ASSIGN_OR_RETURN(const document::Value* whole, parser.ParseObject(json));
        ASSIGN_OR_RETURN(const std::optional<std::string> row, query.Project(*whole, stop_));
        if (row && !row->starts_with('{'))
          return Fail(ErrorCode::kInvalidArgument, "a source's query must give objects");
        return row ? visit(sequence, operation, *row) : Status();
      });
}

Result<const Moment::Reading*> Moment::Read(const std::string& step, const Window& window) {
  if (const auto found = readings_.find({step, window}); found != readings_.end())
    return &found->second;
  Reading reading{std::make_shared<Documents>(services_.NewDraft()), Shape(is_followed_)};
  RETURN_IF_ERROR(
      Visit(step, window,
            [&](store::Sequence sequence, Operation operation, std::string_view json) -> Status {
              if (window.is_whole()) RETURN_IF_ERROR(reading.shape.Add(sequence, json));
              return reading.documents->Add(sequence, operation, json);
            }));
  RETURN_IF_ERROR(reading.documents->Finish());
  if (window.kind != Window::Kind::kEnded) Count(step, reading.documents->size());
  return &readings_.emplace(std::pair(step, window), std::move(reading)).first->second;
}

Result<Shape> Moment::FindShape(const std::string& step, store::Sequence sequence) {
  Shape shape(is_followed_);
  RETURN_IF_ERROR(Visit(step, {.through = sequence},
                        [&](store::Sequence version, Operation, std::string_view json) {
                          return shape.Add(version, json);
                        }));
  return shape;
}

Result<lake::Snapshot> Moment::ReadTable(const std::string& step, const Window& window) {
  lake::Snapshot snapshot = table(step);
  if (!window.is_whole()) {
    if (container(step)->settings.collection) return Diverged();
    const store::ResourceId owner = store::ResourceId::Of(*container(step));
    lake::Shredder shredder(snapshot.schema, lake::LakeOptions().chunk_rows,
                            lake::Shredder::Growth::kFrozen);
    document::Parser parser;
    RETURN_IF_ERROR(VisitVersions(
        services_.store, owner.container, endpoint(step), window, stop_,
        [&](store::Sequence sequence, Operation, const store::Stamp& stamp,
            std::string_view body) -> Status {
          ASSIGN_OR_RETURN(const document::Value* object, parser.ParseObject(body));
          const lake::SystemValues system{
              store::ResourceId{owner.database, owner.container, stamp.created}.ToString(),
              store::EpochSeconds(stamp.time), store::Etag(sequence)};
          shredder.Add(sequence, *object, &system);
          return shredder.pending_bytes() < kMostShreddedBytes ? Status() : Diverged();
        }));
    auto version = std::make_shared<lake::TableVersion>(window.through, snapshot.schema);
    for (lake::Batch& batch : shredder.TakeBatches())
      version->parts.emplace_back(std::make_shared<const lake::Chunk>(std::move(batch)));
    snapshot.version = std::move(version);
  }
  std::size_t rows = 0;
  for (const lake::LivePart& part : snapshot.version->parts) rows += part.live_rows();
  if (window.kind != Window::Kind::kEnded) Count(step, rows);
  return snapshot;
}

Result<dataflow::FileRows> Moment::ReadFiles(const std::string& step) {
  if (const auto found = files_.find(step); found != files_.end()) return found->second;
  Result<dataflow::FileRows> rows = OpenFileTable(services_, endpoint(step), stop_);
  if (!rows && IsAbsence(endpoint(step), rows.error())) {
    ASSIGN_OR_RETURN(const Reading* nothing, Read(step, {}));
    rows = nothing->documents->AsRows({}, {}, false);
    rows->fields.clear();
  }
  RETURN_IF_ERROR(rows);
  counts_.try_emplace(step);
  return files_[step] = *std::move(rows);
}

// Sinks that read a source from different places count as the one that reads most.
void Moment::Count(const std::string& step, std::size_t rows) {
  counts_[step] = std::max(counts_[step].value_or(0), static_cast<std::int64_t>(rows));
}

}  // namespace parallax::flow

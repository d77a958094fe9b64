#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "api/mongo/commands.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "document/bson_order.h"
#include "lang/mongo/path.h"
#include "lang/mongo/projection.h"

namespace parallax::api::mongo {
namespace {

using lang::mongo::Filter;
using lang::mongo::Projection;
using parallax::mongo::Candidates;
using parallax::mongo::IsPlain;
using parallax::mongo::Search;

// A read's request, whichever command it came in.
struct Query {
  Search search;
  Projection projection;
  std::int64_t skip = 0;
  std::int64_t limit = 0;
};

Result<Query> ParseQuery(const Call& call, const Fields& fields, std::string_view filter_field) {
  Query query{.skip = fields.Integer("skip"), .limit = fields.Integer("limit")};
  constexpr std::int64_t kFarthest = std::numeric_limits<std::int64_t>::max() / 2;
  query.skip = std::min(query.skip, kFarthest);
  query.limit = std::abs(std::clamp(query.limit, -kFarthest, kFarthest));
  ASSIGN_OR_RETURN(const auto variables, call.Variables());
  Search& search = query.search;
  ASSIGN_OR_RETURN(search.filter, Filter::Parse(fields[filter_field], variables));
  ASSIGN_OR_RETURN(search.sort, lang::mongo::Sort::Parse(fields["sort"]));
  ASSIGN_OR_RETURN(query.projection,
                   Projection::Parse(fields["projection"], search.filter, variables));
  search.limit = query.limit == 0 ? 0 : query.skip + query.limit;
  search.hint = HintOf(fields);
  return query;
}

Result<CursorPointer> OpenQuery(Call& call, CollectionPointer collection, Query query) {
  CursorPointer cursor = NewCursor(call, *call.CollectionName());
  ASSIGN_OR_RETURN(auto matches, cursor->reader->Find(std::move(collection), query.search));
  cursor->documents =
      lang::mongo::StreamFrom([&reader = *cursor->reader, matches = std::move(matches),
                               skip = query.skip, projection = std::move(query.projection),
                               buffer = std::string()]() mutable -> Result<bson::Value> {
        for (;; --skip) {
          ASSIGN_OR_RETURN(const bson::Value match, matches->Next());
          if (!match.exists()) return match;
          if (skip > 0) continue;
          RETURN_IF_ERROR(reader.Tick());
          return projection.Apply(match, buffer);
        }
      });
  if (query.limit != 0) cursor->left = query.limit;
  return cursor;
}

Result<CursorPointer> OpenQuery(Call& call, const Fields& fields, std::string_view filter_field) {
  ASSIGN_OR_RETURN(CollectionPointer collection, call.FindCollection());
  ASSIGN_OR_RETURN(Query query, ParseQuery(call, fields, filter_field));
  return OpenQuery(call, std::move(collection), std::move(query));
}

Result<std::int64_t> CountAll(Cursor& cursor) {
  std::int64_t count = 0;
  RETURN_IF_ERROR(Drain(*cursor.documents, [&](bson::Value) { return ++count, Status(); }));
  return count;
}

Result<Fields> ExpectFind(const Call& call) {
  using enum Takes;
  return call.Expect(
      {{"filter", kObject},        {"limit", kCount},         {"singleBatch", kFlag},
       {"batchSize", kCount},      {"projection", kObject},   {"sort", kObject},
       {"skip", kCount},           {"hint", kHint},           {"let", kObject},
       {"collation", kCollation},  {"allowDiskUse", kFlag},   {"allowPartialResults", kFlag},
       {"noCursorTimeout", kFlag}, {"oplogReplay", kFlag},    {"tailable", kNothing},
       {"awaitData", kNothing},    {"min", kNothing},         {"max", kNothing},
       {"returnKey", kNothing},    {"showRecordId", kNothing}});
}

Result<Fields> ExpectCount(const Call& call) {
  using enum Takes;
  return call.Expect({{"query", kObject},
                      {"limit", kNumber},
                      {"skip", kCount},
                      {"hint", kHint},
                      {"collation", kCollation},
                      {"fields"}});
}

Result<Fields> ExpectDistinct(const Call& call) {
  using enum Takes;
  return call.Expect({{"key", kString, kRequired},
                      {"query", kObject},
                      {"hint", kHint},
                      {"collation", kCollation}});
}

// The commonest read needs no filter, plan or cursor.
Handled FindById(Call& call, const Collection& collection, bson::Value id) {
  ASSIGN_OR_RETURN(const std::optional<store::Document> found,
                   call.services().store().Read(collection.id(), Collection::KeyOf(id)));
  bson::Builder& reply = call.reply().BeginObject("cursor").BeginArray("firstBatch");
  if (found) {
    RETURN_IF_ERROR(memory::Claim(memory::Use::kTransfer, "the reply").Resize(found->body.size()));
    reply.Push(parallax::mongo::DocumentOf(found->body));
  }
  reply.End().String("ns", collection.name()).Int64("id", 0).End();
  return {};
}

bool AsksForWholeDocuments(const Call& call, const Fields& fields) {
  for (const auto& [name, value] : call.command()) {
    if (name == "projection" || name == "sort" || name == "hint" || name == "let") {
      if (!value.empty() || value.is_string()) return false;
    }
  }
  return fields.Integer("skip") == 0 && fields.Integer("batchSize", 1) != 0;
}

Result<CursorPointer> OpenExplained(Call& call) {
  const std::string_view name = call.name();
  if (name == "aggregate") return OpenAggregate(call);
  if (name != "find" && name != "count" && name != "distinct")
    return Unsupported(Formatted("explain of '{}'", Abbreviate(name)));
  ASSIGN_OR_RETURN(const Fields fields, name == "find"    ? ExpectFind(call)
                                        : name == "count" ? ExpectCount(call)
                                                          : ExpectDistinct(call));
  return OpenQuery(call, fields, name == "find" ? "filter" : "query");
}

void AddPlan(bson::Builder& out, const std::optional<parallax::mongo::Reader::Plan>& plan) {
  const bool sorts = plan && !plan->is_sorted;
  if (sorts) out.String("stage", "SORT").BeginObject("inputStage");
  if (plan && plan->index) {
    out.String("stage", "FETCH").BeginObject("inputStage").String("stage", "IXSCAN");
    out.Add("keyPattern", plan->index->key()).String("indexName", plan->index->name()).End();
  } else {
    out.String("stage", plan ? "COLLSCAN" : "EOF");
  }
  if (sorts) out.End();
}

}  // namespace

CursorPointer NewCursor(Call& call, std::string_view collection) {
  const bson::Value allows_disk = call.command()["allowDiskUse"];
  const bool may_spill = allows_disk.is_nullish() || allows_disk.truthy();
  Services& services = call.services();
  auto cursor = std::make_shared<Cursor>();
  cursor->space = call.Namespace(collection);
  cursor->reader = std::make_unique<parallax::mongo::Reader>(
      services.collections, call.database(), may_spill ? services.spill_folder : "");
  cursor->reader->set_watchdog([&call] { return call.KeepReading(); });
  return cursor;
}

Handled Find(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, ExpectFind(call));
  ASSIGN_OR_RETURN(CollectionPointer collection, call.FindCollection());
  const bson::Value id = lang::mongo::SoleId(fields["filter"]);
  if (id.exists() && collection != nullptr && AsksForWholeDocuments(call, fields))
    return FindById(call, *collection, id);

  const bool may_be_quick = collection != nullptr && !fields["filter"].empty() &&
                            IsPlain(fields["filter"]) && IsPlain(fields["projection"]) &&
                            !fields["let"].exists();
  if (!call.may_block() && !may_be_quick) return Progress::kNeedsThread;
  ASSIGN_OR_RETURN(Query query, ParseQuery(call, fields, "filter"));
  if (!call.may_block() && !Candidates::IsQuick(*collection, query.search))
    return Progress::kNeedsThread;
  ASSIGN_OR_RETURN(CursorPointer cursor, OpenQuery(call, std::move(collection), std::move(query)));
  cursor->lasts_as_session = fields.Flag("noCursorTimeout");
  return SendCursor(call, std::move(cursor), fields.Integer("batchSize", -1),
                    fields.Flag("singleBatch"));
}

Handled Count(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, ExpectCount(call));
  ASSIGN_OR_RETURN(CollectionPointer collection, call.FindCollection());
  ASSIGN_OR_RETURN(Query query, ParseQuery(call, fields, "query"));
  std::int64_t count = 0;
  if (collection != nullptr && query.search.filter.passes_all() && !query.search.hint.exists()) {
    const std::int64_t all = UsageOf(call, *collection).documents;
    count = std::clamp<std::int64_t>(all - query.skip, 0, query.limit == 0 ? all : query.limit);
  } else {
    ASSIGN_OR_RETURN(const auto cursor, OpenQuery(call, std::move(collection), std::move(query)));
    ASSIGN_OR_RETURN(count, CountAll(*cursor));
  }
  call.reply().Integer("n", count);
  return {};
}

Handled Distinct(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, ExpectDistinct(call));
  ASSIGN_OR_RETURN(const auto cursor, OpenQuery(call, fields, "query"));
  const lang::mongo::Path path = Split(fields["key"].string(), '.');
  StringMap<bson::OwnedValue> values;
  std::vector<bson::Value> found;
  std::string key;
  std::size_t bytes = 0;
  RETURN_IF_ERROR(Drain(*cursor->documents, [&](bson::Value document) -> Status {
    constexpr std::size_t kBytesAroundValue = 12;
    found.clear();
    lang::mongo::FindDistinct(document, path, found);
    for (const bson::Value value : found) {
      key.clear();
      bson::AppendKey(key, value);
      if (values.try_emplace(key, value).second) bytes += value.bytes().size() + kBytesAroundValue;
    }
    if (bytes <= limits::kBsonBytes) return {};
    return Refuse(Code{17217}, "distinct too big, 16mb cap");
  }));
  std::map<std::string_view, bson::Value> in_order;
  for (const auto& [value_key, value] : values) in_order.emplace(value_key, value.get());
  call.reply().BeginArray("values");
  for (const auto& [value_key, value] : in_order) call.reply().Push(value);
  call.reply().End();
  return {};
}

Handled Explain(Call& call) {
  const bson::Value inner = call.command().begin()->value;
  bool runs = false;
  if (call.name() == "explain") {  // Or else it is an aggregate with {explain: true}.
    ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"verbosity", Takes::kString}}));
    RETURN_IF_ERROR(CheckField("explain", {"explain", inner}, Takes::kObject));
    runs = fields["verbosity"].string() != "queryPlanner";
    call.Unwrap(inner);
  }
  const auto started = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(const auto cursor, OpenExplained(call));
  if (cursor->changes != nullptr) return Unsupported("explain of a change stream");
  ASSIGN_OR_RETURN(const std::int64_t count, runs ? CountAll(*cursor) : 0);

  bson::Builder& reply = call.reply().String("explainVersion", "1").BeginObject("queryPlanner");
  AddPlan(reply.String("namespace", cursor->space).BeginObject("winningPlan"),
          cursor->reader->plan());
  reply.End().BeginArray("rejectedPlans").End().End();
  if (!runs) return {};
  const auto elapsed = std::chrono::steady_clock::now() - started;
  reply.BeginObject("executionStats").Boolean("executionSuccess", true).Integer("nReturned", count);
  reply.Integer("executionTimeMillis", elapsed / std::chrono::milliseconds(1));
  reply.Integer("totalDocsExamined", cursor->reader->documents_examined()).End();
  return {};
}

}  // namespace parallax::api::mongo

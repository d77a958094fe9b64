// The stages that read other collections, or run pipelines of their own.

#include <algorithm>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "base/memory.h"
#include "base/text.h"
#include "lang/mongo/expression.h"
#include "lang/mongo/limits.h"
#include "lang/mongo/parameters.h"
#include "lang/mongo/spool.h"
#include "lang/mongo/stage.h"

namespace parallax::lang::mongo {
namespace {

// Finds the documents of a collection that have one of some values at a path. Without an index, it
// reads the collection once into a hash table, if that fits in memory.
class Join {
 public:
  Join(Environment& environment, std::string_view collection, std::string_view dotted, Filter only)
      : environment_(environment),
        collection_(collection),
        dotted_(dotted),
        only_(std::move(only)),
        wants_table_(!environment.IsIndexed(collection, dotted)) {}

  // The stream is valid until the next call.
  Result<StreamPtr> Find(std::span<const Value> values) {
    // A pipeline that joins only one document is better served by a scan.
    if (wants_table_ && ++searches_ == 2) RETURN_IF_ERROR(BuildTable());
    return has_table_ ? FindInTable(values) : FindInCollection(values);
  }

 private:
  Result<StreamPtr> FindInCollection(std::span<const Value> values) {
    // $in takes a pattern for what it matches, and an object for operators.
    const bool is_plain = std::ranges::none_of(
        values, [](Value value) { return value.is_object() || value.is(Type::kRegex); });
    std::string buffer;
    Builder query(buffer);
    is_plain ? query.BeginObject(dotted_).BeginArray("$in") : query.BeginArray("$or");
    for (const Value value : values) {
      is_plain ? query.Push(value)
               : query.BeginObject().BeginObject(dotted_).Add("$eq", value).End().End();
    }
    is_plain ? query.End().End() : query.End();
    ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(query.Finish()));
    ASSIGN_OR_RETURN(StreamPtr found, environment_.Find(collection_, filter, {}, 0));
    return only_.passes_all() ? std::move(found) : Transformed(std::move(found), Matching(only_));
  }

  Status BuildTable() {
    constexpr std::size_t kBytesPerEntry = 96;
    const Path path = Split(dotted_, '.');
    ASSIGN_OR_RETURN(const StreamPtr all, environment_.Find(collection_, only_, {}, 0));
    std::vector<Value> values;
    for (std::size_t bytes = 0; bytes <= kMostStageBytes && claim_.Resize(bytes);) {
      ASSIGN_OR_RETURN(const Value document, all->Next());
      has_table_ = !document.exists();
      if (has_table_) return {};
      values.clear();
      FindTested(document, path, values);
      for (const Value value : values) {
        table_[bson::Key(OrNull(value))].push_back(documents_.size());
        bytes += value.bytes().size() + kBytesPerEntry;
      }
      bytes += documents_.emplace_back(document.bytes()).size();
    }
    table_ = decltype(table_)();  // Assigning {} would keep their memory.
    documents_ = decltype(documents_)();
    claim_.Insist(0);
    return {};
  }

  StreamPtr FindInTable(std::span<const Value> values) {
    std::vector<std::size_t> places;
    for (const Value value : values) {
      const auto found = table_.find(bson::Key(value));
      if (found != table_.end()) places.append_range(found->second);
    }
    std::ranges::sort(places, std::greater());
    places.erase(std::ranges::unique(places).begin(), places.end());
    return StreamFrom([this, places = std::move(places)]() mutable {
      if (places.empty()) return Value();
      const std::size_t place = places.back();
      places.pop_back();
      return Value::Object(documents_[place]);
    });
  }

  Environment& environment_;
  std::string_view collection_, dotted_;
  Filter only_;
  bool wants_table_;
  bool has_table_ = false;
  std::size_t searches_ = 0;
  std::vector<std::string> documents_;
  StringMap<std::vector<std::size_t>> table_;  // Places in documents_.
  memory::Claim claim_{memory::Use::kKept, "$lookup"};
};

Status PushAll(Stream& documents, Builder& array, std::string_view stage) {
  return Drain(documents, [&](Value document) -> Status {
    if (array.Push(document).size() <= kMostValueBytes)
      return memory::CheckRoom("the stage", 2 * array.size());
    return Refuse(Code{stage == "$facet" ? 4031700 : 4568},
                  "{} makes a document larger than {} MiB", stage,
                  kMostValueBytes / limits::kMebibyte);
  });
}

// Puts at `as` in each document the array that `gather` fills for it.
template <typename Gather>
StreamPtr Attaching(StreamPtr input, const Path& as, bool is_same_for_all, Environment& environment,
                    Gather gather) {
  return Transformed(
      std::move(input),
      [&as, is_same_for_all, &environment, gather = std::move(gather), found = std::string()](
          Value document, std::string& buffer) mutable -> Result<Value> {
        RETURN_IF_ERROR(environment.KeepGoing());
        if (found.empty() || !is_same_for_all) {
          found.clear();
          Builder array(found, Type::kArray);
          RETURN_IF_ERROR(gather(document, array));
          array.Finish();
        }
        return CheckComputed(WithValueAt(document, as, Value::Array(found), buffer));
      });
}

struct Lookup {
  std::string_view from;
  Path as;
  Path local;  // Empty if there is only a pipeline.
  std::string_view foreign;
  std::vector<std::pair<std::string_view, Expression>> let;
  Value stages;
  Pipeline pipeline;  // With variables that are missing, if there are any.
  Variables variables;
  Nesting nesting;

  // The inner pipeline for one document. Its variables are constants, so that indexes can serve it.
  Result<Pipeline> PipelineFor(Value document) const {
    if (let.empty()) return pipeline;
    Context context(document);
    Variables inner = variables;
    for (const auto& [name, expression] : let) {
      ASSIGN_OR_RETURN(const Value value, Evaluate(expression, context));
      inner.Define(name, value);
    }
    return StageSource{.variables = inner, .nesting = nesting}.ParseInner(stages);
  }

  Result<StreamPtr> Find(Value document, Join* join, Environment& environment) const {
    ASSIGN_OR_RETURN(const Pipeline inner, PipelineFor(document));
    if (join == nullptr) return inner.Run(from, environment);
    std::vector<Value> values;
    FindDistinct(document, local, values);
    if (values.empty()) values.push_back(Value::Null());
    ASSIGN_OR_RETURN(StreamPtr joined, join->Find(values));
    return inner.Run(std::move(joined), environment);
  }

  bool IsSameForAll() const {
    return local.empty() && let.empty() && !stages.bytes().contains("$sample") &&
           !stages.bytes().contains("$rand");
  }

  StreamPtr Open(StreamPtr input, Environment& environment) const {
    auto join =
        local.empty() ? nullptr : std::make_unique<Join>(environment, from, foreign, Filter());
    return Attaching(
        std::move(input), as, IsSameForAll(), environment,
        [this, &environment, join = std::move(join)](Value document, Builder& out) -> Status {
          ASSIGN_OR_RETURN(const StreamPtr found, Find(document, join.get(), environment));
          return PushAll(*found, out, "$lookup");
        });
  }
};

Result<std::string_view> CollectionName(std::string_view stage, Value name) {
  if (!name.is_string())
    return Needs(stage == "$unionWith" && name.exists() ? 14 : 9, stage,
                 "the name of a collection in this database", name);
  if (name.string().empty()) return Needs(73, stage, "the name of a collection", name);
  return name.string();
}

Result<Path> PathArgument(std::string_view stage, Value dotted, int if_not_string) {
  if (!dotted.is_string()) return Needs(if_not_string, stage, "strings as paths", dotted);
  return ParseFieldPath(dotted.string());
}

Status ParseInnerPipeline(const StageSource& source, Value let, Lookup& lookup) {
  if (let.exists() && !let.is_object()) return Needs(14, "$lookup", "an object as let", let);
  Variables inner = source.variables;
  for (const auto& [name, value] : let) {
    RETURN_IF_ERROR(CheckVariableName(name));
    ASSIGN_OR_RETURN(Expression expression, ExpressionParser(source.variables).Parse(value));
    lookup.let.emplace_back(name, std::move(expression));
    inner.Define(name, {});
  }
  ASSIGN_OR_RETURN(
      lookup.pipeline,
      (StageSource{.variables = inner, .nesting = source.nesting}.ParseInner(lookup.stages)));
  return {};
}

struct GraphLookup {
  std::string_view from;
  Path as, connect_from, connect_to_path, depth_field;
  std::string_view connect_to;
  Expression start;
  std::optional<std::int64_t> max_depth;
  Filter only;

  // Unlike a filter, the search for a null passes over documents that lack the field.
  bool HasLink(Value document) const {
    std::vector<Value> values;
    FindTested(document, connect_to_path, values);
    return std::ranges::any_of(values, &Value::exists);
  }

  // Breadth first, so that each document is found at its least depth.
  Status Gather(Value document, Join& join, Environment& environment, Builder& out) const {
    Context context(document);
    ASSIGN_OR_RETURN(const Value first, Evaluate(start, context));
    std::vector<Value> frontier = first.is_array() ? Elements(first) : std::vector{first};
    std::erase_if(frontier, [](Value value) { return !value.exists(); });
    std::set<std::string> seen_ids;
    std::string buffer;
    for (std::int64_t depth = 0; !frontier.empty() && depth <= max_depth.value_or(depth); ++depth) {
      RETURN_IF_ERROR(environment.KeepGoing());
      ASSIGN_OR_RETURN(const StreamPtr found, join.Find(SortedSet(std::exchange(frontier, {}))));
      RETURN_IF_ERROR(Drain(*found, [&](Value next) -> Status {
        if (!HasLink(next) || !seen_ids.insert(bson::Key(next["_id"])).second) return {};
        ASSIGN_OR_RETURN(next, context.Keep(next));
        FindDistinct(next, connect_from, frontier);
        out.Push(depth_field.empty() ? next
                                     : WithValueAt(next, depth_field, Value::Int64(depth), buffer));
        return {};
      }));
    }
    return {};
  }
};

using Facets = std::vector<std::pair<std::string_view, Pipeline>>;

// The input is kept, and then read once for each facet.
Result<Value> RunFacets(const Facets& facets, Stream& input, Environment& environment,
                        std::string& buffer) {
  Spool spool(environment.spill_folder(), kMostStageBytes);
  RETURN_IF_ERROR(Drain(input, [&](Value document) { return spool.Append(document.bytes()); }));
  Builder result(buffer);
  for (const auto& [name, pipeline] : facets) {
    RETURN_IF_ERROR(environment.KeepGoing());
    StreamPtr again = StreamFrom([reader = Spool::Reader(spool)]() mutable -> Result<Value> {
      ASSIGN_OR_RETURN(const auto document, reader.Next());
      return document ? Value::Object(*document) : Value();
    });
    ASSIGN_OR_RETURN(const StreamPtr output, pipeline.Run(std::move(again), environment));
    RETURN_IF_ERROR(PushAll(*output, result.BeginArray(name), "$facet"));
    result.End();
  }
  return CheckComputed(result.Finish());
}

}  // namespace

Result<Stage> ParseLookup(const StageSource& source) {
  static const Parameters kLookup{
      9, 40415, {{"from"}, {"as"}, {"localField"}, {"foreignField"}, {"let"}, {"pipeline"}}};
  ASSIGN_OR_RETURN(const auto given, kLookup.Read(source.name, source.operand));
  const auto lookup = std::make_shared<Lookup>(
      Lookup{.stages = given[5], .variables = source.variables, .nesting = source.nesting});
  const bool has_pipeline = given[5].exists();
  if (given[2].exists() != given[3].exists() ||
      (!has_pipeline && (!given[2].exists() || given[4].exists()))) {
    return Refuse(
        Code::kFailedToParse,
        "$lookup needs both localField and foreignField, or a pipeline; let needs a pipeline");
  }
  if (given[0].exists() || FirstName(given[5].At(0)) != "$documents") {
    ASSIGN_OR_RETURN(lookup->from, CollectionName(source.name, given[0]));
  }
  ASSIGN_OR_RETURN(lookup->as, PathArgument(source.name, given[1], given[1].exists() ? 14 : 40414));
  if (given[2].exists()) {
    if (lookup->from.empty()) return Unsupported("$lookup with both localField and $documents");
    ASSIGN_OR_RETURN(lookup->local, PathArgument(source.name, given[2], 14));
    RETURN_IF_ERROR(PathArgument(source.name, given[3], 14));
    lookup->foreign = given[3].string();
  }
  if (has_pipeline) RETURN_IF_ERROR(ParseInnerPipeline(source, given[4], *lookup));

  const auto open = [lookup](StreamPtr input, std::int64_t /*most*/, Environment& environment) {
    return lookup->Open(std::move(input), environment);
  };
  return Stage{.open = open, .keeps_count = true, .changes = Path{lookup->as.front()}};
}

Result<Stage> ParseGraphLookup(const StageSource& source) {
  static const Parameters kGraphLookup{9,
                                       40104,
                                       {{"from", 9},
                                        {"as", 40105},
                                        {"startWith", 40105},
                                        {"connectFromField", 40105},
                                        {"connectToField", 40105},
                                        {"maxDepth"},
                                        {"depthField"},
                                        {"restrictSearchWithMatch"}}};
  ASSIGN_OR_RETURN(const auto given, kGraphLookup.Read(source.name, source.operand));
  GraphLookup graph{.connect_to = given[4].string(), .max_depth = WholeNumber(given[5])};
  ASSIGN_OR_RETURN(graph.from, CollectionName(source.name, given[0]));
  ASSIGN_OR_RETURN(graph.as, PathArgument(source.name, given[1], 40103));
  ASSIGN_OR_RETURN(graph.start, ExpressionParser(source.variables).Parse(given[2]));
  ASSIGN_OR_RETURN(graph.connect_from, PathArgument(source.name, given[3], 40103));
  ASSIGN_OR_RETURN(graph.connect_to_path, PathArgument(source.name, given[4], 40103));
  if (given[5].exists() && graph.max_depth.value_or(-1) < 0) {
    return Needs(!given[5].is_number()     ? 40100
                 : given[5].number() <= -1 ? 40101
                                           : 40102,
                 source.name, "a whole number from 0 as maxDepth", given[5]);
  }
  ASSIGN_OR_RETURN(graph.depth_field,
                   given[6].exists() ? PathArgument(source.name, given[6], 40103) : Path());
  if (given[7].exists() && !given[7].is_object())
    return Needs(40185, source.name, "a filter", given[7]);
  ASSIGN_OR_RETURN(graph.only, Filter::Parse(given[7], source.variables));

  const auto open = [graph](StreamPtr input, std::int64_t /*most*/, Environment& environment) {
    auto join = std::make_unique<Join>(environment, graph.from, graph.connect_to, graph.only);
    return Attaching(std::move(input), graph.as, false, environment,
                     [&graph, &environment, join = std::move(join)](Value document, Builder& out) {
                       return graph.Gather(document, *join, environment, out);
                     });
  };
  return Stage{.open = open, .keeps_count = true, .changes = Path{graph.as.front()}};
}

Result<Stage> ParseUnionWith(const StageSource& source) {
  static const Parameters kUnionWith{9, 40415, {{"coll"}, {"pipeline"}}};
  std::vector<Value> given = {source.operand, {}};
  if (!source.operand.is_string()) {
    ASSIGN_OR_RETURN(given, kUnionWith.Read(source.name, source.operand));
  }
  const bool has_documents = !given[0].exists() && FirstName(given[1].At(0)) == "$documents";
  ASSIGN_OR_RETURN(const auto from, has_documents ? "" : CollectionName(source.name, given[0]));
  ASSIGN_OR_RETURN(const Pipeline other,
                   given[1].exists() ? source.ParseInner(given[1]) : Pipeline());
  return Stage{.open = [from, other](StreamPtr input, std::int64_t /*most*/,
                                     Environment& environment) {
    return StreamFrom([&, input = std::move(input), is_first = true]() mutable -> Result<Value> {
      ASSIGN_OR_RETURN(const Value document, input->Next());
      if (document.exists() || !std::exchange(is_first, false)) return document;
      ASSIGN_OR_RETURN(input, other.Run(from, environment));
      return input->Next();
    });
  }};
}

Result<Stage> ParseFacet(const StageSource& source) {
  if (!source.operand.is_object() || source.operand.empty()) {
    return Needs(40169, "$facet", "an object that is not empty", source.operand);
  }
  Facets facets;
  for (const auto& [name, stages] : source.operand) {
    if (name.empty() || name.contains('.') || name.starts_with('$')) {
      return Refuse(Code{name.empty()            ? 15998
                         : name.starts_with('$') ? 16410
                                                 : 16412},
                    "'{}' cannot be the name of a facet", Abbreviate(name));
    }
    if (!stages.is_array()) return Needs(40170, "$facet", "arrays of stages", stages);
    for (const auto& [index, stage] : stages) {
      if (!stage.is_object()) return Needs(40171, "$facet", "objects as stages", stage);
      const std::string_view kind = FirstName(stage);
      if (kind == "$facet" || kind == "$documents" || kind == "$out" || kind == "$merge") {
        return Refuse(Code{40600}, "{} is not allowed within $facet", kind);
      }
    }
    ASSIGN_OR_RETURN(Pipeline pipeline, source.ParseInner(stages));
    facets.emplace_back(name, std::move(pipeline));
  }
  return Stage{.open = [facets](StreamPtr input, std::int64_t /*most*/, Environment& environment) {
    return StreamFrom([&, input = std::move(input), buffer = std::string()]() mutable {
      return input ? RunFacets(facets, *std::exchange(input, nullptr), environment, buffer)
                   : Value();
    });
  }};
}

}  // namespace parallax::lang::mongo

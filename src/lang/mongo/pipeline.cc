#include "lang/mongo/pipeline.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/text.h"
#include "lang/mongo/limits.h"
#include "lang/mongo/parameters.h"
#include "lang/mongo/stage.h"

namespace parallax::lang::mongo {

struct Pipeline::Stages {
  std::string source;
  std::vector<Stage> list;
  Filter early_filter;  // What the collection is searched by. It stands for a first $match.
};

namespace {

struct StageKind {
  std::string_view name;
  Result<Stage> (*parse)(const StageSource& source) = nullptr;  // Null if it is not offered.
};

constexpr auto kStageKinds = std::to_array<StageKind>({
    {"$addFields", ParseAddFields},
    {"$bucket", ParseBucket},
    {"$bucketAuto"},
    {"$changeStream"},
    {"$changeStreamSplitLargeEvent"},
    {"$collStats"},
    {"$count", ParseCount},
    {"$currentOp"},
    {"$densify"},
    {"$documents", ParseDocuments},
    {"$facet", ParseFacet},
    {"$fill"},
    {"$geoNear"},
    {"$graphLookup", ParseGraphLookup},
    {"$group", ParseGroup},
    {"$indexStats"},
    {"$limit", ParseLimit},
    {"$listLocalSessions"},
    {"$listSearchIndexes"},
    {"$listSessions"},
    {"$lookup", ParseLookup},
    {"$match", ParseMatch},
    {"$merge"},
    {"$out"},
    {"$planCacheStats"},
    {"$project", ParseProject},
    {"$rankFusion"},
    {"$redact", ParseRedact},
    {"$replaceRoot", ParseReplaceRoot},
    {"$replaceWith", ParseReplaceRoot},
    {"$sample", ParseSample},
    {"$scoreFusion"},
    {"$search"},
    {"$searchMeta"},
    {"$set", ParseAddFields},
    {"$setWindowFields"},
    {"$skip", ParseSkip},
    {"$sort", ParseSort},
    {"$sortByCount", ParseSortByCount},
    {"$unionWith", ParseUnionWith},
    {"$unset", ParseUnsetStage},
    {"$unwind", ParseUnwind},
    {"$vectorSearch"},
});

Result<Stage> ParseOneStage(Value stage, const Variables& variables, Nesting nesting) {
  if (!stage.is_object()) return Needs(14, "A pipeline", "objects as its stages", stage);
  if (stage.size() != 1) return Needs(40323, "A stage", "exactly one field", stage);
  const auto [name, operand] = *stage.begin();
  const auto* kind = std::ranges::find(kStageKinds, name, &StageKind::name);
  if (kind == kStageKinds.end()) {
    return Refuse(Code{40324}, "Unrecognized pipeline stage name: '{}'", Abbreviate(name));
  }
  if (name == "$changeStream") return Refuse(Code{40602}, "{} can only be the first stage", name);
  if (kind->parse == nullptr) return Unsupported(Formatted("The stage {}", name));
  ASSIGN_OR_RETURN(Stage parsed, kind->parse({name, operand, variables, nesting}));
  parsed.name = name;
  return parsed;
}

// The first $match, with each term of a later one that is about a field that no stage before it
// changes. Such a term can use an index, and spares those stages the documents that it drops.
Result<Filter> EarlyFilter(std::span<const Stage> stages, const Variables& variables) {
  const auto top_field = [](std::string_view path) { return path.substr(0, path.find('.')); };
  const Filter first = stages.front().filter.value_or(Filter());
  std::string query;
  Builder terms(query);
  terms.BeginArray("$and").Push(first.query());
  bool has_more = false;
  std::set<std::string_view> changed;
  for (const Stage& stage : stages.subspan(stages.front().filter ? 1 : 0)) {
    if (!stage.changes) break;
    for (const std::string_view path : *stage.changes) changed.insert(top_field(path));
    for (const Field& term : stage.filter ? stage.filter->query() : Value()) {
      if (term.name.starts_with('$') || changed.contains(top_field(term.name))) continue;
      terms.BeginObject().Add(term).End();
      has_more = true;
    }
  }
  return has_more ? Filter::Parse(terms.End().Finish(), variables) : first;
}

// How many documents these stages read at most, or 0 if there is no such bound.
std::int64_t MostRead(std::span<const Stage> stages) {
  std::int64_t skipped = 0;
  for (const Stage& stage : stages) {
    if (__builtin_add_overflow(skipped, stage.skip + stage.limit, &skipped)) return 0;
    if (stage.limit != 0) return skipped;
    if (!stage.keeps_count && stage.skip == 0) return 0;
  }
  return 0;
}

}  // namespace

Status Environment::Look() {
  constexpr int kMostTicksPerLook = 128;
  constexpr std::chrono::milliseconds kLongPause(2);
  const auto now = std::chrono::steady_clock::now();
  const bool is_slow = now - std::exchange(last_look_, now) > kLongPause;
  ticks_left_ = ticks_per_look_ = is_slow ? 1 : std::min(2 * ticks_per_look_, kMostTicksPerLook);
  return KeepGoing();
}

StreamPtr StreamOf(std::vector<std::string> documents) {
  return StreamFrom([documents = std::move(documents), next = std::size_t{0}]() mutable {
    return next < documents.size() ? Value::Object(documents[next++]) : Value();
  });
}

Result<Pipeline> StageSource::ParseInner(Value stages) const {
  if (nesting.pipelines > kMostNestedPipelines) {
    return Refuse(Code::kMaxSubPipelineDepthExceeded, "Pipelines are nested more than {} deep",
                  kMostNestedPipelines);
  }
  return Pipeline::Parse(stages, variables, nesting);
}

Result<Pipeline> Pipeline::Parse(Value stages, const Variables& variables) {
  return Parse(stages, variables, {});
}

Result<Pipeline> Pipeline::Parse(Value stages, const Variables& variables, Nesting nesting) {
  if (!stages.is_array()) return Needs(14, "A pipeline", "an array", stages);
  nesting = {nesting.pipelines + 1, nesting.stages + stages.size()};
  if (nesting.stages > kMostStages) {
    return Refuse(Code{7749501}, "A pipeline, with any around it, has more than {} stages",
                  kMostStages);
  }
  RETURN_IF_ERROR(CheckTerms(stages));
  const auto parsed = std::make_shared<Stages>(std::string(stages.bytes()));
  for (const auto& [index, source] : Value::Array(parsed->source)) {
    ASSIGN_OR_RETURN(Stage stage, ParseOneStage(source, variables, nesting));
    if (stage.name == "$documents" && !parsed->list.empty()) {
      return Refuse(Code{40602}, "$documents can only be the first stage");
    }
    parsed->list.push_back(std::move(stage));
  }
  Pipeline pipeline;
  if (parsed->list.empty()) return pipeline;
  ASSIGN_OR_RETURN(parsed->early_filter, EarlyFilter(parsed->list, variables));
  pipeline.stages_ = parsed;
  return pipeline;
}

Result<StreamPtr> Pipeline::Run(std::string_view collection, Environment& environment) const {
  const std::span<const Stage> all = stages_ != nullptr ? stages_->list : std::span<const Stage>();
  if (collection.empty() != (!all.empty() && all.front().name == "$documents")) {
    return Refuse(Code::kInvalidNamespace,
                  "A pipeline needs either a collection or $documents first, and not both");
  }
  if (collection.empty()) return RunFrom(0, nullptr, environment);

  const Filter filter = all.empty() ? Filter() : stages_->early_filter;
  std::size_t first = !all.empty() && all.front().filter ? 1 : 0;
  const Sort sort = first < all.size() && all[first].sort ? *all[first++].sort : Sort();
  ASSIGN_OR_RETURN(StreamPtr found,
                   environment.Find(collection, filter, sort, MostRead(all.subspan(first))));
  return RunFrom(first, std::move(found), environment);
}

Result<StreamPtr> Pipeline::Run(StreamPtr input, Environment& environment) const {
  return RunFrom(0, std::move(input), environment);
}

Result<StreamPtr> Pipeline::RunFrom(std::size_t first, StreamPtr input,
                                    Environment& environment) const {
  if (stages_ == nullptr) return input;
  for (auto rest = std::span(stages_->list).subspan(first); !rest.empty(); rest = rest.subspan(1)) {
    const Stage& stage = rest.front();
    const auto transform = [&](Value document, std::string& buffer) -> Result<Value> {
      RETURN_IF_ERROR(environment.Tick());
      return stage.transform(document, buffer);
    };
    ASSIGN_OR_RETURN(input, stage.transform ? Transformed(std::move(input), transform)
                                            : stage.open(std::move(input),
                                                         MostRead(rest.subspan(1)), environment));
  }
  // As a pair, so that the streams go before the stages do.
  return StreamFrom([held = std::pair(stages_, std::move(input))] { return held.second->Next(); });
}

std::string_view Pipeline::FirstStageOverMany() const {
  if (stages_ == nullptr) return {};
  const auto found =
      std::ranges::find_if(stages_->list, [](const Stage& s) { return !s.transform; });
  return found != stages_->list.end() ? found->name : "";
}

Result<Value> Pipeline::Transform(Value document, std::string& buffer) const {
  if (stages_ == nullptr) return document;
  std::string next;
  for (const Stage& stage : stages_->list) {
    ASSIGN_OR_RETURN(document, stage.transform(document, next));
    if (!document.exists()) break;
    document = Value::Object(buffer.assign(document.bytes()));
  }
  return document;
}

}  // namespace parallax::lang::mongo

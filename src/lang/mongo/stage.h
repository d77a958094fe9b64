#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "lang/mongo/pipeline.h"
#include "lang/mongo/values.h"

namespace parallax::lang::mongo {

// One step of a pipeline. It points into the BSON that it was parsed from, and must outlive its
// streams. It has either `transform` or `open`.
struct Stage {
  // What one document becomes: part of it, something made in `buffer`, or missing.
  using Transform = std::function<Result<Value>(Value document, std::string& buffer)>;
  // `most` is how many documents the later stages can use, or 0 if there is no such bound.
  using Open = std::function<Result<StreamPtr>(StreamPtr input, std::int64_t most,
                                               Environment& environment)>;

  Transform transform;
  Open open;

  // What the stage is, for those that can be left to Environment::Find or that bound others.
  std::optional<Filter> filter;
  std::optional<Sort> sort;
  std::int64_t limit = 0, skip = 0;
  bool keeps_count = false;  // Each document in gives one out.
  // If the stage passes each document on, perhaps more than once, with only these paths changed.
  std::optional<std::vector<std::string_view>> changes;
  std::string_view name;
};

// A stage as it is written.
struct StageSource {
  std::string_view name;
  Value operand;
  const Variables& variables;
  Nesting nesting;

  Result<Pipeline> ParseInner(Value stages) const;
};

Result<Stage> ParseAddFields(const StageSource& source);
Result<Stage> ParseBucket(const StageSource& source);
Result<Stage> ParseCount(const StageSource& source);
Result<Stage> ParseDocuments(const StageSource& source);
Result<Stage> ParseFacet(const StageSource& source);
Result<Stage> ParseGraphLookup(const StageSource& source);
Result<Stage> ParseGroup(const StageSource& source);
Result<Stage> ParseLimit(const StageSource& source);
Result<Stage> ParseLookup(const StageSource& source);
Result<Stage> ParseMatch(const StageSource& source);
Result<Stage> ParseProject(const StageSource& source);
Result<Stage> ParseRedact(const StageSource& source);
Result<Stage> ParseReplaceRoot(const StageSource& source);
Result<Stage> ParseSample(const StageSource& source);
Result<Stage> ParseSkip(const StageSource& source);
Result<Stage> ParseSort(const StageSource& source);
Result<Stage> ParseSortByCount(const StageSource& source);
Result<Stage> ParseUnionWith(const StageSource& source);
Result<Stage> ParseUnsetStage(const StageSource& source);
Result<Stage> ParseUnwind(const StageSource& source);

Stage::Transform Matching(Filter filter);

// What `transform`, which is like a stage's, makes of each document.
template <typename Transform>
StreamPtr Transformed(StreamPtr input, Transform transform) {
  return StreamFrom([input = std::move(input), transform = std::move(transform),
                     buffer = std::string()]() mutable -> Result<Value> {
    while (true) {
      ASSIGN_OR_RETURN(const Value document, input->Next());
      if (!document.exists()) return document;
      Result<Value> next = transform(document, buffer);
      if (!next || next->exists()) return next;
    }
  });
}

// Makes in `buffer` a copy of `document` with `value` at `path`. Whatever is in the way and is no
// object is replaced by one. If `value` is missing, the field is removed.
Value WithValueAt(Value document, const Path& path, Value value, std::string& buffer);

}  // namespace parallax::lang::mongo

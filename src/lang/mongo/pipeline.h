#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "base/result.h"
#include "document/bson.h"
#include "lang/mongo/filter.h"
#include "lang/mongo/sort.h"
#include "lang/mongo/stream.h"
#include "lang/mongo/variables.h"

namespace parallax::lang::mongo {

// What a pipeline asks of the database that it runs in.
class Environment {
 public:
  virtual ~Environment() = default;

  // As the find command: the documents that pass `filter`, in the order of `sort`, and at most
  // `limit` of them unless that is 0. A collection that does not exist has none. Several streams
  // may be open at once.
  virtual Result<StreamPtr> Find(std::string_view collection, const Filter& filter,
                                 const Sort& sort, std::int64_t limit) = 0;

  // Whether Find can serve an equality on `path` without a scan. If not, $lookup scans only once.
  virtual bool IsIndexed(std::string_view collection, std::string_view path) = 0;

  // Called now and then during long work. An error, such as a time limit, ends the pipeline.
  virtual Status KeepGoing() = 0;

  // Where to put what does not fit in memory. If it is empty, such work fails.
  virtual std::filesystem::path spill_folder() const = 0;

  // KeepGoing, but cheap enough for each document: the quicker calls come, the more it skips.
  Status Tick() { return --ticks_left_ > 0 ? Status() : Look(); }

 private:
  Status Look();

  int ticks_left_ = 4;
  int ticks_per_look_ = 1;
  std::chrono::steady_clock::time_point last_look_;
};

// What a pipeline or a stage lies within.
struct Nesting {
  std::size_t pipelines = 0;
  std::size_t stages = 0;  // Of those pipelines.
};

// The stages of an aggregation. Immutable, thread-safe, and cheap to copy.
class Pipeline {
 public:
  Pipeline() = default;  // Changes nothing.

  // Copies `stages`, an array.
  static Result<Pipeline> Parse(bson::Value stages, const Variables& variables = {});

  // Work is done as the result is read. The stream needs `environment` but not this pipeline.
  // `collection` is empty for {aggregate: 1}, where the first stage must be $documents.
  Result<StreamPtr> Run(std::string_view collection, Environment& environment) const;

  // The same over any documents.
  Result<StreamPtr> Run(StreamPtr input, Environment& environment) const;

  // The name of the first stage, if any, that Transform cannot run. It can run $match, $project,
  // $addFields, $set, $unset, $replaceRoot, $replaceWith and $redact, as change streams allow.
  std::string_view FirstStageOverMany() const;

  // What one document becomes, or missing if it is left out. The result is either part of
  // `document`, or is made in `buffer`. Requires that FirstStageOverMany() is empty.
  Result<bson::Value> Transform(bson::Value document, std::string& buffer) const;

 private:
  friend struct StageSource;
  struct Stages;

  static Result<Pipeline> Parse(bson::Value stages, const Variables& variables, Nesting nesting);
  Result<StreamPtr> RunFrom(std::size_t first, StreamPtr input, Environment& environment) const;

  std::shared_ptr<const Stages> stages_;
};

}  // namespace parallax::lang::mongo

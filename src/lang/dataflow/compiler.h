#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"
#include "lake/lake.h"
#include "lang/dataflow/script.h"
#include "lang/dataflow/types.h"
#include "plan/calendar.h"
#include "plan/plan.h"

namespace parallax::lang::dataflow {

// What a sink is to do with a row.
enum class Marker : std::uint8_t { kInsert, kUpdate, kUpsert, kDelete };

// Files, or anything else that can be read as Arrow batches.
struct FileRows {
  struct Field {
    std::string name;
    plan::FileColumn source;  // Nested values are text with `is_json`.
    // What is known of such a value's shape. Otherwise it is ignored.
    Type shape{Kind::kAny};
  };

  std::shared_ptr<const plan::FileSet> files;
  std::vector<Field> fields;
  // If set, a column of JSON objects, whose properties are columns too, before `fields`. Its
  // `shape` lists them, as Observe gives it; those that the source declares need not be there.
  std::optional<Field> documents;
};

// The data of a source step. The compiler applies the step's output(...), allowSchemaDrift and
// validateSchema to it; every other option is the caller's.
struct Source {
  std::variant<lake::Snapshot, FileRows> rows;

  // These name columns of `rows`. A snapshot has _rid, _ts and _etag among its own.
  std::vector<std::string> hidden;   // Left out of the stream, unless output(...) declares them.
  std::vector<std::string> carried;  // Passed on unseen, until rows are grouped.
  std::string marker;         // If not empty, integers: the Marker that each row starts with.
  bool has_versions = false;  // Of one document, so the stream's order is that of `carried`.
  // Whether a snapshot is read to type its drifted arrays, even those that the script never names.
  bool types_arrays = false;
};

// All that the compiler asks of its caller. Errors come with no position.
class Environment {
 public:
  virtual ~Environment() = default;

  // Called at most once for a step in each Compile.
  [[nodiscard]] virtual Result<Source> OpenSource(const Step& source) = 0;

  // As Engine::Run. For constants, and for the values that become a pivot's columns.
  [[nodiscard]] virtual Status Run(
      const plan::Query& query,
      const std::function<Status(std::span<const plan::Value>)>& sink) = 0;
};

// One run of a script.
struct Invocation {
  const Script& script;
  Environment& environment;
  // Each value is JSON, and is converted to the parameter's type.
  std::map<std::string, std::string, std::less<>> parameters;
  plan::Ticks now = 0;
};

struct CompiledStream {
  // Its outputs are `columns`; then the Marker, as an integer, if `has_marker`; then `carried`.
  // Rows come in order if the stream is sorted.
  plan::Query query;
  std::vector<Column> columns;  // Never empty. A sink's have different names.
  bool has_marker = false;      // Otherwise every row is an insert.
  std::vector<Column> carried;  // What is left of Source::carried.
};

// The rows of a stream. For a sink, those that it is to write, after its mapColumn(...). With
// `most_rows`, only the first so many.
[[nodiscard]] Result<CompiledStream> Compile(const Invocation& invocation, std::string_view stream,
                                             std::optional<std::int64_t> most_rows = {});

// The `name: value` options of a source or a sink, worked out, as a JSON object. It leaves out
// those that the compiler obeys or that mean nothing here, such as skipDuplicateMapInputs, so the
// caller must obey or refuse each of the rest. May be called from OpenSource.
[[nodiscard]] Result<std::string> ReadOptions(const Invocation& invocation, const Step& step);

}  // namespace parallax::lang::dataflow

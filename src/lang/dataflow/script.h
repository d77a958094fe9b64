#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/dataflow/types.h"
#include "lang/syntax/position.h"

// The script of a mapping data flow. An error about its text ends with the line and column, which
// syntax::TakePosition takes off.
namespace parallax::lang::dataflow {

struct Node;  // In lang/dataflow/ast.h.

// `inputs operation(arguments) ~> name`
struct Step {
  std::string name;
  std::string operation;  // As the script spells it: "source", "sink", "derive", "foldDown"...
  std::vector<std::string> inputs;    // Streams: a step's name, or "split@branch".
  std::vector<std::string> branches;  // Of a split.
  syntax::Position position;
  std::string text;
  std::shared_ptr<const Node> call;
  // The cache sinks that its expressions read. Those have `store: 'cache'`, and write nothing.
  std::vector<std::string> caches;
  bool is_cache = false;
  bool is_steady = true;  // As in Lineage, for this step alone.

  bool is_source() const { return operation == "source"; }
  bool is_sink() const { return operation == "sink"; }
};

struct Parameter {
  std::string name;
  Type type;
  std::shared_ptr<const Node> fallback;  // Null if it has no default.
  std::string fallback_text;
};

struct Script {
  std::vector<Parameter> parameters;
  std::vector<Step> steps;  // Each after those that it reads, and otherwise as written.

  // The step that gives a stream, or null.
  const Step* Find(std::string_view stream) const;
};

// Checks the syntax, that each operation is supported, and that the streams join up with no cycle.
// Columns and types are checked by Compile. A script need not have a sink.
[[nodiscard]] Result<Script> ParseScript(std::string_view text);

// For drawing it: {parameters: [{name, type, default?}], steps: [{name, operation, inputs,
// branches, caches, line, column, text}]}
std::string DescribeScript(const Script& script);

// What a stream's rows come from.
struct Lineage {
  std::vector<const Step*> sources;  // Each once.
  // Whether there is one source, and each row comes of one of its rows, whatever the others are.
  // A source row may still give none, or several.
  bool is_row_by_row = false;
  // False if the time or chance may decide which rows there are, and not only their values.
  bool is_steady = true;
};

// Requires that script.Find(stream) is not null.
Lineage TraceStream(const Script& script, std::string_view stream);

// A MappingDataFlow resource, as Azure exports it.
struct Resource {
  // What a source or a sink names. Either may be empty.
  struct Reference {
    std::string dataset;
    std::string linked_service;
  };

  std::string name;
  std::string script;
  std::map<std::string, Reference, std::less<>> references;  // By step.
};

[[nodiscard]] Result<Resource> ReadResource(std::string_view json);

}  // namespace parallax::lang::dataflow

#pragma once

#include <string>
#include <vector>

#include "base/result.h"

// The commands about jobs and running queries, on the terms of commands.h.
namespace parallax::cli {

struct ApplyArguments {
  std::vector<std::string> files;  // "-" for standard input.
  std::string handler;             // For a function.json.
  std::string name;                // For one function.json. May be empty.
};
[[nodiscard]] Status Apply(const ApplyArguments& arguments);

struct JobArguments {
  std::string action;
  std::string name;                     // For a preview, that of a file.
  std::string step;                     // For a preview.
  std::vector<std::string> parameters;  // For a run, each as NAME=VALUE.
  std::string from;                     // For a replay. May be empty.
};
[[nodiscard]] Status ControlJob(const JobArguments& arguments);

// The views, copies and dead-letter containers that jobs fill from DB/CONTAINER, directly or
// through one another, each in words.
[[nodiscard]] Result<std::vector<std::string>> ListOutputsOf(const std::string& container);

// `format` is "table" or "json".
[[nodiscard]] Status ShowStatus(const std::string& format);

struct QueriesArguments {
  std::string format = "table";  // Or "json".
  std::vector<int> cancelled;
};
// Lists the running queries or, given ids, cancels those.
[[nodiscard]] Status Queries(const QueriesArguments& arguments);

}  // namespace parallax::cli

// The parts of the benchmark that must be fast. The Python harness beside this folder runs them.

#include <cstdio>
#include <map>
#include <print>
#include <string>

#include <CLI/CLI.hpp>

#include "base/limits.h"
#include "document/json_writer.h"
#include "tools/connection.h"
#include "tools/generator.h"
#include "tools/load.h"

namespace parallax::bench {
namespace {

struct GenerateArguments {
  Generator generator;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

struct LoadArguments {
  std::string protocol;
  std::string key;
  LoadOptions options;
};

Status Print(std::string_view text) {
  const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
  return CheckCall("write", written ? std::fflush(stdout) : -1);
}

Status Generate(const GenerateArguments& arguments) {
  std::string lines;
  for (std::int64_t n = arguments.first; n < arguments.first + arguments.count; ++n) {
    arguments.generator.Append(DocumentId(n), n, lines);
    lines += '\n';
    if (lines.size() < limits::kMebibyte) continue;
    RETURN_IF_ERROR(Print(lines));
    lines.clear();
  }
  return Print(lines);
}

Result<std::unique_ptr<Protocol>> MakeProtocol(const LoadArguments& arguments) {
  if (arguments.protocol == "postgres") return MakePostgresProtocol();
  if (arguments.protocol == "mongo") return MakeMongoProtocol();
  return MakeCosmosProtocol(arguments.options.port, arguments.key);
}

// Prints one JSON object. Times are in seconds, and `start` is on the system's monotonic clock.
Status Load(const LoadArguments& arguments) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Protocol> protocol, MakeProtocol(arguments));
  ASSIGN_OR_RETURN(const LoadFigures figures, RunLoad(*protocol, arguments.options));
  const std::chrono::duration<double> start = figures.start.time_since_epoch();
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("operations").Integer(figures.operations);
  json.Key("start").Double(start.count()).Key("elapsed").Double(figures.elapsed.count());
  json.Key("p50").Double(figures.p50.count()).Key("p99").Double(figures.p99.count()).EndObject();
  return Print(text + "\n");
}

CLI::App* AddGenerate(CLI::App& app, GenerateArguments& arguments) {
  const std::map<std::string, Shape> shapes = {
      {"telemetry", Shape::kTelemetry}, {"orders", Shape::kOrders}, {"events", Shape::kEvents}};
  CLI::App* command = app.add_subcommand("generate", "Print documents as JSON Lines");
  command->add_option("SHAPE", arguments.generator.shape)
      ->required()
      ->transform(CLI::CheckedTransformer(shapes));
  command->add_option("COUNT", arguments.count)->required()->check(CLI::NonNegativeNumber);
  command->add_option("--first", arguments.first, "Number of the first document");
  command->add_option("--seed", arguments.generator.seed);
  command->add_option("--id-property", arguments.generator.id_property);
  return command;
}

void AddLoad(CLI::App& app, LoadArguments& arguments) {
  const std::map<std::string, Workload> workloads = {{"preload", Workload::kPreload},
                                                     {"upsert", Workload::kUpsert},
                                                     {"read", Workload::kRead},
                                                     {"query", Workload::kQuery}};
  LoadOptions& options = arguments.options;
  CLI::App* command = app.add_subcommand("load", "Drive a server on a loopback port");
  command->add_option("WORKLOAD", options.workload)
      ->required()
      ->transform(CLI::CheckedTransformer(workloads));
  command->add_option("--protocol", arguments.protocol)
      ->required()
      ->check(CLI::IsMember({"cosmos", "postgres", "mongo"}));
  command->add_option("--port", options.port)->required();
  command->add_option("--key", arguments.key, "Cosmos account key")->envname("PARALLAX_KEY");
  command->add_option("--connections", options.connections)->check(CLI::PositiveNumber);
  command->add_option("--keys", options.keys)->check(CLI::PositiveNumber);
  command->add_option("--seconds", options.seconds)->check(CLI::PositiveNumber);
  command->add_option("--rate", options.rate)->check(CLI::NonNegativeNumber);
  command->add_option("--seed", options.seed);
  command->add_option("--query", options.queries, "Requests, as JSON");
}

int Main(int argument_count, char** arguments) {
  CLI::App app("Data and load for Parallax's benchmark", "parallax-bench");
  app.require_subcommand(1);
  GenerateArguments generate_arguments;
  LoadArguments load_arguments;
  const CLI::App* generate = AddGenerate(app, generate_arguments);
  AddLoad(app, load_arguments);
  CLI11_PARSE(app, argument_count, arguments);

  const Status status = generate->parsed() ? Generate(generate_arguments) : Load(load_arguments);
  if (!status) std::println(stderr, "parallax-bench: {}", status.error().message);
  return status ? 0 : 1;
}

}  // namespace
}  // namespace parallax::bench

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws only if the options above are
// misdeclared.
int main(int argument_count, char** arguments) {
  return parallax::bench::Main(argument_count, arguments);
}

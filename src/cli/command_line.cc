#include "cli/command_line.h"

#include <cstdio>
#include <print>

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace parallax::cli {
namespace {

CLI::App* AddServe(CLI::App& app, ServeArguments& arguments) {
  CLI::App* serve = app.add_subcommand("serve", "Run the server");
  serve->add_option("--data", arguments.data_folder, "Folder for all of the server's files")
      ->capture_default_str();
  serve->add_option("--host", arguments.host, "Address to listen on; HTTPS only, unless loopback")
      ->capture_default_str();
  serve->add_option("--port", arguments.port, "Port for HTTP and HTTPS; 0 picks a free one")
      ->capture_default_str();
  serve->add_option("--key", arguments.key, "Account key, in base64 (default: the data folder's)");
  serve->add_option("--lake", arguments.lake, "Folder for the Delta tables (default: DATA/lake)");
  serve->add_option("--memory", arguments.memory_bytes, "Memory budget (default: half of RAM)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  CLI::Option* certificate =
      serve->add_option("--tls-cert", arguments.certificate_file, "Certificate chain, as PEM");
  CLI::Option* private_key =
      serve->add_option("--tls-key", arguments.private_key_file, "Its private key, as PEM");
  certificate->needs(private_key);
  private_key->needs(certificate);
  return serve;
}

CLI::App* AddSql(CLI::App& app, SqlArguments& arguments) {
  CLI::App* sql = app.add_subcommand("sql", "Run a T-SQL query");
  sql->add_option("-d,--database", arguments.database, "Database whose containers are the tables");
  sql->add_option("--format", arguments.format, "How to print the rows")
      ->check(CLI::IsMember({"table", "json", "csv"}))
      ->capture_default_str();
  sql->add_option("QUERY", arguments.query, "The query, or - for standard input")->required();
  return sql;
}

CLI::App* AddImport(CLI::App& app, ImportArguments& arguments) {
  CLI::App* import = app.add_subcommand("import", "Load files into a container");
  import->add_option("DB/CONTAINER", arguments.target, "Created if it does not exist")->required();
  import->add_option("FILE", arguments.files, "JSON, JSON Lines, CSV or Parquet; - for stdin");
  import->add_option("--partition-key", arguments.partition_key,
                     "Partition key path of a new container (default: /id)");
  import->add_flag("--overwrite", arguments.overwrite, "Replace documents that already exist");
  return import;
}

}  // namespace

int RunCommandLine(int argument_count, char** arguments) {
  CLI::App app("Parallax: live analytics over JSON documents", "parallax");
  app.set_version_flag("--version", PARALLAX_VERSION);
  app.require_subcommand(1);
  ServeArguments serve_arguments;
  SqlArguments sql_arguments;
  ImportArguments import_arguments;
  const CLI::App* serve = AddServe(app, serve_arguments);
  const CLI::App* sql = AddSql(app, sql_arguments);
  const CLI::App* import = AddImport(app, import_arguments);
  try {
    app.parse(argument_count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  Status status;
  if (serve->parsed()) status = Serve(serve_arguments);
  if (sql->parsed()) status = Sql(sql_arguments);
  if (import->parsed()) status = Import(import_arguments);
  if (!status) std::println(stderr, "parallax: {}", status.error().message);
  return status ? 0 : 1;
}

}  // namespace parallax::cli

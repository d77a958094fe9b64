#include "cli/command_line.h"

#include <cstdio>
#include <map>
#include <print>
#include <span>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>

#include "base/descriptor.h"
#include "cli/backup_commands.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/export_command.h"
#include "cli/job_commands.h"
#include "cli/lake_commands.h"
#include "cli/link_command.h"
#include "cli/region_commands.h"
#include "cli/security_commands.h"

namespace parallax::cli {
namespace {

// An option whose value is one of the words in `choices`.
template <typename Choice>
CLI::Option* AddChoice(CLI::App& command, const std::string& name, std::optional<Choice>& target,
                       const std::map<std::string, Choice>& choices, const std::string& help) {
  const auto store = [&target, choices](const std::string& word) { target = choices.at(word); };
  return command.add_option_function<std::string>(name, store, help)->check(CLI::IsMember(choices));
}

void AddLogOptions(CLI::App& serve, ServeArguments& arguments) {
  using enum log::Level;
  AddChoice(serve, "--log-level", arguments.log_level,
            {{"debug", kDebug}, {"info", kInfo}, {"warning", kWarning}, {"error", kError}},
            "The least that is logged (default: info)");
  AddChoice(serve, "--log-format", arguments.log_format,
            {{"text", log::Format::kText}, {"json", log::Format::kJson}},
            "Of the log, on standard error (default: text)");
  serve.add_flag("--quiet", arguments.is_quiet, "Print no keys or connection strings");
}

void AddRegionOptions(CLI::App& serve, ServeArguments& arguments) {
  serve.add_option("--region", arguments.region, "What clients call this server (default: Local)");
  CLI::Option* follow =
      serve
          .add_option("--follow", arguments.followed, "Be a read region of the server at this URL")
          ->type_name("URL");
  serve.add_option("--follow-key", arguments.followed_key, "Its account key, for the first start")
      ->envname("PARALLAX_FOLLOW_KEY");
  serve.add_option("--follow-cert", arguments.followed_certificate_file, "Its certificate, as PEM")
      ->check(CLI::ExistingFile.description(""))
      ->needs(follow);
  serve.add_option("--advertise", arguments.advertised, "Where clients reach this region")
      ->type_name("URL");
  serve
      .add_option("--region-backlog", arguments.region_backlog_bytes,
                  "Disk for the commits that regions have yet to fetch (default: 10GB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
}

// Sets `chosen` if the command line names one of these.
void AddRegionCommands(CLI::App& app, RegionArguments& arguments, RegionCommand& chosen) {
  const auto add = [&](const std::string& name, RegionCommand run, const std::string& help) {
    return app.add_subcommand(name, help)->callback([&chosen, run] { chosen = run; });
  };
  CLI::App* regions = add("regions", ShowRegions, "Show the read regions, or remove one");
  regions->add_option("--remove", arguments.removed, "Keep no more commits for this region")
      ->type_name("NAME");
  regions->add_option("--format", arguments.format, "How to print them")
      ->check(CLI::IsMember({"table", "json"}))
      ->capture_default_str();
  add("promote", Promote, "Make a read region the primary")
      ->add_flag("--force", arguments.is_forced,
                 "Without the old one, and the writes not yet here");
  CLI::App* consistency = add("consistency", ShowConsistency, "Show or set the account's level");
  CLI::Option* level = consistency->add_option(
      "LEVEL", arguments.level, "Strong, BoundedStaleness, Session, ConsistentPrefix or Eventual");
  consistency->add_option("--max-seconds", arguments.most_seconds, "Of staleness (default: 5)")
      ->needs(level);
  consistency->add_option("--max-changes", arguments.most_changes, "Of staleness (default: any)")
      ->needs(level);
}

CLI::App* AddServe(CLI::App& app, ServeArguments& arguments) {
  CLI::App* serve = app.add_subcommand("serve", "Run the server");
  serve->add_option("--data", arguments.data_folder, "Folder for all of the server's files")
      ->capture_default_str();
  serve->add_option("--host", arguments.host, "Address to listen on; HTTPS only, unless loopback")
      ->capture_default_str();
  serve->add_option("--port", arguments.port, "Port for HTTP and HTTPS; 0 picks a free one")
      ->capture_default_str();
  serve->add_option("--sql-port", arguments.sql_port,
                    "Port for SQL Server clients; 0 picks a free one (default: 1433, if free)");
  serve->add_option("--mongo-port", arguments.mongo_port,
                    "Port for MongoDB clients; 0 picks a free one (default: 10255, if free)");
  serve->add_option("--key", arguments.key, "Account key, in base64 (default: the data folder's)");
  serve->add_option("--lake", arguments.lake,
                    "Folder, s3:// or az:// URI for the Delta tables (default: DATA/lake)");
  serve
      ->add_option("--lake-cache", arguments.lake_cache_bytes,
                   "Disk for the files of a lake in object storage (default: 10GB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  serve
      ->add_option("--backup-history", arguments.backup_history_bytes,
                   "Disk for the writes since the last backup (default: 10GB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  serve
      ->add_option("--min-free-disk", arguments.least_free_disk_bytes,
                   "With less, writes are refused (default: 256MB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  serve->add_option(
      "--files", arguments.file_locations,
      "A folder or an s3:// or az:// prefix that SQL may read and write; may be repeated");
  serve->add_option("--copies", arguments.copies_folder,
                    "Folder for copies to files (default: DATA/copies)");
  serve
      ->add_option("--schema", arguments.representation,
                   "For new tables: well-defined or full-fidelity")
      ->capture_default_str();
  serve
      ->add_option("--memory", arguments.memory_bytes,
                   "Limit for the whole process (default: half of RAM, or 3/4 of the cgroup's)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  const std::map<std::string, std::uint32_t> seconds = {
      {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  const auto add_time = [&](const std::string& name, std::uint32_t& target,
                            const std::string& help) {
    serve->add_option(name, target, help)
        ->transform(
            CLI::AsNumberWithUnit(seconds, CLI::AsNumberWithUnit::UNIT_REQUIRED).description(""))
        ->type_name("TIME");
  };
  add_time("--feed-retention", arguments.feed_retention_seconds,
           "How long old versions and deletes are kept, in s, m, h or d (default: 7d)");
  add_time("--query-timeout", arguments.query_timeout_seconds,
           "How long a SQL, KQL or MongoDB query may run (default: 10m)");
  serve->add_flag("!--no-reuse", arguments.reuses_aggregates,
                  "Compute every aggregate from the rows, as a benchmark may want");
  add_time("--lake-retention", arguments.lake_retention_seconds,
           "How long earlier versions of a Delta table can be read (default: 1h)");
  CLI::Option* certificate =
      serve->add_option("--tls-cert", arguments.certificate_file, "Certificate chain, as PEM");
  CLI::Option* private_key =
      serve->add_option("--tls-key", arguments.private_key_file, "Its private key, as PEM");
  certificate->needs(private_key);
  private_key->needs(certificate);
  AddRegionOptions(*serve, arguments);
  AddLogOptions(*serve, arguments);
  return serve;
}

CLI::App* AddQuery(CLI::App& app, const std::string& name, const std::string& language,
                   QueryArguments& arguments) {
  CLI::App* command =
      app.add_subcommand(name, "Run " + language + ": a query, scripts, or else a shell");
  command->add_option("-d,--database", arguments.database,
                      "Database whose containers are the tables");
  command->add_option("--format", arguments.format, "How to print the rows")
      ->check(CLI::IsMember({"table", "json", "csv"}))
      ->capture_default_str();
  CLI::Option* query =
      command->add_option("QUERY", arguments.query, "The query, or - for standard input");
  command->add_option("-f,--file", arguments.files, "A script to run; may be repeated")
      ->excludes(query);
  return command;
}

void AddCsvOptions(CLI::App& command, import::CsvOptions& csv) {
  const auto store_types = [&csv](const std::vector<std::string>& settings) {
    const auto types = import::ColumnTypesByName();
    for (const std::string& setting : settings) {
      const std::size_t equals = setting.rfind('=');
      const auto type = types.find(setting.substr(equals + 1));
      if (equals == std::string::npos || type == types.end()) {
        throw CLI::ValidationError("--type", "expected COLUMN=text, number or boolean");
      }
      csv.types[setting.substr(0, equals)] = type->second;
    }
  };
  command.option_defaults()->group("CSV options (default: worked out from the file)");
  AddChoice(command, "--separator", csv.separator, import::SeparatorsByName(), "Between cells");
  AddChoice(command, "--decimal", csv.decimal_mark, import::DecimalMarksByName(),
            "The decimal mark of numbers");
  command.add_option("--header-line", csv.header_line, "The line that names the columns")
      ->check(CLI::PositiveNumber.description(""));
  command.add_option("--columns", csv.columns, "Names for the columns of a file with no header")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option_function<std::vector<std::string>>("--type", store_types,
                                                     "Read a column as text, number or boolean")
      ->type_name("COLUMN=TYPE")
      ->allow_extra_args(false);
  command.add_flag("--pad-rows", csv.pad_rows, "Fill short rows with nulls, not reject them");
  command.add_flag("--keep-apostrophes", csv.keep_apostrophes,
                   "Keep the one before a formula, as in '=1+1");
}

CLI::App* AddImport(CLI::App& app, ImportArguments& arguments) {
  CLI::App* command = app.add_subcommand("import", "Load files into a container");
  command->add_option("DB/CONTAINER", arguments.target, "Created if it does not exist")->required();
  command->add_option("FILE", arguments.files, "JSON, JSON Lines, CSV or Parquet; - for stdin");
  command->add_option("--partition-key", arguments.partition_key,
                      "Partition key path of a new container (default: /id)");
  command->add_flag("--overwrite", arguments.overwrite, "Replace documents that already exist");
  AddChoice(*command, "--format", arguments.options.format, import::FormatsByName(),
            "How to read the files (default: by name, or else by content)");
  command->add_flag("--nan-as-null", arguments.options.nan_as_null,
                    "Read NaN and infinity in Parquet as null, not reject their rows");
  AddCsvOptions(*command, arguments.options.csv);
  return command;
}

CLI::App* AddExport(CLI::App& app, ExportArguments& arguments) {
  CLI::App* command = app.add_subcommand("export", "Write a container's documents to a file");
  command->add_option("DB/CONTAINER", arguments.source)->required();
  command->add_option("FILE", arguments.file,
                      "A .jsonl, .json or .csv file (default: - for stdout)");
  command
      ->add_option("--format", arguments.format, "What to write (default: by name, or else jsonl)")
      ->check(CLI::IsMember({"jsonl", "json", "csv"}));
  command->add_flag("--overwrite", arguments.overwrite, "Replace the file if it exists");
  return command;
}

CLI::App* AddApply(CLI::App& app, ApplyArguments& arguments) {
  CLI::App* apply = app.add_subcommand("apply", "Create or change jobs");
  apply
      ->add_option("FILE", arguments.files,
                   "A job, an array of jobs or a function.json; - for stdin")
      ->required();
  apply->add_option("--handler", arguments.handler, "Where a function's custom handler listens")
      ->type_name("URL");
  apply->add_option("--name", arguments.name, "The name of a function's job, if not APP-FUNCTION")
      ->type_name("NAME");
  return apply;
}

CLI::App* AddJob(CLI::App& app, JobArguments& arguments) {
  CLI::App* job = app.add_subcommand(
      "job", "Pause, resume, replay or delete a job; run or preview a flow; cut over from a link");
  job->add_option("ACTION", arguments.action)
      ->check(CLI::IsMember(
          {"pause", "resume", "replay", "delete", "run", "runs", "preview", "cutover"}))
      ->required();
  job->add_option("NAME", arguments.name, "As parallax status shows it; for a preview, a file")
      ->required();
  job->add_option("STEP", arguments.step, "For a preview: the stream to show");
  job->add_option("--parameter", arguments.parameters, "For a run: NAME=VALUE")
      ->allow_extra_args(false);
  job->add_option("--from", arguments.from, "For a replay: beginning (the default), now or a time");
  return job;
}

CLI::App* AddLink(CLI::App& app, LinkArguments& arguments) {
  CLI::App* link = app.add_subcommand(
      "link", "Load a Cosmos DB account or a MongoDB cluster, and keep following it");
  link->add_option("CONNECTION-STRING", arguments.connection_string, "Or - for standard input")
      ->required();
  link->add_option("-d,--database", arguments.database, "Only this database");
  link->add_option("-c,--container", arguments.container, "Only this container or collection");
  link->add_option("--name", arguments.name, "Of the job (default: the database's, or link)");
  link->option_defaults()->group("Cosmos DB options");
  link->add_option("--request-units", arguments.request_units_per_second,
                   "The most to spend each second (default: no limit)");
  link->add_option("--poll-ms", arguments.poll_milliseconds,
                   "How long to wait when a range has no changes (default: 500)");
  link->add_option("--reconcile-seconds", arguments.reconcile_seconds,
                   "How often to look for deletes that no feed tells of (default: 600; 0: never)");
  link->add_option("--certificate", arguments.certificate_file, "A PEM file to trust");
  return link;
}

CLI::App* AddStatus(CLI::App& app, std::string& format) {
  CLI::App* status = app.add_subcommand("status", "Show the containers, and how each job is doing");
  status->add_option("--format", format, "How to print it")
      ->check(CLI::IsMember({"table", "json"}))
      ->capture_default_str();
  return status;
}

using LakeCommand = Status (*)(const LakeArguments&);

// Sets `chosen` if the command line names one of these.
void AddLakeCommands(CLI::App& app, LakeArguments& arguments, LakeCommand& chosen) {
  const auto add = [&](CLI::App& parent, const std::string& name, LakeCommand run,
                       const std::string& help) {
    CLI::App* command =
        parent.add_subcommand(name, help)->callback([&chosen, run] { chosen = run; });
    command->add_option("DB/CONTAINER", arguments.target)->required();
    return command;
  };
  CLI::App& lake = *app.add_subcommand("lake", "Show or change a container's analytical store");
  lake.require_subcommand(1);
  add(lake, "status", ShowTable, "Show its settings and its files");
  add(lake, "flush", FlushTable, "Show outside readers every acknowledged write");
  CLI::App* ttl =
      add(lake, "ttl", SetAnalyticalTtl, "Turn it on or off, or set how long rows stay");
  ttl->add_option("TTL", arguments.ttl, "forever, off or a number of seconds")->required();
  ttl->add_flag("--discard-archive", arguments.discard_archive,
                "Go ahead even if rows of expired documents will be lost");
  add(lake, "partition", SetPartitioning, "Sort its rows into key=value folders")
      ->add_option("KEY", arguments.keys, "A /path, or year, month, day or hour(/path); or none")
      ->required();
  add(lake, "representation", SetRepresentation, "Choose how properties become columns")
      ->add_option("NAME", arguments.representation, "well-defined or full-fidelity")
      ->required();
  CLI::App* retype = add(lake, "retype", SetPlainType, "Choose the type of a plain column");
  retype->add_option("PATH", arguments.path, "Such as /device/model or /tags/[]")->required();
  retype
      ->add_option("TYPE", arguments.type,
                   "string, number, integer, double, boolean, object or array")
      ->required();
  add(app, "schema", ShowSchema, "Show the types of a container's properties, and their conflicts")
      ->add_option("--format", arguments.format, "How to print the report")
      ->check(CLI::IsMember({"table", "json"}))
      ->capture_default_str();
  CLI::App* purge = add(app, "purge", Purge, "Erase rows and a container's history from the disk");
  // Bound to the optional itself, an empty condition would be taken for none.
  purge->add_option_function<std::string>(
      "--where", [&arguments](const std::string& condition) { arguments.where = condition; },
      "A T-SQL condition for the rows to delete first");
  purge->add_flag("--yes", arguments.is_confirmed, "Do it; otherwise only count the rows");
}

using BackupCommand = Status (*)(const BackupArguments&);

// Sets `chosen` if the command line names one of these.
void AddBackupCommands(CLI::App& app, BackupArguments& arguments, BackupCommand& chosen) {
  const auto add = [&](CLI::App& parent, const std::string& name, BackupCommand run,
                       const std::string& help) {
    CLI::App* command =
        parent.add_subcommand(name, help)->callback([&chosen, run] { chosen = run; });
    command->add_option("DIR", arguments.folder, "The folder of backups")->required();
    return command;
  };
  const auto add_keep = [&](CLI::App* command) {
    return command->add_option("--keep", arguments.kept, "Remove all but this many backups")
        ->check(CLI::PositiveNumber.description(""));
  };
  add_keep(add(app, "backup", BackUp, "Add the running server's present state to a folder"));
  CLI::App* restore = add(app, "restore", Restore, "Make a data folder from a backup");
  restore->add_option("--data", arguments.data_folder, "A new or empty folder")->required();
  restore->add_option(
      "--lake", arguments.lake,
      "An empty folder, s3:// or az:// URI for the Delta tables (default: DATA/lake)");
  restore->add_option("--time", arguments.time, "Such as 2030-01-31T12:00:00Z")
      ->excludes(
          restore->add_option("--number", arguments.number, "Of a backup (default: the last)"));
  CLI::App& backups = *app.add_subcommand("backups", "List, check or prune a folder of backups");
  backups.require_subcommand(1);
  add(backups, "list", ListBackups, "Show the backups, and the times that can be restored");
  add(backups, "check", CheckBackups, "Read all of them, and name what is damaged");
  add_keep(add(backups, "prune", PruneBackups, "Remove the oldest"))->required();
}

CLI::App* AddQueries(CLI::App& app, QueriesArguments& arguments) {
  CLI::App* queries =
      app.add_subcommand("queries", "List the running SQL and KQL queries, or cancel some");
  queries->add_option("--cancel", arguments.cancelled, "The ids of the queries to cancel")
      ->type_name("ID");
  queries->add_option("--format", arguments.format, "How to print the list")
      ->check(CLI::IsMember({"table", "json"}))
      ->capture_default_str();
  return queries;
}

CLI::App* AddVerify(CLI::App& app, VerifyArguments& arguments) {
  CLI::App* verify = app.add_subcommand(
      "verify", "Compare columns, indexes, views, copies and links with their sources");
  verify->add_option("NAME", arguments.names, "A job, or DB/CONTAINER (default: all)");
  verify->add_option("--examples", arguments.examples, "How many differences to name for each")
      ->capture_default_str();
  return verify;
}

CLI::App* AddKeys(CLI::App& app, KeysArguments& arguments) {
  CLI::App* keys = app.add_subcommand("keys", "Show the account's keys, or regenerate one");
  keys->add_option("--regenerate", arguments.regenerated,
                   "Replace this key and its read-only key, and end all that came from them")
      ->check(CLI::IsMember({"primary", "secondary"}));
  keys->add_option("--format", arguments.format, "How to print them")
      ->check(CLI::IsMember({"table", "json"}))
      ->capture_default_str();
  return keys;
}

CLI::App* AddAudit(CLI::App& app, AuditArguments& arguments) {
  CLI::App* audit = app.add_subcommand("audit", "Show administrative actions, and refusals");
  audit->add_option("--last", arguments.last, "How many")->capture_default_str();
  audit->add_option("--format", arguments.format, "How to print them; json gives one to a line")
      ->check(CLI::IsMember({"table", "json"}))
      ->capture_default_str();
  return audit;
}

}  // namespace

int RunCommandLine(int argument_count, char** arguments) {
  CLI::App app("Parallax: live analytics over JSON documents", "parallax");
  app.set_version_flag("--version", PARALLAX_VERSION);
  app.require_subcommand(1);
  ServeArguments serve_arguments;
  QueryArguments query_arguments;
  ImportArguments import_arguments;
  ApplyArguments apply_arguments;
  JobArguments job_arguments;
  VerifyArguments verify_arguments;
  std::string status_format = "table";
  const CLI::App* serve = AddServe(app, serve_arguments);
  const CLI::App* sql = AddQuery(app, "sql", "T-SQL", query_arguments);
  const CLI::App* kql = AddQuery(app, "kql", "KQL", query_arguments);
  QueriesArguments queries_arguments;
  const CLI::App* queries = AddQueries(app, queries_arguments);
  const CLI::App* import = AddImport(app, import_arguments);
  ExportArguments export_arguments;
  const CLI::App* export_command = AddExport(app, export_arguments);
  const CLI::App* apply = AddApply(app, apply_arguments);
  const CLI::App* job = AddJob(app, job_arguments);
  LinkArguments link_arguments;
  const CLI::App* link = AddLink(app, link_arguments);
  const CLI::App* show_status = AddStatus(app, status_format);
  LakeArguments lake_arguments;
  LakeCommand lake_command = nullptr;
  AddLakeCommands(app, lake_arguments, lake_command);
  BackupArguments backup_arguments;
  BackupCommand backup_command = nullptr;
  AddBackupCommands(app, backup_arguments, backup_command);
  RegionArguments region_arguments;
  RegionCommand region_command = nullptr;
  AddRegionCommands(app, region_arguments, region_command);
  const CLI::App* verify = AddVerify(app, verify_arguments);
  KeysArguments keys_arguments;
  const CLI::App* keys = AddKeys(app, keys_arguments);
  AuditArguments audit_arguments;
  const CLI::App* audit = AddAudit(app, audit_arguments);
  const CLI::App* studio = app.add_subcommand("studio", "Print a link that signs in to Studio");
  AddCompletion(app);
  if (argument_count > 1 && std::string_view(arguments[1]) == "--complete")
    return PrintCompletions(app, std::span(arguments, argument_count).subspan(2)) ? 0 : 1;
  try {
    app.parse(argument_count, arguments);
  } catch (const CLI::RequiredError& error) {
    // CLI11 would say only that a command is missing, when one is misspelt.
    const std::vector<std::string> unknown = app.remaining(true);
    unknown.empty() ? app.exit(error) : app.exit(CLI::ExtrasError(std::vector{unknown.front()}));
    return 2;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  Status status;
  if (serve->parsed()) status = Serve(serve_arguments);
  if (sql->parsed()) status = Sql(query_arguments);
  if (kql->parsed()) status = Kql(query_arguments);
  if (queries->parsed()) status = Queries(queries_arguments);
  if (import->parsed()) status = Import(import_arguments);
  if (export_command->parsed()) status = Export(export_arguments);
  if (apply->parsed()) status = Apply(apply_arguments);
  if (job->parsed()) status = ControlJob(job_arguments);
  if (link->parsed()) status = Link(link_arguments);
  if (show_status->parsed()) status = ShowStatus(status_format);
  if (lake_command != nullptr) status = lake_command(lake_arguments);
  if (backup_command != nullptr) status = backup_command(backup_arguments);
  if (region_command != nullptr) status = region_command(region_arguments);
  if (verify->parsed()) status = Verify(verify_arguments);
  if (keys->parsed()) status = Keys(keys_arguments);
  if (audit->parsed()) status = ShowAudit(audit_arguments);
  if (studio->parsed()) status = PrintStudioLink();
  if (status && std::fflush(stdout) != 0) status = FailedCall("write", "standard output");
  // A command that has printed its own errors fails with no message.
  if (!status && !status.error().message.empty())
    std::println(stderr, "parallax: {}", status.error().message);
  return status ? 0 : 1;
}

}  // namespace parallax::cli

#include "cli/backup_commands.h"

#include <chrono>
#include <cstdio>
#include <print>
#include <utility>

#include "backup/backup.h"
#include "backup/restore.h"
#include "base/format.h"
#include "cli/api_client.h"
#include "cli/progress_bar.h"
#include "cli/result_printer.h"
#include "cli/server_parts.h"
#include "lang/nosql/date_time.h"

namespace parallax::cli {
namespace {

using backup::Series;

std::string InMegabytes(std::uint64_t bytes) {
  return Formatted("{:.1f} MB", static_cast<double>(bytes) / limits::kMebibyte);
}

backup::Progress ShownOn(ProgressBar& bar, std::string_view text) {
  return [&bar, text](std::uint64_t done, std::uint64_t total) {
    bar.Show(static_cast<double>(done) / static_cast<double>(total), text);
  };
}

Status PruneSeries(Series& series, std::size_t kept) {
  ASSIGN_OR_RETURN(const Series::Pruned pruned, series.Prune(kept));
  std::println("Backups removed: {}, kept: {}. That freed {}.", pruned.backups,
               series.numbers().size(), InMegabytes(pruned.bytes));
  return {};
}

Result<backup::Point> PointToRestore(const BackupArguments& arguments) {
  if (arguments.number) return *arguments.number;
  if (!arguments.time) return backup::Point();
  // A time with no zone could be the user's or UTC, and the wrong one would quietly lose hours.
  const std::string& text = *arguments.time;
  const std::size_t colon = text.find(':');
  const auto instant = lang::nosql::ParseInstant(text);
  if (!instant || text.find_first_of("Zz+-", colon) == std::string::npos) {
    return Fail(ErrorCode::kInvalidArgument,
                "--time needs a time with its zone, such as 2030-01-31T12:00:00Z or "
                "2030-01-31T13:00:00+01:00");
  }
  return std::chrono::floor<Timestamp::duration>(*instant);
}

}  // namespace

Status BackUp(const BackupArguments& arguments) {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  ASSIGN_OR_RETURN(Series series, Series::Open(arguments.folder, Series::Access::kCreate));
  const bool is_first = series.numbers().empty();
  const auto send = [&](std::string_view method, std::string_view target, std::string_view body) {
    return client.Send(method, target, body);
  };
  ProgressBar bar;
  ASSIGN_OR_RETURN(const backup::Backup made,
                   backup::TakeBackup(send, series, ShownOn(bar, "Backing up")));
  bar.Clear();
  std::println("Backup {} is of {:%FT%T}Z. It holds {}, and added {} to the folder.", made.number,
               made.manifest.image.time, InMegabytes(made.manifest.CountBytes()),
               InMegabytes(series.new_bytes()));
  if (!is_first && made.manifest.follows.empty()) {
    std::println(
        "The server has not kept the writes since the backup before, so no time between the two "
        "can be restored.");
  }
  return arguments.kept ? PruneSeries(series, *arguments.kept) : Status();
}

Status Restore(const BackupArguments& arguments) {
  if (arguments.data_folder.empty())
    return Fail(ErrorCode::kInvalidArgument, "--data needs a folder");
  ASSIGN_OR_RETURN(const backup::Point point, PointToRestore(arguments));
  ASSIGN_OR_RETURN(const Series series, Series::Open(arguments.folder, Series::Access::kRead));
  const bool is_local_lake = !arguments.lake.empty() && !arguments.lake.contains("://");
  const backup::Destination destination{
      AbsolutePath(arguments.data_folder),
      is_local_lake ? AbsolutePath(arguments.lake).string() : arguments.lake};
  const lake::ObjectStore::Libraries object_store_libraries;
  ProgressBar bar;
  ASSIGN_OR_RETURN(const backup::Restored restored,
                   backup::Restore(series, point, destination, ShownOn(bar, "Restoring")));
  bar.Clear();
  std::println("Restored {} as of {:%FT%T}Z, from backup {}. Serve it with the same --data{}.",
               destination.data.string(), restored.time, restored.number,
               arguments.lake.empty() ? "" : " and --lake");
  if (restored.paused_jobs.empty()) return {};
  std::println("These jobs can reach beyond the server, so each waits for `parallax job resume`:");
  for (const std::string& name : restored.paused_jobs) std::println("  {}", EscapeControls(name));
  return {};
}

Status ListBackups(const BackupArguments& arguments) {
  ASSIGN_OR_RETURN(const Series series, Series::Open(arguments.folder, Series::Access::kLook));
  std::println("{:>6}  {:24}  {:>12}  {}", "NUMBER", "TIME", "SIZE", "RESTORES");
  std::string previous;
  for (const std::int64_t number : series.numbers()) {
    const Result<backup::Manifest> manifest = series.ReadManifest(number);
    if (!manifest) {
      std::println("{:>6}  {}", number, EscapeControls(manifest.error().message));
      continue;
    }
    const bool follows = !previous.empty() && previous == manifest->follows;
    previous = manifest->id;
    std::println("{:>6}  {:%FT%T}Z  {:>12}  {}", number, manifest->image.time,
                 InMegabytes(manifest->CountBytes()),
                 follows ? "any time since the one before" : "this time only");
  }
  return {};
}

Status CheckBackups(const BackupArguments& arguments) {
  ASSIGN_OR_RETURN(Series series, Series::Open(arguments.folder, Series::Access::kRead));
  ProgressBar bar;
  const auto findings = backup::CheckBackups(series, ShownOn(bar, "Checking"));
  bar.Clear();
  if (findings.empty()) return Fail(ErrorCode::kNotFound, "{} has no backups", arguments.folder);
  std::size_t damaged = 0;
  for (const auto& [number, faults] : findings) {
    std::println("Backup {}: {}", number, faults.empty() ? "whole" : "DAMAGED");
    for (const std::string& fault : faults) std::println("  {}", EscapeControls(fault));
    if (!faults.empty()) ++damaged;
  }
  if (damaged == 0) return {};
  std::fflush(stdout);
  return Fail(ErrorCode::kCorruption, "{} of {} backups are damaged", damaged, findings.size());
}

Status PruneBackups(const BackupArguments& arguments) {
  ASSIGN_OR_RETURN(Series series, Series::Open(arguments.folder, Series::Access::kChange));
  return PruneSeries(series, arguments.kept.value_or(series.numbers().size()));
}

}  // namespace parallax::cli

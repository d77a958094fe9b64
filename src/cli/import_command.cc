#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <print>

#include <unistd.h>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/api_client.h"
#include "cli/commands.h"
#include "cli/progress_bar.h"
#include "import/reader.h"
#include "import/uploader.h"

namespace parallax::cli {
namespace {

Result<std::string> RequestTarget(const ImportArguments& arguments) {
  const auto names = Split(arguments.target, '/');
  if (names.size() != 2 || names[0].empty() || names[1].empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "expected DB/CONTAINER before the files, such as shop/orders, but found '{}'",
                arguments.target);
  }
  std::string target = Formatted("/api/import/{}/{}?overwrite={}", EncodePercent(names[0]),
                                 EncodePercent(names[1]), arguments.overwrite);
  if (arguments.partition_key) target += "&partitionKey=" + EncodePercent(*arguments.partition_key);
  return target;
}

// A misspelt name is better found before the files ahead of it have gone in.
Status CheckReadable(const std::string& path) {
  if (path == "-") return {};
  if (access(path.c_str(), R_OK) != 0) {
    return Fail(ErrorCode::kIo, "cannot read {}: {}", import::Printable(path),
                std::generic_category().message(errno));
  }
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    return Fail(ErrorCode::kInvalidArgument, "{0} is a folder; name its files, as in {0}/*",
                import::Printable(path));
  }
  return {};
}

void PrintSummary(const import::Totals& totals, const ImportArguments& arguments,
                  std::chrono::duration<double> elapsed) {
  std::println("Imported {} into {} in {:.1f} s.", Counted(totals.written, "document"),
               arguments.target, elapsed.count());
  const auto mention = [](std::string_view verb, std::uint64_t count, std::string_view noun,
                          std::string_view rest) {
    if (count > 0) std::println("  {} {}{}.", verb, Counted(count, noun), rest);
  };
  mention("Replaced", totals.replaced, "document", " with the same id and partition key");
  mention("Generated", totals.generated_ids, "id", " where there was no \"id\" property");
  mention("Converted", totals.converted_ids, "numeric id", " to text");
  mention("Gave", totals.restamped, "document", " new system properties (_rid, _etag, _ts...)");
  std::fflush(stdout);
  if (totals.missing_partition_keys > 0) {
    std::println(stderr, "warning: {} had no value at the partition key path{}",
                 Counted(totals.missing_partition_keys, "document"),
                 arguments.partition_key ? " " + *arguments.partition_key : "");
  }
}

Status Verdict(const import::Totals& totals, std::uint64_t failed_files) {
  std::string problems;
  const auto add = [&problems](const std::string& problem) {
    problems += (problems.empty() ? "" : "; ") + problem;
  };
  if (failed_files > 0) add("could not import all of " + Counted(failed_files, "file"));
  if (totals.rejected > 0) add("rejected " + Counted(totals.rejected, "record"));
  if (totals.conflicts > 0) {
    add(Counted(totals.conflicts, "id") + " already existed (pass --overwrite to replace)");
  }
  if (problems.empty()) return {};
  return Fail(ErrorCode::kInvalidArgument, "{}", problems);
}

class Importer {
 public:
  Importer(ApiClient client, std::string target)
      : client_(std::move(client)),
        uploader_([this, target = std::move(target)](
                      std::string_view lines) { return client_.Post(target, lines); },
                  [this](std::string_view line) { Report(line); }) {}

  Status Run(const ImportArguments& arguments, std::span<const std::string> files) {
    const auto start = std::chrono::steady_clock::now();
    for (const std::string& path : files) {
      if (uploader_.status()) ImportFile(path, arguments.options);
    }
    // An empty file still makes the container, but one that was refused does not.
    const bool is_refused = failed_files_ > 0 && uploader_.records() == 0;
    const Status sent = is_refused ? uploader_.status() : uploader_.Flush();
    bar_.Clear();
    if (sent || uploader_.totals().written > 0) {
      PrintSummary(uploader_.totals(), arguments, std::chrono::steady_clock::now() - start);
    }
    return sent ? Verdict(uploader_.totals(), failed_files_) : sent;
  }

 private:
  void ImportFile(const std::string& path, const import::Options& options) {
    const std::string_view name = path == "-" ? "stdin" : std::string_view(path);
    const std::string label = import::Printable(std::filesystem::path(name).filename().string());
    const auto show = [&](std::string_view stage, std::optional<double> fraction) {
      const std::string written = Counted(uploader_.totals().written, "document");
      bar_.Show(fraction, Formatted("{}  {} {}", written, stage, label));
    };
    const std::uint64_t records_before = uploader_.records();
    uploader_.StartFile(name);
    const Status read = import::ReadFile(path, options, uploader_, show);
    if (!uploader_.status()) return;
    if (!read) {
      ++failed_files_;
      Report(Formatted("{}: {}", name, read.error().message));
    } else if (uploader_.records() == records_before) {
      Report(Formatted("{}: note: the file holds no records", name));
    }
  }

  void Report(std::string_view line) {
    bar_.Clear();
    std::println(stderr, "{}", import::Printable(line));
  }

  ApiClient client_;
  ProgressBar bar_;
  import::Uploader uploader_;
  std::uint64_t failed_files_ = 0;
};

}  // namespace

Status Import(const ImportArguments& arguments) {
  ASSIGN_OR_RETURN(std::string target, RequestTarget(arguments));
  std::vector<std::string> files = arguments.files;
  if (files.empty()) {
    if (isatty(STDIN_FILENO) != 0) {
      return Fail(ErrorCode::kInvalidArgument, "name a file, pipe one in, or pass - to type it");
    }
    files.emplace_back("-");
  }
  for (const std::string& path : files) RETURN_IF_ERROR(CheckReadable(path));
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  return Importer(std::move(client), std::move(target)).Run(arguments, files);
}

}  // namespace parallax::cli

#include "api/studio/uploads.h"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <system_error>
#include <tuple>

#include <fcntl.h>

#include "api/admin/import_route.h"
#include "api/admin/lake_routes.h"
#include "base/crypto.h"
#include "base/descriptor.h"
#include "base/encoding.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "feed/sleep.h"
#include "import/reader.h"
#include "import/uploader.h"

namespace parallax::api::studio {
namespace {

using document::Type;
using document::Value;
using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::hours kAbandonedAfter{1};
constexpr std::chrono::milliseconds kProgressInterval{100};
constexpr std::size_t kMostRemarks = 1000;
constexpr std::size_t kEndingKept = 16;  // Of a file's name, which tells its format.

bool IsUploadIdCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.';
}

void RemoveAbandoned(const std::filesystem::path& folder) {
  const auto oldest = std::filesystem::file_time_type::clock::now() - kAbandonedAfter;
  for (const std::string& name : FileSystem::Local().List(folder).value_or({})) {
    std::error_code error;
    if (std::filesystem::last_write_time(folder / name, error) < oldest)
      std::filesystem::remove(folder / name, error);
  }
}

template <typename Choice>
Result<std::optional<Choice>> ChoiceOf(const Value& word, std::string_view name,
                                       const std::map<std::string, Choice>& choices) {
  if (!word.exists()) return std::nullopt;
  const auto found = choices.find(std::string(word.string()));
  if (found != choices.end()) return found->second;
  return Fail(ErrorCode::kInvalidArgument, "'{}' is not a {}", Abbreviate(word.string()), name);
}

Result<import::Options> ImportOptionsOf(const Value& request) {
  import::Options options{.nan_as_null = request["nanAsNull"].boolean()};
  import::CsvOptions& csv = options.csv;
  ASSIGN_OR_RETURN(options.format, ChoiceOf(request["format"], "format", import::FormatsByName()));
  ASSIGN_OR_RETURN(csv.separator,
                   ChoiceOf(request["separator"], "separator", import::SeparatorsByName()));
  ASSIGN_OR_RETURN(csv.decimal_mark,
                   ChoiceOf(request["decimal"], "decimal mark", import::DecimalMarksByName()));
  for (const Value& column : request["types"]) {
    ASSIGN_OR_RETURN(const auto type, ChoiceOf(column, "type", import::ColumnTypesByName()));
    if (type) csv.types.emplace(column.key(), *type);
  }
  if (const Value& line = request["headerLine"]; line.exists()) {
    if (line.integer() < 1) return Fail(ErrorCode::kInvalidArgument, "lines are counted from 1");
    csv.header_line = line.integer();
  }
  csv.columns = request["columns"].strings();
  csv.pad_rows = request["padRows"].boolean();
  csv.keep_apostrophes = request["keepApostrophes"].boolean();
  return options;
}

// Tells the browser how an import is going.
class ImportReport {
 public:
  ImportReport(const net::Request& request, std::stop_token stop)
      : request_(request), stop_(std::move(stop)) {}

  void Remark(std::string_view text) {
    if (++remarks_ > kMostRemarks) return;
    document::JsonWriter(lines_)
        .BeginObject()
        .Key("remark")
        .String(import::Printable(text))
        .EndObject();
    lines_ += '\n';
  }

  // A browser that has gone is noticed through the stop token.
  void Progress(std::string_view stage, std::optional<double> fraction,
                const import::Totals& totals) {
    if (SteadyClock::now() < next_progress_) return;
    next_progress_ = SteadyClock::now() + kProgressInterval;
    document::JsonWriter json(lines_);
    json.BeginObject().Key("stage").String(stage).Key("fraction").Double(fraction.value_or(0));
    std::ignore = Send(json, totals);
  }

  Status Finish(const Status& outcome, const import::Totals& totals) {
    document::JsonWriter json(lines_);
    json.BeginObject().Key("isDone").Boolean(true);
    if (!outcome) json.Key("error").String(import::Printable(outcome.error().message));
    return Send(json, totals);
  }

 private:
  Status Send(document::JsonWriter& json, const import::Totals& totals) {
    const auto count = [&](std::string_view name, std::uint64_t number) {
      json.Key(name).Integer(static_cast<std::int64_t>(number));
    };
    json.Key("totals").BeginObject();
    count("written", totals.written);
    count("replaced", totals.replaced);
    count("generatedIds", totals.generated_ids);
    count("convertedIds", totals.converted_ids);
    count("missingPartitionKeys", totals.missing_partition_keys);
    count("rejected", totals.rejected);
    count("conflicts", totals.conflicts);
    json.EndObject().EndObject();
    return request_.send_piece(std::exchange(lines_, "") + '\n', stop_);
  }

  const net::Request& request_;
  const std::stop_token stop_;
  std::string lines_;  // Not yet sent.
  std::size_t remarks_ = 0;
  SteadyClock::time_point next_progress_;
};

// Waits out an overload, as a client would.
Status AwaitAdmission(Backpressure& backpressure, store::ContainerId container,
                      const std::stop_token& stop) {
  for (const auto deadline = SteadyClock::now() + (2 * kMostLag); !stop.stop_requested();) {
    Status admitted = backpressure.AdmitWrite(container);
    if (admitted || SteadyClock::now() > deadline) return admitted;
    feed::SleepUntil(SteadyClock::now() + kRetryAfter, stop);
  }
  return Fail(ErrorCode::kCancelled, "the import was cancelled");
}

}  // namespace

Uploads::Uploads(std::filesystem::path folder, store::Store& store, Backpressure& backpressure)
    : folder_(std::move(folder)), store_(store), backpressure_(backpressure) {
  std::ignore = FileSystem::Local().Remove(folder_);
}

Result<std::filesystem::path> Uploads::PathOf(std::string_view id) const {
  std::error_code ignored;
  if (std::ranges::all_of(id, IsUploadIdCharacter) &&
      std::filesystem::is_regular_file(folder_ / id, ignored))
    return folder_ / id;
  return Fail(ErrorCode::kNotFound, "there is no such upload");
}

Result<std::string> Uploads::Begin(std::string_view body) const {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* request, admin::ReadBody(parser, body, {{"name", Type::kString}}));
  const std::string_view name = (*request)["name"].string();
  std::string id = EncodeHex(RandomBytes(16));
  for (const char c : name.substr(name.size() - std::min(name.size(), kEndingKept))) {
    if (IsUploadIdCharacter(c)) id += c;
  }
  RemoveAbandoned(folder_);
  RETURN_IF_ERROR(FileSystem::Local().CreateFolder(folder_));
  RETURN_IF_ERROR(FileSystem::Local().Create(folder_ / id));
  return R"({"id":")" + id + R"("})";
}

Result<std::string> Uploads::Append(std::string_view id, std::string_view piece) const {
  ASSIGN_OR_RETURN(const std::filesystem::path path, PathOf(id));
  RETURN_IF_ERROR(backpressure_.AdmitWrite(0));
  ASSIGN_OR_RETURN(Descriptor file, Descriptor::Open(path, O_WRONLY | O_APPEND));
  RETURN_IF_ERROR(WritableFileOf(std::move(file), path)->Append(piece));
  return "{}";
}

Result<std::string> Uploads::Discard(std::string_view id) const {
  ASSIGN_OR_RETURN(const std::filesystem::path path, PathOf(id));
  RETURN_IF_ERROR(FileSystem::Local().Remove(path));
  return "{}";
}

Result<std::string> Uploads::Import(std::string_view id, const net::Request& request,
                                    const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const std::filesystem::path path, PathOf(id));
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* parsed, admin::ReadBody(parser, request.body,
                                                        {{"name", Type::kString},
                                                         {"database", Type::kString},
                                                         {"container", Type::kString},
                                                         {"partitionKey", Type::kString},
                                                         {"overwrite", Type::kBoolean},
                                                         {"format", Type::kString},
                                                         {"separator", Type::kString},
                                                         {"decimal", Type::kString},
                                                         {"headerLine", Type::kInteger},
                                                         {"columns", Type::kArray},
                                                         {"types", Type::kObject},
                                                         {"padRows", Type::kBoolean},
                                                         {"keepApostrophes", Type::kBoolean},
                                                         {"nanAsNull", Type::kBoolean}}));
  const Value& body = *parsed;
  ASSIGN_OR_RETURN(const import::Options options, ImportOptionsOf(body));
  admin::ImportTarget target{.database = std::string(body["database"].string()),
                             .container = std::string(body["container"].string()),
                             .overwrite = body["overwrite"].boolean()};
  if (body["partitionKey"].exists()) target.partition_key = body["partitionKey"].string();

  const auto write = [&](std::string_view lines) -> Result<std::string> {
    const auto existing = store_.catalog()->FindContainer(target.database, target.container);
    RETURN_IF_ERROR(AwaitAdmission(backpressure_, existing ? (*existing)->id : 0, stop));
    return admin::RunImport(store_, target, lines);
  };
  ImportReport report(request, stop);
  import::Uploader uploader(write, [&](std::string_view remark) { report.Remark(remark); });
  uploader.StartFile(body["name"].string());
  const Status read = import::ReadFile(path, options, uploader,
                                       [&](std::string_view stage, std::optional<double> fraction) {
                                         report.Progress(stage, fraction, uploader.totals());
                                       });
  // A file that is refused outright makes no container.
  const Status sent = !read && uploader.records() == 0 ? read : uploader.Flush();
  std::ignore = FileSystem::Local().Remove(path);
  RETURN_IF_ERROR(report.Finish(sent ? read : sent, uploader.totals()));
  return "";
}

}  // namespace parallax::api::studio

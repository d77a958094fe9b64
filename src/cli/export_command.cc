#include "cli/export_command.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <print>
#include <tuple>
#include <utility>
#include <vector>

#include <unistd.h>

#include "base/descriptor.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/api_client.h"
#include "cli/progress_bar.h"
#include "cli/result_printer.h"
#include "cli/table_client.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::cli {
namespace {

constexpr std::size_t kExportBlockBytes = 256 * limits::kKibibyte;

using LineSink = std::function<Status(std::string_view line)>;
// Gives each document to the sink, as a line of JSON.
using DocumentLines = std::function<Status(const LineSink&)>;

// Takes text in pieces of any size.
net::BodySink SplittingLines(const LineSink& take) {
  return [&take, rest = std::string()](std::string_view piece) mutable -> Status {
    for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos;) {
      RETURN_IF_ERROR(take(rest.append(piece.substr(0, end))));
      rest.clear();
      piece.remove_prefix(end + 1);
    }
    rest += piece;
    return {};
  };
}

// Gathers text, to write it in blocks.
struct BlockWriter {
  Status WriteIfFull() { return text.size() < kExportBlockBytes ? Status() : Write(); }
  Status Write() {
    Status written = file.Append(text);
    text.clear();
    return written;
  }

  WritableFile& file;
  std::string text{};
};

Status WriteAsLines(const DocumentLines& documents, BlockWriter& out) {
  return documents([&](std::string_view line) {
    out.text.append(line) += '\n';
    return out.WriteIfFull();
  });
}

Status WriteAsArray(const DocumentLines& documents, BlockWriter& out) {
  std::string_view separator = "\n";
  out.text = "[";
  RETURN_IF_ERROR(documents([&](std::string_view line) {
    out.text.append(std::exchange(separator, ",\n")).append(line);
    return out.WriteIfFull();
  }));
  out.text += "\n]\n";
  return {};
}

// The header needs every document's names, so the documents wait in a file that has no name.
class CsvExport {
 public:
  explicit CsvExport(bool is_for_terminal) : is_for_terminal_(is_for_terminal) {}

  Status Write(const DocumentLines& documents, BlockWriter& out) {
    std::error_code failure;
    const std::filesystem::path folder = std::filesystem::temp_directory_path(failure);
    if (failure) return Fail(ErrorCode::kIo, "cannot use TMPDIR: {}", failure.message());
    std::string path = folder / "parallax-export-XXXXXX";
    Descriptor spool(mkstemp(path.data()));
    if (spool.get() < 0) return FailedCall("make a file in", folder);
    unlink(path.c_str());
    RETURN_IF_ERROR(Gather(documents, *WritableFileOf(Descriptor(dup(spool.get())), path)));
    ASSIGN_OR_RETURN(const auto gathered, ReadableFileOf(std::move(spool), path));
    RETURN_IF_ERROR(Print(*gathered, out));
    if (has_nesting_) {
      std::println(stderr,
                   "note: objects and arrays are written as JSON text, and import reads them as "
                   "text; JSON keeps every value");
    }
    return {};
  }

 private:
  Status Gather(const DocumentLines& documents, WritableFile& file) {
    BlockWriter spool{file};
    RETURN_IF_ERROR(documents([&](std::string_view line) -> Status {
      ASSIGN_OR_RETURN(const document::Value* object, parser_.ParseObject(line));
      for (const document::Value& property : *object) {
        has_nesting_ |= property.type() > document::Type::kString;
        if (!columns_.contains(property.key())) columns_.emplace(property.key(), columns_.size());
      }
      if (columns_.size() > limits::kCsvColumns) {
        return Fail(ErrorCode::kTooLarge,
                    "the documents have more than {} property names, which is too many for CSV; "
                    "export JSON",
                    limits::kCsvColumns);
      }
      spool.text.append(line) += '\n';
      return spool.WriteIfFull();
    }));
    return spool.Write();
  }

  std::string ColumnsAsJson() const {
    std::vector<std::string_view> names(columns_.size());
    for (const auto& [name, position] : columns_) names[position] = name;
    std::string text;
    document::JsonWriter json(text);
    json.BeginArray();
    for (const std::string_view name : names)
      json.BeginObject().Key("name").String(name).EndObject();
    json.EndArray();
    return text;
  }

  Result<const document::Value*> RowOf(std::string_view line) {
    ASSIGN_OR_RETURN(const document::Value* object, parser_.ParseObject(line));
    std::vector<std::string_view> cells(columns_.size(), "null");
    for (const document::Value& property : *object)
      cells[columns_.find(property.key())->second] = property.json();
    std::string row;
    document::JsonWriter json(row);
    json.BeginArray();
    for (const std::string_view cell : cells) json.Json(cell);
    json.EndArray();
    return parser_.Parse(row);
  }

  Status Print(const ReadableFile& spool, BlockWriter& out) {
    ASSIGN_OR_RETURN(const document::Value* columns, parser_.Parse(ColumnsAsJson()));
    const auto printer =
        ResultPrinter::Make(ResultFormat::kCsv, *columns, is_for_terminal_, out.text);
    const LineSink print = [&](std::string_view line) -> Status {
      ASSIGN_OR_RETURN(const document::Value* row, RowOf(line));
      printer->AddRow(*row);
      return out.WriteIfFull();
    };
    const net::BodySink take = SplittingLines(print);
    std::string block;
    for (std::uint64_t offset = 0; offset < spool.size(); offset += block.size()) {
      block.resize(std::min<std::uint64_t>(kExportBlockBytes, spool.size() - offset));
      RETURN_IF_ERROR(spool.ReadAt(offset, block));
      RETURN_IF_ERROR(take(block));
    }
    printer->Finish();
    return {};
  }

  const bool is_for_terminal_;
  document::Parser parser_;
  StringMap<std::size_t> columns_;  // The position of each name.
  bool has_nesting_ = false;
};

Result<std::string> ExportFormat(const ExportArguments& arguments) {
  if (arguments.format) return *arguments.format;
  const std::string extension =
      AsciiLower(std::filesystem::path(arguments.file).extension().string());
  if (extension == ".json" || extension == ".csv") return extension.substr(1);
  if (extension.empty() || extension == ".jsonl" || extension == ".ndjson") return "jsonl";
  return Fail(ErrorCode::kUnsupported,
              "cannot write a {} file: name a .jsonl, .json or .csv one, or pass --format",
              extension);
}

// The file appears only once it is whole.
Status WriteWhole(const std::filesystem::path& path, bool overwrite,
                  const std::function<Status(WritableFile&)>& write) {
  std::error_code ignored;
  if (const auto existing = std::filesystem::symlink_status(path, ignored); exists(existing)) {
    if (!is_regular_file(existing))
      return Fail(ErrorCode::kInvalidArgument, "{} is not an ordinary file", path.string());
    if (!overwrite)
      return Fail(ErrorCode::kAlreadyExists, "{} exists; pass --overwrite to replace it",
                  path.string());
  }
  FileSystem& files = FileSystem::Local();
  const std::filesystem::path partial = Formatted("{}.{}.partial", path.string(), getpid());
  ASSIGN_OR_RETURN(const auto file, files.Create(partial));
  Status status = write(*file).and_then([&] { return file->Sync(); }).and_then([&] {
    return files.Rename(partial, path);
  });
  if (!status) std::ignore = files.Remove(partial);
  return status;
}

}  // namespace

Status Export(const ExportArguments& arguments) {
  ASSIGN_OR_RETURN(const std::string source, ContainerPath(arguments.source));
  ASSIGN_OR_RETURN(const std::string format, ExportFormat(arguments));
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  const bool is_piped = arguments.file == "-";
  std::uint64_t count = 0;
  const DocumentLines documents = [&](const LineSink& take) -> Status {
    ProgressBar bar;
    const LineSink counting = [&](std::string_view line) {
      if (++count % 4096 == 0 && !is_piped) bar.Show(std::nullopt, Counted(count, "document"));
      return take(line);
    };
    RETURN_IF_ERROR(client.Send("GET", "/api/export/" + source, {}, SplittingLines(counting)));
    return {};
  };
  const auto write = [&](WritableFile& file) -> Status {
    BlockWriter out{file};
    if (format == "jsonl") RETURN_IF_ERROR(WriteAsLines(documents, out));
    if (format == "json") RETURN_IF_ERROR(WriteAsArray(documents, out));
    if (format == "csv")
      RETURN_IF_ERROR(CsvExport(is_piped && isatty(STDOUT_FILENO) != 0).Write(documents, out));
    return out.Write();
  };
  if (is_piped) return write(*WritableFileOf(Descriptor(dup(STDOUT_FILENO)), "standard output"));
  RETURN_IF_ERROR(WriteWhole(arguments.file, arguments.overwrite, write));
  std::println("Exported {} from {} to {}.", Counted(count, "document"), arguments.source,
               arguments.file);
  return {};
}

}  // namespace parallax::cli

#include "api/admin/import_route.h"

#include <algorithm>
#include <future>
#include <map>

#include "base/crypto.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "store/item.h"

namespace parallax::api::admin {
namespace {

using document::Type;
using document::Value;
using store::Container;
using store::PartitionScheme;

// Bounds the reply, and the memory, that one request can take.
constexpr std::size_t kMostLines = 20'000;
constexpr std::size_t kLinesPerTransaction = 500;

struct Line {
  std::int64_t number = 0;
  store::Item item;
  bool has_generated_id = false;
  bool has_converted_id = false;
  bool has_system_properties = false;
  bool lacks_partition_key = false;
};

struct Counts {
  void operator+=(const Counts& more) {
    written += more.written;
    replaced += more.replaced;
    generated_ids += more.generated_ids;
    converted_ids += more.converted_ids;
    restamped += more.restamped;
    missing_partition_keys += more.missing_partition_keys;
  }

  std::int64_t written = 0;
  std::int64_t replaced = 0;
  std::int64_t generated_ids = 0;
  std::int64_t converted_ids = 0;
  std::int64_t restamped = 0;
  std::int64_t missing_partition_keys = 0;
};

struct Report {
  Counts counts;
  std::map<std::int64_t, Error> errors;  // By line.
};

// Another import may be making the same thing at the same moment.
template <typename T>
Status UnlessExists(Result<T> created) {
  if (created || created.error().code == ErrorCode::kAlreadyExists) return {};
  return std::unexpected(created.error());
}

Result<std::shared_ptr<const Container>> FindOrCreate(store::Store& store,
                                                      const ImportTarget& target) {
  if (!store.catalog()->FindContainer(target.database, target.container)) {
    ASSIGN_OR_RETURN(PartitionScheme scheme,
                     PartitionScheme::Make(PartitionScheme::Kind::kHashV2,
                                           {target.partition_key.value_or("/id")}));
    RETURN_IF_ERROR(store::CheckName("container", target.container));
    RETURN_IF_ERROR(UnlessExists(store.CreateDatabase(target.database)));
    const auto catalog = store.catalog();
    ASSIGN_OR_RETURN(const store::Database* database, catalog->FindDatabase(target.database));
    RETURN_IF_ERROR(UnlessExists(store.CreateContainer(
        database->id, target.container,
        {.partitioning = std::move(scheme), .analytical_ttl_seconds = store::kKeepForever})));
  }
  ASSIGN_OR_RETURN(auto container,
                   store.catalog()->FindContainer(target.database, target.container));
  RETURN_IF_ERROR(container->CheckWritable());
  const std::vector<std::string>& paths = container->settings.partitioning.paths();
  if (target.partition_key && paths != std::vector{*target.partition_key}) {
    return Fail(ErrorCode::kInvalidArgument,
                "container '{}' exists with the partition key {}, not {}", container->name,
                paths.front(), Abbreviate(*target.partition_key));
  }
  return container;
}

std::string WithId(const Value& object, std::string_view id) {
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("id").String(id);
  for (const Value& property : object) {
    if (property.key() != "id") json.Key(property.key()).Json(property.json());
  }
  json.EndObject();
  return text;
}

// The store replaces system properties, which is right only if they came from a Cosmos export.
Result<bool> HasSystemProperties(const Value& object) {
  bool has_any = false;
  for (const Value& property : object) {
    if (!store::IsSystemProperty(property.key()) || property.is(Type::kNull)) continue;
    const bool is_counter = property.key() == "_ts" || property.key() == "_lsn";
    if (is_counter ? !property.is_number() : !property.is(Type::kString)) {
      return Fail(ErrorCode::kInvalidArgument,
                  "{} is a system property, so its value {} would be lost: rename it",
                  property.key(), Abbreviate(property.json()));
    }
    has_any = true;
  }
  return has_any;
}

Result<Line> ReadLine(std::string_view text, const Container& container, document::Parser& parser) {
  ASSIGN_OR_RETURN(const Value* object, parser.ParseObject(text));
  const Value& id = (*object)["id"];
  Line line{.has_generated_id = !id.exists() || id.is(Type::kNull),
            .has_converted_id = id.is_number()};
  ASSIGN_OR_RETURN(line.has_system_properties, HasSystemProperties(*object));
  if (line.has_generated_id || line.has_converted_id) {
    const std::string new_id = line.has_generated_id ? RandomUuid() : std::string(id.json());
    ASSIGN_OR_RETURN(object, parser.ParseObject(WithId(*object, new_id)));
  }
  ASSIGN_OR_RETURN(line.item, store::MakeItem(container, *object));
  line.lacks_partition_key =
      std::ranges::any_of(container.settings.partitioning.properties(),
                          [&](const auto& path) { return !object->At(path).exists(); });
  return line;
}

Status WriteLines(std::span<const Line> lines, bool overwrite, store::Transaction& transaction,
                  Report& report) {
  for (const Line& line : lines) {
    ASSIGN_OR_RETURN(const store::Document* existing, transaction.Read(line.item.key));
    if (existing != nullptr && !overwrite) {
      report.errors[line.number] = store::IdTaken(line.item).error();
      continue;
    }
    const bool is_replacement = existing != nullptr;
    if (const Status put = transaction.Put(line.item.key, line.item.body); !put) {
      if (put.error().code != ErrorCode::kAlreadyExists) return put;
      report.errors[line.number] = put.error();
      continue;
    }
    ++report.counts.written;
    report.counts.replaced += is_replacement ? 1 : 0;
    report.counts.generated_ids += line.has_generated_id ? 1 : 0;
    report.counts.converted_ids += line.has_converted_id ? 1 : 0;
    report.counts.restamped += line.has_system_properties ? 1 : 0;
    report.counts.missing_partition_keys += line.lacks_partition_key ? 1 : 0;
  }
  return {};
}

// One transaction, on its way to the disk.
struct Writing {
  std::future<Status> outcome;
  Report report;  // If it commits.
  std::vector<std::int64_t> lines;
};

// Does not wait for the disk, so the next lines are parsed while these are committed.
Writing StartWriting(store::Store& store, store::ContainerId container, std::span<const Line> lines,
                     bool overwrite) {
  Writing writing;
  for (const Line& line : lines) writing.lines.push_back(line.number);
  writing.outcome = store.StartTransaction(container, [&](store::Transaction& transaction) {
    writing.report = {};
    return WriteLines(lines, overwrite, transaction, writing.report);
  });
  return writing;
}

// Fails only if nothing was written, since a client may then send all of the lines again.
Status FinishWriting(std::span<Writing> writings, Report& report) {
  Status failure;
  for (Writing& writing : writings) {
    if (const Status outcome = writing.outcome.get(); !outcome) {
      if (failure || failure.error().code == ErrorCode::kOverloaded) failure = outcome;
      for (const std::int64_t line : writing.lines) report.errors[line] = outcome.error();
      continue;
    }
    report.counts += writing.report.counts;
    report.errors.merge(writing.report.errors);
  }
  return report.counts.written == 0 ? failure : Status();
}

std::string ToJson(const Report& report) {
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject()
      .Key("written")
      .Integer(report.counts.written)
      .Key("replaced")
      .Integer(report.counts.replaced);
  json.Key("generatedIds")
      .Integer(report.counts.generated_ids)
      .Key("convertedIds")
      .Integer(report.counts.converted_ids);
  json.Key("restamped").Integer(report.counts.restamped);
  json.Key("missingPartitionKeys")
      .Integer(report.counts.missing_partition_keys)
      .Key("errors")
      .BeginArray();
  for (const auto& [line, error] : report.errors) {
    json.BeginObject().Key("line").Integer(line).Key("code").String(ErrorCodeName(error.code));
    json.Key("message").String(error.message).EndObject();
  }
  json.EndArray().EndObject();
  return text;
}

}  // namespace

Result<std::string> RunImport(store::Store& store, const ImportTarget& target,
                              std::string_view json_lines) {
  if (std::cmp_greater(std::ranges::count(json_lines, '\n'), kMostLines)) {
    return Fail(ErrorCode::kTooLarge, "one request can import {} lines at most", kMostLines);
  }
  ASSIGN_OR_RETURN(const auto container, FindOrCreate(store, target));
  document::Parser parser;
  Report report;
  std::vector<Line> lines;
  std::vector<Writing> writings;
  const std::vector<std::string_view> texts = Split(json_lines, '\n');
  for (std::int64_t number = 1; const std::string_view text : texts) {
    if (!TrimWhitespace(text).empty()) {
      if (Result<Line> line = ReadLine(text, *container, parser)) {
        lines.emplace_back(*std::move(line)).number = number;
      } else {
        report.errors[number] = line.error();
      }
    }
    if (number++ == std::ssize(texts) || lines.size() == kLinesPerTransaction) {
      writings.push_back(StartWriting(store, container->id, lines, target.overwrite));
      lines.clear();
    }
  }
  RETURN_IF_ERROR(FinishWriting(writings, report));
  return ToJson(report);
}

}  // namespace parallax::api::admin

#include "flow/resolver.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "flow/linked_service.h"
#include "flow/options.h"
#include "lang/nosql/date_time.h"

namespace parallax::flow {
namespace {

// The values of `store` and `format`, and the types of datasets, in lower case.
constexpr auto kKindsByName = std::to_array<std::pair<std::string_view, Endpoint::Kind>>({
    {"azuredataexplorer", Endpoint::Kind::kKustoTable},
    {"azuredataexplorertable", Endpoint::Kind::kKustoTable},
    {"azurepostgresqltable", Endpoint::Kind::kPostgres},
    {"cosmosdb", Endpoint::Kind::kContainer},
    {"cosmosdbmongodbapicollection", Endpoint::Kind::kContainer},
    {"cosmosdbsqlapicollection", Endpoint::Kind::kContainer},
    {"delimited", Endpoint::Kind::kCsv},
    {"delimitedtext", Endpoint::Kind::kCsv},
    {"delta", Endpoint::Kind::kDelta},
    {"document", Endpoint::Kind::kContainer},
    {"documentdbcollection", Endpoint::Kind::kContainer},
    {"documentquery", Endpoint::Kind::kContainer},
    {"json", Endpoint::Kind::kJson},
    {"parquet", Endpoint::Kind::kParquet},
    {"postgres", Endpoint::Kind::kPostgres},
    {"postgresql", Endpoint::Kind::kPostgres},
    {"postgresqltable", Endpoint::Kind::kPostgres},
    {"postgresqlv2table", Endpoint::Kind::kPostgres},
});

// A dataset's properties, where a script has other names for them.
constexpr auto kDatasetOptions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"collection", "container"},
    {"collectionName", "container"},
    {"firstRowAsHeader", "columnNamesAsHeader"},
    {"schema", "schemaName"},
    {"table", "tableName"},
});

std::optional<Endpoint::Kind> KindNamed(std::string_view name) {
  const auto found = std::ranges::find(kKindsByName, AsciiLower(name),
                                       [](const auto& pair) { return pair.first; });
  return found == kKindsByName.end() ? std::nullopt : std::optional(found->second);
}

LinkedService::Kind ServiceKindOf(Endpoint::Kind kind) {
  switch (kind) {
    case Endpoint::Kind::kContainer: return LinkedService::Kind::kCosmos;
    case Endpoint::Kind::kKustoTable: return LinkedService::Kind::kKusto;
    case Endpoint::Kind::kPostgres: return LinkedService::Kind::kPostgres;
    default: return LinkedService::Kind::kFiles;
  }
}

class Resolver {
 public:
  Resolver(const Definition& definition, const lang::dataflow::Step& step,
           const std::string& files_folder)
      : definition_(definition), files_folder_(files_folder), is_sink_(step.is_sink()) {
    const auto found = definition.resource.references.find(step.name);
    if (found != definition.resource.references.end()) reference_ = found->second;
  }

  Result<Endpoint> Run(std::string_view text) {
    ASSIGN_OR_RETURN(const document::Value* own, own_parser_.ParseObject(text));
    if ((*own)["dataset"].exists()) reference_.dataset = (*own)["dataset"].string();
    if (!reference_.dataset.empty()) RETURN_IF_ERROR(TakeDataset());
    for (const document::Value& option : *own) options_.Set(option.key(), option);
    reference_.linked_service = options_.Text("linkedService", reference_.linked_service);
    RETURN_IF_ERROR(FindService());
    RETURN_IF_ERROR(ChooseKind());
    endpoint_.options = text;
    if (is_sink_) ReadSinkOptions();
    if (endpoint_.is_files()) {
      ReadPaths();
      ReadFormat();
    } else if (endpoint_.kind == Endpoint::Kind::kContainer) {
      ReadContainer();
    } else {
      ReadTable();
    }
    options_.Ignore("dataset batchSize timeout useSchema");
    RETURN_IF_ERROR(options_.Finish());
    return std::move(endpoint_);
  }

 private:
  static const document::Value* Named(const document::Value& list, std::string_view name) {
    // A template names a resource after its factory.
    const auto found = std::ranges::find_if(list, [&](const document::Value& each) {
      return Split(each["name"].string(), '/').back() == name;
    });
    return found == list.end() ? nullptr : &(*found)["properties"];
  }

  Status TakeDataset() {
    ASSIGN_OR_RETURN(
        const document::Value* all,
        dataset_parser_.Parse(definition_.datasets.empty() ? "[]" : definition_.datasets));
    const document::Value* dataset = Named(*all, reference_.dataset);
    if (dataset == nullptr)
      return Fail(ErrorCode::kInvalidArgument, "'datasets' has no '{}'",
                  Abbreviate(reference_.dataset));
    dataset_type_ = (*dataset)["type"].string();
    if (!KindNamed(dataset_type_))
      return Fail(ErrorCode::kUnsupported, "a dataset of the type {} is not supported",
                  Abbreviate(dataset_type_));
    reference_.linked_service = (*dataset)["linkedServiceName"]["referenceName"].string();
    const document::Value& properties = (*dataset)["typeProperties"];
    RETURN_IF_ERROR(CheckIsLiteral(properties));
    for (const document::Value& property : properties) {
      const auto renamed = std::ranges::find(kDatasetOptions, property.key(),
                                             [](const auto& pair) { return pair.first; });
      if (property.key() != "location")
        options_.Set(renamed == kDatasetOptions.end() ? property.key() : renamed->second, property);
    }
    for (const document::Value& property : properties["location"]) {
      if (property.key() != "type") options_.Set(property.key(), property);
    }
    return {};
  }

  // A definition with no linked services at all means this server for each that a step names.
  Status FindService() {
    if (definition_.linked_services.empty()) return {};
    ASSIGN_OR_RETURN(services_, service_parser_.Parse(definition_.linked_services));
    if (reference_.linked_service.empty()) return {};
    const document::Value* properties = Named(*services_, reference_.linked_service);
    if (properties == nullptr)
      return Fail(ErrorCode::kInvalidArgument, "'linkedServices' has no '{}'",
                  Abbreviate(reference_.linked_service));
    return TakeService(reference_.linked_service, *properties);
  }

  Status TakeService(std::string_view name, const document::Value& properties) {
    Result<LinkedService> service = LinkedService::Read(properties);
    if (!service)
      return WithContext(Formatted("the linked service '{}'", Abbreviate(name)), service.error());
    service_ = *std::move(service);
    return {};
  }

  Status ChooseKind() {
    const std::string store = options_.Text("store");
    const std::string format = options_.Text("format");
    std::optional<Endpoint::Kind> kind = KindNamed(dataset_type_);
    if (!kind) kind = KindNamed(store);
    if (!kind) kind = KindNamed(format);
    for (const auto table :
         {Endpoint::Kind::kContainer, Endpoint::Kind::kKustoTable, Endpoint::Kind::kPostgres}) {
      if (!kind && service_ && service_->kind == ServiceKindOf(table)) kind = table;
    }
    if (!kind && store.empty() && format.empty())
      return Fail(ErrorCode::kInvalidArgument, "it needs a dataset, or a 'store' or a 'format'");
    if (!kind || (!store.empty() && !KindNamed(store) && store != "local")) {
      return Fail(ErrorCode::kUnsupported, "the {} '{}' is not supported",
                  store.empty() ? "format" : "store", Abbreviate(store.empty() ? format : store));
    }
    endpoint_.kind = *kind;
    if (service_ && service_->kind != ServiceKindOf(*kind))
      return Fail(ErrorCode::kInvalidArgument, "the linked service '{}' is of another kind",
                  Abbreviate(reference_.linked_service));
    if (!is_sink_ && !endpoint_.is_files() && *kind != Endpoint::Kind::kContainer)
      return Fail(ErrorCode::kUnsupported,
                  "PostgreSQL and KQL tables are not supported as sources");
    return *kind == Endpoint::Kind::kPostgres && !service_ ? TakeOnlyPostgres() : Status();
  }

  Status TakeOnlyPostgres() {
    const auto is_postgres = [](const document::Value& each) {
      return each["properties"]["type"].string().contains("PostgreSql");
    };
    if (services_ == nullptr || std::ranges::count_if(*services_, is_postgres) != 1)
      return Fail(
          ErrorCode::kInvalidArgument,
          "it needs 'linkedService', or one linked service for PostgreSQL in 'linkedServices'");
    const document::Value& only = *std::ranges::find_if(*services_, is_postgres);
    return TakeService(only["name"].string(), only["properties"]);
  }

  void ReadSinkOptions() {
    Endpoint& sink = endpoint_;
    sink.order = options_.Number("saveOrder", INT32_MAX);
    sink.recreates = options_.Flag("recreate");
    const bool overwrites = options_.Flag("overwrite");
    sink.truncates = options_.Flag("truncate") || overwrites || sink.recreates;
    sink.is_insertable = options_.Flag("insertable", true);
    if (options_.Text("errorHandlingOption", "stopOnFirstError") != "stopOnFirstError")
      options_.Refuse(ErrorCode::kUnsupported,
                      "an errorHandlingOption other than stopOnFirstError is not supported");
    options_.Ignore("umask");
    options_.IgnoreIfOff(
        "skipKeyWrites preCommands postCommands outputRejectedData outputAssertFailedRows");
    if (sink.kind == Endpoint::Kind::kKustoTable || sink.kind > Endpoint::Kind::kDelta) {
      options_.IgnoreIfOff("updateable upsertable deletable keys");
      return;
    }
    sink.is_updateable = options_.Flag("updateable");
    sink.is_upsertable = options_.Flag("upsertable");
    sink.is_deletable = options_.Flag("deletable");
    sink.keys = options_.Texts("keys");
    for (std::string& key : sink.keys) {
      if (key.starts_with('{') && key.ends_with('}')) key = key.substr(1, key.size() - 2);
    }
    if (sink.alters() && sink.keys.empty() && sink.kind != Endpoint::Kind::kContainer)
      options_.Refuse(ErrorCode::kInvalidArgument, "to update, upsert or delete, it needs 'keys'");
  }

  std::string Required(std::string_view name, std::string_view fallback = "") {
    std::string text = options_.Text(name, fallback);
    if (text.empty())
      options_.Refuse(ErrorCode::kInvalidArgument, Formatted("it needs '{}'", name));
    return text;
  }

  void ReadLocalName(std::string_view option) {
    endpoint_.database =
        Required("database", service_ && !service_->database.empty() ? service_->database
                                                                     : definition_.database);
    endpoint_.name = Required(option);
    endpoint_.shown = endpoint_.database + '/' + endpoint_.name;
  }

  void ReadContainer() {
    ReadLocalName("container");
    options_.Ignore(
        "throughput totalWriteThroughput writeThroughputBudget pageSize preferredRegions");
    if (is_sink_) {
      endpoint_.partition_key = options_.Texts("partitionKey");
      return;
    }
    Endpoint& source = endpoint_;
    const std::string type = AsciiLower(options_.Text("storeType", "oltp"));
    if (type != "oltp" && type != "olap")
      options_.Refuse(ErrorCode::kInvalidArgument, "'storeType' must be 'oltp' or 'olap'");
    source.is_analytical = type == "olap";
    source.has_system_columns = options_.Flag("systemColumns", source.is_analytical);
    source.query = options_.Text("query");
    source.is_feed = options_.Flag("enableChangeFeed");
    source.captures_updates =
        options_.Flag("captureIntermediateUpdate", options_.Flag("captureIntermediateUpdates"));
    source.captures_deletes = options_.Flag("captureUserDeletes");
    source.captures_expiries = options_.Flag("captureTxnTTLDeletes");
    if (source.captures() && !source.is_feed)
      options_.Refuse(ErrorCode::kInvalidArgument,
                      "to capture changes, it needs enableChangeFeed: true");
    if (!options_.Flag("changeFeedStartFromTheBeginning", true) && source.is_feed)
      source.start.kind = jobs::Start::Kind::kNow;
    if (!source.is_feed || !options_.Has("changeFeedStartTime")) return;
    const auto time = lang::nosql::ParseInstant(options_.Text("changeFeedStartTime"));
    if (!time)
      return options_.Refuse(ErrorCode::kInvalidArgument,
                             "'changeFeedStartTime' must be a time in ISO 8601");
    source.start = {jobs::Start::Kind::kTime, std::chrono::floor<Timestamp::duration>(*time)};
  }

  void ReadTable() {
    if (endpoint_.kind == Endpoint::Kind::kKustoTable || !service_) {
      ReadLocalName(options_.Has("table") ? "table" : "tableName");
      return options_.IgnoreIfOff("preSQLs postSQLs");
    }
    endpoint_.connection = service_->connection;
    endpoint_.schema = options_.Text("schemaName");
    endpoint_.name = Required("tableName");
    endpoint_.statements_before = options_.Texts("preSQLs");
    endpoint_.statements_after = options_.Texts("postSQLs");
    endpoint_.shown = Formatted("postgres:{}{}{}", endpoint_.schema,
                                endpoint_.schema.empty() ? "" : ".", endpoint_.name);
  }

  void ReadPaths() {
    Endpoint& files = endpoint_;
    std::string root;
    for (const std::string_view name : {"fileSystem", "container", "bucketName"})
      root = external::JoinPath(root, options_.Text(name));
    files.folder = files.shown = external::JoinPath(root, options_.Text("folderPath"));
    const bool is_whole = files.folder.starts_with('/') || files.folder.contains("://");
    files.location =
        service_ ? service_->location : external::DataSource{is_whole ? "" : files_folder_};
    if (!is_sink_) {
      for (const std::string& path : options_.Texts("wildcardPaths"))
        files.paths.push_back(external::JoinPath(root, path));
      const std::string whole = external::JoinPath(files.folder, options_.Text("fileName"));
      if (files.paths.empty()) files.paths.push_back(whole);
      files.shown = files.paths.front();
      files.may_lack_files = options_.Flag("ignoreNoFilesFound");
      return options_.IgnoreIfOff(
          "purgeFiles moveFiles rowUrlColumn partitionRootPath fileList enableCdc");
    }
    if (files.folder.find_first_not_of('/') == std::string::npos || files.folder.contains('*'))
      options_.Refuse(ErrorCode::kInvalidArgument, "it needs a 'folderPath', with no wildcard");
    if (files.kind == Endpoint::Kind::kDelta) return;
    const std::vector<std::string> names = options_.Texts("partitionFileNames");
    files.file_name = options_.Text("fileName");
    if (!names.empty()) files.file_name = names.front();
    if (names.size() > 1 || files.file_name.contains('/'))
      options_.Refuse(ErrorCode::kUnsupported, "a sink can name only one file, in its folder");
    options_.IgnoreIfOff("filePattern rowUrlColumn rowFolderUrlColumn");
  }

  void ReadFormat() {
    using Format = external::Format;
    Format& format = endpoint_.format;
    const std::string codec =
        AsciiLower(options_.Text("compressionCodec", options_.Text("compressionType")));
    if (codec == "gzip") format.compression = Format::Compression::kGzip;
    const bool is_text = endpoint_.kind >= Endpoint::Kind::kCsv;
    const bool is_plain = codec.empty() || codec == "none" || codec == "uncompressed";
    if (is_text && !is_plain &&
        (codec != "gzip" || (is_sink_ && endpoint_.kind == Endpoint::Kind::kJson)))
      options_.Refuse(ErrorCode::kUnsupported,
                      Formatted("the compression '{}' is not supported here", Abbreviate(codec)));
    options_.Ignore("compressionLevel multiLineRow documentForm singleDocument");
    if (endpoint_.kind == Endpoint::Kind::kDelta) {
      format.kind = Format::Kind::kDelta;
      if (const std::int64_t hours = options_.Number("vacuum"); hours > 0)
        endpoint_.retention = std::chrono::hours(hours);
      options_.Ignore("mergeSchema autoCompact optimizedWrite pruneCondition");
    } else if (endpoint_.kind == Endpoint::Kind::kCsv) {
      ReadDelimiters();
    } else if (is_text && AsciiUpper(options_.Text("encodingName", "UTF-8")) != "UTF-8") {
      options_.Refuse(ErrorCode::kUnsupported,
                      "JSON in an encoding other than UTF-8 is not supported");
    }
  }

  std::optional<char> Character(std::string_view name, std::string_view fallback) {
    const std::string text = options_.Text(name, fallback);
    if (text.size() > 1)
      options_.Refuse(ErrorCode::kInvalidArgument, Formatted("'{}' must be one character", name));
    return text.empty() ? std::nullopt : std::optional(text[0]);
  }

  void ReadDelimiters() {
    endpoint_.format.kind = external::Format::Kind::kCsv;
    external::CsvFormat& csv = endpoint_.format.csv;
    csv.field_terminator = options_.Text("columnDelimiter");
    if (csv.field_terminator.empty() && is_sink_) csv.field_terminator = ",";
    csv.row_terminator = options_.Text("rowDelimiter");
    if (csv.row_terminator == "\n" || (csv.row_terminator == "\r\n" && !is_sink_))
      csv.row_terminator.clear();
    csv.quote = Character("quoteChar", "\"");
    csv.escape = Character("escapeChar", "");
    if (csv.escape == csv.quote) csv.escape.reset();
    csv.escapes_only_in_quotes = true;
    csv.has_header = options_.Flag("columnNamesAsHeader", dataset_type_.empty());
    csv.encoding = AsciiUpper(options_.Text("encodingName"));
    if (csv.encoding == "UTF-8") csv.encoding.clear();
    if (const std::int64_t skipped = is_sink_ ? 0 : options_.Number("skipLines"); skipped > 0)
      csv.first_row = skipped + 1;
    if (is_sink_) csv.first_row = csv.has_header ? 2 : 1;
    if (is_sink_ && !(csv.encoding.empty() && csv.row_terminator.empty()))
      options_.Refuse(ErrorCode::kUnsupported,
                      "a sink writes UTF-8, with LF as its rowDelimiter: no other is supported");
    if (std::max(csv.field_terminator.size(), csv.row_terminator.size()) >
        external::kLongestTerminator)
      options_.Refuse(ErrorCode::kTooLarge,
                      Formatted("a delimiter can have {} bytes", external::kLongestTerminator));
    options_.IgnoreIfOff("nullValue quoteAll header");
  }

  const Definition& definition_;
  const std::string& files_folder_;
  const bool is_sink_;
  lang::dataflow::Resource::Reference reference_;
  document::Parser own_parser_;
  document::Parser dataset_parser_;
  document::Parser service_parser_;
  const document::Value* services_ = nullptr;
  std::string dataset_type_;
  std::optional<LinkedService> service_;
  Options options_;
  Endpoint endpoint_;
};

}  // namespace

Result<Endpoint> ResolveEndpoint(const Definition& definition, const lang::dataflow::Step& step,
                                 std::string_view options, const std::string& files_folder) {
  return Resolver(definition, step, files_folder).Run(options);
}

}  // namespace parallax::flow

#include "jobs/link/mongo_cluster.h"

#include <algorithm>
#include <map>
#include <utility>

#include <mongoc/mongoc.h>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/bson_builder.h"
#include "document/parser.h"
#include "mongo/collection.h"

namespace parallax::jobs::link {
namespace {

constexpr std::int32_t kBatchDocuments = 4000;
constexpr std::size_t kLookUpIds = 2000;
constexpr int kReplyDepth = 256;  // More than MongoDB stores.
constexpr int kNamespaceNotFound = 26;
constexpr int kNeedsReplicaSet = 40573;

template <typename Handle, auto kFree>
using MongoHandle = std::unique_ptr<Handle, decltype([](Handle* handle) { kFree(handle); })>;
using MongoUri = MongoHandle<mongoc_uri_t, mongoc_uri_destroy>;

Result<MongoUri> ParseMongoUri(const std::string& text) {
  [[maybe_unused]] static const bool kIsStarted = [] {
    mongoc_log_set_handler(nullptr, nullptr);  // Its lines may quote a URI.
    mongoc_init();
    return true;
  }();
  MongoUri uri(text.contains('\0') ? nullptr : mongoc_uri_new_with_error(text.c_str(), nullptr));
  if (uri == nullptr) {
    return Fail(ErrorCode::kInvalidArgument,
                "the connection string is not a valid MongoDB URI: check its options, and that any "
                "of : / ? # [ ] @ % in the password is percent-encoded");
  }
  const char* mechanism = mongoc_uri_get_auth_mechanism(uri.get());
  // It would look for credentials in the server's environment, and at a metadata address.
  if (mechanism != nullptr && EqualsIgnoreAsciiCase(mechanism, "MONGODB-AWS"))
    return Fail(ErrorCode::kUnsupported, "the authMechanism MONGODB-AWS is not supported");
  for (const auto& [option, milliseconds] : {std::pair(MONGOC_URI_CONNECTTIMEOUTMS, 5'000),
                                             std::pair(MONGOC_URI_SOCKETTIMEOUTMS, 30'000)}) {
    if (!mongoc_uri_has_option(uri.get(), option))
      mongoc_uri_set_option_as_int32(uri.get(), option, milliseconds);
  }
  return uri;
}

void AddReadConcern(bson::Builder& command, std::uint64_t after) {
  command.BeginObject("readConcern").String("level", "majority");
  if (after != 0) command.Add("afterClusterTime", bson::Value::Timestamp(after >> 32, after));
  command.End();
}

// Text is left for RowOfDocument to check, since MongoDB stores some that is not UTF-8.
bool IsWellFormed(bson_iter_t& fields, int depth) {
  while (bson_iter_next(&fields)) {
    if (!BSON_ITER_HOLDS_DOCUMENT(&fields) && !BSON_ITER_HOLDS_ARRAY(&fields)) continue;
    bson_iter_t inner;
    if (depth == 0 || !bson_iter_recurse(&fields, &inner) || !IsWellFormed(inner, depth - 1))
      return false;
  }
  return fields.err_off == 0;
}

bool IsMongosOwn(const Name& name) {
  return name.container.starts_with("system.") || name.container.starts_with("tmp.agg_out.");
}

}  // namespace

class MongoCluster::Driver {
 public:
  explicit Driver(const MongoUri& uri) : client_(mongoc_client_new_from_uri(uri.get())) {
    if (client_) mongoc_client_set_error_api(client_.get(), MONGOC_ERROR_API_VERSION_2);
  }

  bool is_valid() const { return client_ != nullptr; }

  Result<std::unique_ptr<Cursor>> Open(const std::string& database, bson::Value command) {
    auto cursor = std::make_unique<Exchange>(client_.get());
    RETURN_IF_ERROR(cursor->Begin(database, command));
    return cursor;
  }

 private:
  // A command, and the getMores that follow it on the same server and session.
  class Exchange final : public Cursor {
   public:
    explicit Exchange(mongoc_client_t* client) : client_(client) {}
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;

    ~Exchange() override {
      if (has_more()) {
        std::string bytes;
        bson::Builder command(bytes);
        command.String("killCursors", collection_).BeginArray("cursors");
        std::ignore = Run(command.Push(bson::Value::Int64(id_)).End().Finish());
      }
      bson_destroy(&received_);
      bson_destroy(&options_);
    }

    Status Begin(std::string database, bson::Value command) {
      bson_error_t error{};
      const MongoHandle<mongoc_server_description_t, mongoc_server_description_destroy> server(
          mongoc_client_select_server(client_, false, mongoc_client_get_read_prefs(client_),
                                      &error));
      if (!server) return Failure(error);
      const MongoHandle<mongoc_session_opt_t, mongoc_session_opts_destroy> session_options(
          mongoc_session_opts_new());
      mongoc_session_opts_set_causal_consistency(session_options.get(), false);
      session_.reset(mongoc_client_start_session(client_, session_options.get(), &error));
      if (!session_ || !mongoc_client_session_append(session_.get(), &options_, &error))
        return Failure(error);
      bson_append_int32(&options_, "serverId", -1,
                        static_cast<std::int32_t>(mongoc_server_description_id(server.get())));
      database_ = std::move(database);
      return Run(command);
    }

    bson::Value reply() const override { return reply_; }
    bool has_more() const override { return id_ != 0; }
    bson::Value batch() const override {
      const bson::Value first = reply_["cursor"]["firstBatch"];
      return first.exists() ? first : reply_["cursor"]["nextBatch"];
    }

    Status More(std::chrono::milliseconds wait) override {
      std::string bytes;
      bson::Builder command(bytes);
      command.Int64("getMore", id_).String("collection", collection_);
      command.Int32("batchSize", kBatchDocuments);
      if (wait.count() > 0) command.Int64("maxTimeMS", wait.count());
      return Run(command.Finish());
    }

   private:
    static std::unexpected<Error> Failure(const bson_error_t& error) {
      const bool is_servers = error.domain == MONGOC_ERROR_SERVER;
      const bool is_login = error.code == MONGOC_ERROR_CLIENT_AUTHENTICATE && !is_servers;
      return std::unexpected(Error{is_login ? ErrorCode::kForbidden : ErrorCode::kUnavailable,
                                   std::string("MongoDB: ") + std::data(error.message),
                                   is_servers ? static_cast<int>(error.code) : 0});
    }

    Status Run(bson::Value command) {
      bson_t sent;
      bson_init_static(&sent, reinterpret_cast<const std::uint8_t*>(command.bytes().data()),
                       command.bytes().size());
      id_ = 0;
      reply_ = {};
      bson_destroy(&received_);
      bson_error_t error{};
      if (!mongoc_client_command_with_opts(client_, database_.c_str(), &sent,
                                           mongoc_client_get_read_prefs(client_), &options_,
                                           &received_, &error)) {
        return Failure(error);
      }
      if (bson_iter_t fields;
          !bson_iter_init(&fields, &received_) || !IsWellFormed(fields, kReplyDepth)) {
        return Fail(ErrorCode::kUnavailable, "MongoDB gave a reply that is not BSON");
      }
      reply_ = bson::Value::Object(
          {reinterpret_cast<const char*>(bson_get_data(&received_)), received_.len});
      id_ = reply_["cursor"]["id"].integer();
      const std::string_view ns = reply_["cursor"]["ns"].string();
      collection_ = ns.substr(ns.find('.') + 1);
      return {};
    }

    mongoc_client_t* const client_;
    MongoHandle<mongoc_client_session_t, mongoc_client_session_destroy> session_;
    bson_t options_ = BSON_INITIALIZER;
    bson_t received_ = BSON_INITIALIZER;
    bson::Value reply_;
    std::string database_;
    std::string collection_;
    std::int64_t id_ = 0;
  };

  const MongoHandle<mongoc_client_t, mongoc_client_destroy> client_;
};

Status ReadMongoUri(Settings& settings) {
  ASSIGN_OR_RETURN(const MongoUri uri, ParseMongoUri(settings.mongo_uri));
  if (const char* service = mongoc_uri_get_srv_hostname(uri.get())) settings.origin = service;
  for (const auto* host = mongoc_uri_get_hosts(uri.get()); host != nullptr; host = host->next)
    settings.origin.append(settings.origin.empty() ? "" : ",")
        .append(std::data(host->host_and_port));
  settings.origin.insert(0, "mongodb://");
  const char* database = mongoc_uri_get_database(uri.get());
  if (settings.scope.database.empty() && database != nullptr &&
      std::string_view(database) != "admin")
    settings.scope.database = database;
  return {};
}

MongoCluster::MongoCluster(const Settings& settings, std::unique_ptr<Driver> driver)
    : settings_(settings), driver_(std::move(driver)) {}

MongoCluster::~MongoCluster() = default;

Result<std::unique_ptr<MongoCluster>> MongoCluster::Make(const Settings& settings) {
  ASSIGN_OR_RETURN(const MongoUri uri, ParseMongoUri(settings.mongo_uri));
  auto driver = std::make_unique<Driver>(uri);
  if (!driver->is_valid())
    return Fail(ErrorCode::kUnavailable, "cannot find the servers of {}", settings.origin);
  return std::unique_ptr<MongoCluster>(new MongoCluster(settings, std::move(driver)));
}

Status MongoCluster::ReadAll(const std::string& database, bson::Value command,
                             const std::function<Status(bson::Value)>& visit) {
  ASSIGN_OR_RETURN(const auto cursor, driver_->Open(database, command));
  while (true) {
    for (const bson::Field& document : cursor->batch()) RETURN_IF_ERROR(visit(document.value));
    if (!cursor->has_more()) return {};
    RETURN_IF_ERROR(cursor->More({}));
  }
}

Result<std::vector<MongoCluster::Remote>> MongoCluster::List() {
  const Name& scope = settings_.scope;
  std::vector<std::string> databases = {scope.database};
  if (scope.database.empty()) {
    std::string bytes;
    bson::Builder command(bytes);
    command.Int32("listDatabases", 1).Boolean("nameOnly", true);
    ASSIGN_OR_RETURN(const auto listing, driver_->Open("admin", command.Finish()));
    databases.clear();
    for (const bson::Field& database : listing->reply()["databases"]) {
      const std::string_view name = database.value["name"].string();
      if (name != "admin" && name != "config" && name != "local") databases.emplace_back(name);
    }
  }
  std::vector<Remote> remotes;
  for (const std::string& database : databases) {
    std::string bytes;
    bson::Builder command(bytes);
    command.Int32("listCollections", 1);
    if (!scope.container.empty())
      command.BeginObject("filter").String("name", scope.container).End();
    RETURN_IF_ERROR(ReadAll(database, command.Finish(), [&](bson::Value description) {
      const Name name{database, std::string(description["name"].string())};
      if (!IsMongosOwn(name)) remotes.push_back({name, std::string(description.bytes())});
      return Status();
    }));
  }
  return remotes;
}

Status MongoCluster::CheckHasFeed() {
  const auto stream = Watch({});
  if (stream || stream.error().number != kNeedsReplicaSet) return stream.transform([](auto&) {});
  return Fail(ErrorCode::kUnsupported,
              "{} is a standalone server, and change streams need a replica set", settings_.origin);
}

Result<std::vector<Name>> MongoCluster::ListNames(const std::stop_token& /*stop*/) {
  ASSIGN_OR_RETURN(const std::vector<Remote> remotes, List());
  std::vector<Name> names;
  for (const Remote& remote : remotes) {
    if (bson::Value::Object(remote.description)["type"].string() != "view")
      names.push_back(remote.name);
  }
  return names;
}

Result<std::vector<std::string>> MongoCluster::ListIndexes(const Name& name) {
  std::string bytes;
  std::vector<std::string> indexes;
  const Status listed =
      ReadAll(name.database, bson::Builder(bytes).String("listIndexes", name.container).Finish(),
              [&](bson::Value index) {
                indexes.emplace_back(index.bytes());
                return Status();
              });
  if (!listed && listed.error().number != kNamespaceNotFound)
    return std::unexpected(listed.error());
  return indexes;
}

Result<std::uint64_t> MongoCluster::TimeOfLastWrite() {
  // With sizes, this asks every shard.
  std::string bytes;
  bson::Builder command(bytes);
  command.Int32("listDatabases", 1).Boolean("authorizedDatabases", true);
  ASSIGN_OR_RETURN(const auto listing, driver_->Open("admin", command.Finish()));
  return listing->reply()["operationTime"].timestamp();
}

Result<std::unique_ptr<MongoCluster::Cursor>> MongoCluster::Watch(bson::Value token) {
  const auto& [database, container] = settings_.scope;
  std::string bytes;
  bson::Builder command(bytes);
  command.Add("aggregate",
              container.empty() ? bson::Value::Int32(1) : bson::Value::String(container));
  command.BeginArray("pipeline")
      .BeginObject()
      .BeginObject("$changeStream")
      .Add("startAfter", token);
  if (database.empty()) command.Boolean("allChangesForCluster", true);
  command.End().End().BeginObject().BeginObject("$project").Int32("updateDescription", 0);
  command.End().End().End().BeginObject("cursor").Int32("batchSize", 0).End();
  return driver_->Open(database.empty() ? "admin" : database, command.Finish());
}

Result<std::unique_ptr<MongoCluster::Cursor>> MongoCluster::ReadInOrder(const Name& name,
                                                                        bson::Value first_id,
                                                                        std::uint64_t after) {
  std::string bytes;
  bson::Builder command(bytes);
  command.String("find", name.container).BeginObject("sort").Int32("_id", 1).End();
  // Unlike $gte, `min` goes on to ids of other types.
  if (first_id.exists()) {
    command.BeginObject("min").Add("_id", first_id).End();
    command.BeginObject("hint").Int32("_id", 1).End();
  }
  AddReadConcern(command.Int32("batchSize", kBatchDocuments), after);
  return driver_->Open(name.database, command.Finish());
}

Status MongoCluster::LookUp(const Name& name, std::span<const bson::Value> ids, std::uint64_t after,
                            std::vector<Row>& rows) {
  while (!ids.empty()) {
    std::map<std::string, store::DocumentKey> unfound;
    std::string bytes;
    bson::Builder command(bytes);
    command.String("find", name.container)
        .BeginObject("filter")
        .BeginObject("_id")
        .BeginArray("$in");
    for (; !ids.empty() && unfound.size() < kLookUpIds && command.size() < limits::kMebibyte;
         ids = ids.subspan(1)) {
      store::DocumentKey key = mongo::Collection::KeyOf(ids.front());
      if (unfound.try_emplace(key.bytes, key).second) command.Push(ids.front());
    }
    AddReadConcern(command.End().End().End().Int32("batchSize", kBatchDocuments), after);
    RETURN_IF_ERROR(ReadAll(name.database, command.Finish(), [&](bson::Value document) {
      unfound.erase(rows.emplace_back(RowOfDocument(document)).key.bytes);
      return Status();
    }));
    for (auto& [key_bytes, key] : unfound) rows.push_back({Row::Kind::kGone, std::move(key)});
  }
  return {};
}

Status MongoCluster::Scan(const store::Container& local, const Visitor& visit,
                          const std::stop_token& stop) {
  std::string bytes;
  bson::Builder command(bytes);
  AddReadConcern(command.String("find", local.name), 0);
  return ReadAll(local.database_name, command.Finish(), [&](bson::Value document) {
    return SleepUntil({}, stop).and_then([&] { return visit(RowOfDocument(document)); });
  });
}

Result<Row> MongoCluster::Fetch(const store::Container& local, std::string_view like,
                                const std::stop_token& /*stop*/) {
  const bson::Value id = mongo::DocumentOf(like)["_id"];
  std::vector<Row> rows;
  RETURN_IF_ERROR(LookUp({local.database_name, local.name}, {&id, 1}, 0, rows));
  return std::move(rows.back());
}

Row RowOfDocument(bson::Value document) {
  store::DocumentKey key = mongo::Collection::KeyOf(document["_id"]);
  const Result<bson::Value> checked = bson::Validate(document.bytes(), limits::kBsonDepth);
  if (checked) return {Row::Kind::kPut, std::move(key), std::string(document.bytes())};
  const std::string id = bson::Describe(document["_id"]);
  return {Row::Kind::kLeftOut, std::move(key),
          Formatted("{}: {}", document::IsValidUtf8(id) ? id : "an _id", checked.error().message)};
}

}  // namespace parallax::jobs::link

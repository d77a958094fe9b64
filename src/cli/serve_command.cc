#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <print>

#include <sys/resource.h>
#include <unistd.h>

#include "api/admin/admin_api.h"
#include "api/admin/spark_routes.h"
#include "api/cosmos/container_json.h"
#include "api/cosmos/cosmos_api.h"
#include "api/cosmos/replies.h"
#include "api/kusto/kusto_api.h"
#include "api/mongo/mongo_api.h"
#include "api/studio/cross_site.h"
#include "api/studio/studio_api.h"
#include "api/tds/tds_api.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/credentials.h"
#include "cli/server_registry.h"
#include "external/files.h"
#include "feed/sweeper.h"
#include "feed/trimmer.h"
#include "flow/flows.h"
#include "index/indexes.h"
#include "jobs/archive/archive.h"
#include "jobs/link/links.h"
#include "jobs/mirror/copy.h"
#include "jobs/mirror/view.h"
#include "jobs/runtime.h"
#include "jobs/trigger/trigger.h"
#include "kusto/connection.h"
#include "kusto/materializer.h"
#include "lake/object_store.h"
#include "mongo/collections.h"
#include "net/address.h"
#include "net/http_server.h"
#include "net/stream_server.h"
#include "sql/system/catalog.h"

namespace parallax::cli {
namespace {

using namespace std::chrono_literals;
using Path = std::filesystem::path;

constexpr std::size_t kLeastMemory = 256 * limits::kMebibyte;
constexpr std::uint16_t kDefaultSqlPort = 1433;
constexpr std::uint16_t kDefaultMongoPort = 10255;
constexpr std::size_t kWorkers = 16;
constexpr std::size_t kConcurrentQueries = 16;

Path Absolute(const std::string& folder) {
  std::error_code ignored;
  return (std::filesystem::absolute(folder, ignored) / "").lexically_normal().parent_path();
}

Status CheckArguments(const ServeArguments& arguments) {
  if (arguments.data_folder.empty())
    return Fail(ErrorCode::kInvalidArgument, "--data needs a folder");
  if (arguments.copies_folder.contains("://")) {
    return Fail(ErrorCode::kUnsupported,
                "--copies takes a local folder: object storage is not supported");
  }
  if (arguments.memory_bytes != 0 && arguments.memory_bytes < kLeastMemory) {
    return Fail(ErrorCode::kInvalidArgument, "--memory must be at least {}MB",
                kLeastMemory / limits::kMebibyte);
  }
  return {};
}

std::size_t MemoryBudget(const ServeArguments& arguments) {
  if (arguments.memory_bytes != 0) return arguments.memory_bytes;
  return std::max<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2, kLeastMemory);
}

Result<lake::LakeOptions> LakeOptionsOf(const ServeArguments& arguments, const Path& data,
                                        std::size_t memory) {
  lake::LakeOptions options{
      .folder = data / "lake",
      .cache_bytes = memory / 4,
      .local_copy_bytes = arguments.lake_cache_bytes,
      .tail_bytes = std::min(memory / 16, 256 * limits::kMebibyte),
      .file_retention = std::chrono::seconds(arguments.lake_retention_seconds)};
  ASSIGN_OR_RETURN(options.representation, lake::ParseRepresentation(arguments.representation));
  if (arguments.lake.contains("://")) {
    options.folder = data / "lake-copy";
    options.object_store = arguments.lake;
  } else if (!arguments.lake.empty()) {
    options.folder = Absolute(arguments.lake);
  }
  return options;
}

external::LocationOptions LocationsOf(const ServeArguments& arguments, const Path& data,
                                      const lake::LakeOptions& lake) {
  external::LocationOptions options{
      .own_folder = data / "files",
      .lake = lake.object_store.empty() ? lake.folder.string() : lake.object_store,
      .private_paths = {data}};
  for (const std::string& location : arguments.file_locations) {
    options.allowed.push_back(location.contains("://") ? location : Absolute(location).string());
  }
  if (const Result<Path> registry = RegistryFolder())
    options.private_paths.push_back(Absolute(*registry));
  if (!arguments.private_key_file.empty())
    options.private_paths.push_back(Absolute(arguments.private_key_file));
  return options;
}

std::vector<jobs::Preset> JobPresets(store::Store& store, kusto::Tables& tables, flow::Flows& flows,
                                     jobs::link::Links& links, const ServeArguments& arguments,
                                     const Path& data) {
  const Path copies =
      arguments.copies_folder.empty() ? data / "copies" : Absolute(arguments.copies_folder);
  return {jobs::trigger::TriggerPreset(store),
          jobs::mirror::ViewPreset(store),
          jobs::archive::WithFileTargets(jobs::mirror::CopyPreset(store), store, copies),
          kusto::ConnectionPreset(tables),
          flows.Preset(),
          links.Preset()};
}

// Call before any thread starts, so that all inherit the mask and only sigwait sees these.
sigset_t PrepareProcess() {
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // With one heap, columns reuse the pages that the store frees, which is cheaper than new ones.
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 0);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  return stop_signals;
}

net::Response Refuse(std::string_view path, const Error& error) {
  if (api::kusto::KustoApi::Serves(path)) return api::kusto::ErrorResponse(error);
  return api::admin::AdminApi::Serves(path) ? api::admin::ErrorResponse(error)
                                            : api::cosmos::ErrorResponse(error);
}

// Null if it is the default port that cannot be had, since the server is of use without it.
Result<std::unique_ptr<net::StreamServer>> ListenForSql(const ServeArguments& arguments,
                                                        const CertificateFiles& tls) {
  ASSIGN_OR_RETURN(auto identity, net::TlsIdentity::Load(tls.certificate, tls.private_key));
  auto server = net::StreamServer::Listen(
      {.name = "tds",
       .host = arguments.host,
       .port = arguments.sql_port.value_or(kDefaultSqlPort),
       .identity = std::move(identity),
       .max_connections = 2 * limits::kSqlConnections,  // So that those past the limit can be told.
       .priority = Priority::kBackground});
  if (server || arguments.sql_port) return server;
  log::Warning(server.error().message +
               "; SQL clients cannot connect until --sql-port names another");
  return nullptr;
}

// Likewise.
Result<std::unique_ptr<net::MessageServer>> ListenForMongo(const ServeArguments& arguments,
                                                           const CertificateFiles& tls) {
  auto server = net::MessageServer::Listen(
      api::mongo::MongoApi::Framed({.host = arguments.host,
                                    .port = arguments.mongo_port.value_or(kDefaultMongoPort),
                                    .certificate_file = tls.certificate,
                                    .private_key_file = tls.private_key}));
  if (server || arguments.mongo_port) return server;
  log::Warning(server.error().message +
               "; MongoDB clients cannot connect until --mongo-port names another");
  return nullptr;
}

// How a client on this machine reaches the server.
std::string Authority(const std::string& host, std::uint16_t port) {
  if (net::IsWildcard(host)) return Formatted("{}:{}", host == "::" ? "[::1]" : "127.0.0.1", port);
  return host.contains(':') ? Formatted("[{}]:{}", host, port) : Formatted("{}:{}", host, port);
}

void Announce(const LocalServer& server, const std::string& authority, bool allows_plain_http,
              std::string_view read_only_key, const net::StreamServer* tds,
              const net::MessageServer* mongo) {
  if (allows_plain_http)
    std::println("  AccountEndpoint=http://{}/;AccountKey={};", authority, server.key);
  std::println("  AccountEndpoint=https://{}/;AccountKey={};\n", authority, server.key);
  const std::string host = authority.substr(0, authority.rfind(':'));
  if (mongo != nullptr) {
    std::println(
        "  mongodb://{}:{}@{}:{}/{}\n", sql::kKeyLogin, EncodePercent(server.key), host,
        mongo->port(),
        allows_plain_http ? "" : "?tls=true&tlsCAFile=" + EncodePercent(server.certificate_file));
  }
  if (tds != nullptr) {
    std::println("  Server={},{};User ID={};Password={};TrustServerCertificate=True\n", host,
                 tds->port(), sql::kKeyLogin, server.key);
  }
  std::println("Kusto clients take {}, with the key as their token", server.endpoint);
  std::println("The read-only key is {}", read_only_key);
  std::println("For HTTPS, clients must trust {}", server.certificate_file);
  std::fflush(stdout);
}

}  // namespace

Status Serve(const ServeArguments& arguments) {
  RETURN_IF_ERROR(CheckArguments(arguments));
  const sigset_t stop_signals = PrepareProcess();
  const lake::ObjectStore::Libraries object_store_libraries;
  const Path data = Absolute(arguments.data_folder);
  const std::size_t memory = MemoryBudget(arguments);
  ASSIGN_OR_RETURN(lake::LakeOptions lake_options, LakeOptionsOf(arguments, data, memory));

  // Declared first, and so destroyed last: work still queued below holds their connections.
  std::unique_ptr<net::HttpServer> http;
  std::unique_ptr<net::MessageServer> mongo_server;

  // The store's lock guards the whole data folder, so nothing is written there before this.
  ASSIGN_OR_RETURN(const auto store,
                   store::Store::Open({.folder = data / "store", .memory_bytes = memory / 4}));
  ASSIGN_OR_RETURN(
      const auto files,
      external::Files::Open(*store, LocationsOf(arguments, data, lake_options), data / "drafts"));
  ASSIGN_OR_RETURN(const api::AccountKey key, arguments.key.empty()
                                                  ? LoadOrMakeKey(data)
                                                  : api::AccountKey::FromBase64(arguments.key));
  CertificateFiles tls{arguments.certificate_file, arguments.private_key_file};
  if (tls.certificate.empty()) {
    ASSIGN_OR_RETURN(tls, LoadOrMakeCertificate(data, arguments.host));
  }
  const bool allows_plain_http = net::IsLoopback(arguments.host);
  ASSIGN_OR_RETURN(http, net::HttpServer::Listen({.host = arguments.host,
                                                  .port = arguments.port,
                                                  .certificate_file = tls.certificate,
                                                  .private_key_file = tls.private_key,
                                                  .allow_plain_http = allows_plain_http,
                                                  .refuse = Refuse}));
  ASSIGN_OR_RETURN(const auto kusto_tables, kusto::Tables::Open(*store));
  // Flows read the lake, so jobs start after it, and end before it.
  std::atomic<jobs::Runtime*> started_jobs = nullptr;
  lake_options.await_view = [&](const store::Container& container) -> Status {
    if (!container.settings.view) return {};
    if (started_jobs == nullptr) return Fail(ErrorCode::kUnavailable, "the server is starting");
    return jobs::mirror::AwaitView(*store, *started_jobs, container, jobs::mirror::kReadPatience);
  };
  ASSIGN_OR_RETURN(const auto lake, lake::Lake::Open(*store, std::move(lake_options)));
  ASSIGN_OR_RETURN(const auto engine, engine::Engine::Open({.memory_bytes = memory / 8 * 3,
                                                            .spill_folder = data / "spill"}));

  const auto role_of_key = [&](std::string_view text) {
    return key.RoleOf(text).transform(api::admin::SqlRole);
  };
  ASSIGN_OR_RETURN(const auto system_catalog, sql::system::MakeCatalog(PARALLAX_VERSION));
  const auto sql =
      sql::Service::Make({*store, *lake, *engine, *files, role_of_key, system_catalog.get()});
  api::admin::SqlRoutes sql_routes(*sql);
  api::admin::SparkRoutes spark_routes{{*store, *lake}, {sql->definitions(), files->locations()}};

  ASSIGN_OR_RETURN(const auto indexes, index::Indexes::Open(*store, {.folder = data / "index"}));
  ASSIGN_OR_RETURN(const auto collections, mongo::Collections::Open(*store, *indexes, memory / 8));
  api::Backpressure backpressure(
      {.data_folder = data,
       .least_free_bytes = arguments.least_free_disk_bytes,
       .lag = [&](store::ContainerId id) { return std::max(indexes->Lag(id), lake->Lag(id)); }});
  const auto admit_write = std::bind_front(&api::Backpressure::AdmitWrite, &backpressure);
  flow::Flows flows({*store, *lake, *engine, *files, *kusto_tables, data / "files", data / "drafts",
                     data / "flows", admit_write});
  jobs::link::Links links(
      {*store, *collections, std::bind_back(api::cosmos::ReadSettings, nullptr), admit_write});
  ASSIGN_OR_RETURN(const auto jobs,
                   jobs::Runtime::Open(
                       *store, JobPresets(*store, *kusto_tables, flows, links, arguments, data)));
  started_jobs = jobs.get();
  const feed::Sweeper sweeper(*store);
  // After everything that follows the log, so that each has made its pins.
  const feed::Trimmer trimmer(
      *store, {.retention = std::chrono::seconds(arguments.feed_retention_seconds)});

  kusto::Service kql{*kusto_tables, *lake, *engine, sql->registry(), admit_write, PARALLAX_VERSION};
  const kusto::Materializer materializer(kql);

  std::optional<ThreadPool> workers(std::in_place, "worker", kWorkers, Priority::kNormal);
  std::optional<ThreadPool> analytics(std::in_place, "query", kConcurrentQueries,
                                      Priority::kBackground);
  const auto keeps_archive = [&](const store::Container& container,
                                 const store::ContainerSettings& settings) {
    return lake->CheckKeepsArchive(container, settings.analytical_ttl_seconds);
  };
  const api::cosmos::CosmosApi cosmos(*store, *indexes, *collections, *jobs, backpressure,
                                      keeps_archive, key, *workers);
  api::admin::Vitals vitals{*store, *jobs, *http, PARALLAX_VERSION};
  const api::admin::AdminApi admin{*store,       *indexes,      *lake, *engine,  sql_routes,
                                   spark_routes, *kusto_tables, *jobs, flows,    links,
                                   backpressure, vitals,        key,   *workers, *analytics};
  const api::kusto::KustoApi kusto{kql, key, *workers, *analytics};
  api::studio::StudioApi studio{*store, *lake, *kusto_tables, backpressure, key, *workers, data};
  api::tds::TdsApi tds_api(*sql, allows_plain_http);
  ASSIGN_OR_RETURN(auto tds, ListenForSql(arguments, tls));
  if (tds != nullptr) tds->Start([&](net::Peer& peer) { tds_api.Serve(peer); });
  const auto handle = [&](const net::Request& request, net::Reply reply) {
    if (const Status allowed = api::studio::RefuseOtherSites(request); !allowed)
      return reply(Refuse(request.path, allowed.error()));
    if (api::studio::StudioApi::Serves(request)) return studio.Handle(request, std::move(reply));
    if (request.path == "/healthz") return reply(net::Response(200, R"({"status":"ok"})"));
    if (api::admin::AdminApi::Serves(request.path)) return admin.Handle(request, std::move(reply));
    if (api::kusto::KustoApi::Serves(request.path)) return kusto.Handle(request, std::move(reply));
    cosmos.Handle(request, std::move(reply));
  };
  api::mongo::MongoApi mongo_api({*collections, backpressure, key, keeps_archive, data / "spill",
                                  allows_plain_http, PARALLAX_VERSION});
  ASSIGN_OR_RETURN(mongo_server, ListenForMongo(arguments, tls));
  if (mongo_server != nullptr) {
    mongo_server->Start([&] { return mongo_api.Greet(); });
    vitals.mongo_port = mongo_server->port();
  }
  http->Start(handle, std::bind_front(&api::studio::Activity::Observe, &studio.activity));

  const std::string authority = Authority(arguments.host, http->port());
  const LocalServer local{Formatted("{}://{}", allows_plain_http ? "http" : "https", authority),
                          key.text(), Absolute(tls.certificate), data};
  const Result<Registration> registration = Registration::Make(local);
  if (!registration) {
    log::Warning("client commands will need PARALLAX_ENDPOINT and PARALLAX_KEY: " +
                 registration.error().message);
  }
  std::println("Parallax is serving {}\n\n  Open Studio: {}\n", local.data_folder,
               studio.sign_in.MakeLink(local.endpoint, api::KeyRole::kAccount));
  Announce(local, authority, allows_plain_http, key.text(api::KeyRole::kReadOnly), tds.get(),
           mongo_server.get());

  int signal = 0;
  sigwait(&stop_signals, &signal);
  sql->Shutdown();
  engine->Shutdown();
  mongo_api.Shutdown();
  tds.reset();
  if (mongo_server != nullptr) mongo_server->Stop(10s);
  studio.watch.Release();
  http->Stop(10s);
  analytics.reset();
  workers.reset();
  lake->FlushAll(30s);
  return {};
}

}  // namespace parallax::cli

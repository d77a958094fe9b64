#include <csignal>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>

#include <sys/resource.h>

#include "base/format.h"
#include "base/log.h"
#include "cli/banner.h"
#include "cli/commands.h"
#include "cli/server_apis.h"
#include "cli/server_parts.h"
#include "cli/server_registry.h"
#include "lake/object_store.h"
#include "net/http_server.h"
#include "net/message_server.h"
#include "net/stream_server.h"

namespace parallax::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::uint16_t kDefaultSqlPort = 1433;
constexpr std::uint16_t kDefaultMongoPort = 10255;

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

class Server {
 public:
  explicit Server(const ServerSettings& settings) : settings_(settings) {}

  [[nodiscard]] Status Start();
  void Stop();

 private:
  void Announce();

  const ServerSettings& settings_;
  // Declared first, and so destroyed last: work still queued below holds their connections.
  std::unique_ptr<net::HttpServer> http_;
  std::unique_ptr<net::MessageServer> mongo_;
  StorageParts storage_;
  AnalyticsParts analytics_;
  JobParts jobs_;
  std::unique_ptr<ServerApis> apis_;
  std::unique_ptr<net::StreamServer> tds_;
  std::optional<Registration> registration_;
};

Status Server::Start() {
  const ServeArguments& arguments = settings_.arguments;
  RETURN_IF_ERROR(storage_.Open(settings_));
  const CertificateFiles& tls = storage_.tls;
  ASSIGN_OR_RETURN(http_, net::HttpServer::Listen({.host = arguments.host,
                                                   .port = arguments.port,
                                                   .certificate_file = tls.certificate,
                                                   .private_key_file = tls.private_key,
                                                   .allow_plain_http = settings_.allows_plain_text,
                                                   .refuse = ServerApis::Refuse}));
  ASSIGN_OR_RETURN(tds_, ListenForSql(arguments, tls));
  ASSIGN_OR_RETURN(mongo_, ListenForMongo(arguments, tls));
  RETURN_IF_ERROR(analytics_.Open(settings_, storage_));
  RETURN_IF_ERROR(jobs_.Open(settings_, storage_, analytics_));
  apis_ = std::make_unique<ServerApis>(settings_, storage_, analytics_, jobs_, *http_);

  if (tds_ != nullptr) tds_->Start([this](net::Peer& peer) { apis_->tds.Serve(peer); });
  if (mongo_ != nullptr) {
    mongo_->Start([this] { return apis_->mongo.Greet(); });
    apis_->vitals.mongo_port = mongo_->port();
  }
  http_->Start(std::bind_front(&ServerApis::Handle, apis_.get()),
               std::bind_front(&api::studio::Activity::Observe, &apis_->studio.activity));
  Announce();
  return {};
}

void Server::Announce() {
  const std::string authority = Authority(settings_.arguments.host, http_->port());
  const LocalServer local{
      Formatted("{}://{}", settings_.allows_plain_text ? "http" : "https", authority),
      storage_.key->text(), AbsolutePath(storage_.tls.certificate), settings_.data};
  if (Result<Registration> registration = Registration::Make(local)) {
    registration_.emplace(*std::move(registration));
  } else {
    log::Warning("client commands will need PARALLAX_ENDPOINT and PARALLAX_KEY: " +
                 registration.error().message);
  }
  Banner banner{
      .server = local,
      .authority = authority,
      .allows_plain_text = settings_.allows_plain_text,
      .studio_link = apis_->studio.sign_in.MakeLink(local.endpoint, api::KeyRole::kAccount),
      .read_only_key = storage_.key->text(api::KeyRole::kReadOnly)};
  if (tds_ != nullptr) banner.sql_port = tds_->port();
  if (mongo_ != nullptr) banner.mongo_port = mongo_->port();
  banner.Print();
}

void Server::Stop() {
  analytics_.sql->Shutdown();
  analytics_.engine->Shutdown();
  apis_->mongo.Shutdown();
  tds_.reset();
  if (mongo_ != nullptr) mongo_->Stop(10s);
  apis_->studio.watch.Release();
  http_->Stop(10s);
  apis_->query_workers.reset();
  apis_->workers.reset();
  analytics_.lake->FlushAll(30s);
}

}  // namespace

Status Serve(const ServeArguments& arguments) {
  ASSIGN_OR_RETURN(const ServerSettings settings, ServerSettings::From(arguments));
  const sigset_t stop_signals = PrepareProcess();
  const lake::ObjectStore::Libraries object_store_libraries;
  Server server(settings);
  RETURN_IF_ERROR(server.Start());
  int signal = 0;
  sigwait(&stop_signals, &signal);
  server.Stop();
  return {};
}

}  // namespace parallax::cli

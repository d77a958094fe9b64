#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include <sys/resource.h>

#include "base/format.h"
#include "base/log.h"
#include "base/memory_governor.h"
#include "cli/banner.h"
#include "cli/commands.h"
#include "cli/lifecycle.h"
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

// Once told to stop, the server gives any request this long to finish by itself.
constexpr auto kTimeToFinish = 1s;
// And this long to those that cannot be cancelled, of which scripts are the slowest.
constexpr auto kTimeToAnswer = std::chrono::seconds(limits::kScriptSeconds);
constexpr auto kTimeToFlush = 10s;
constexpr auto kTimeToClose = 3s;

// Call before any thread starts.
void PrepareProcess() {
  std::signal(SIGPIPE, SIG_IGN);
  // With one heap, columns reuse the pages that the store frees, which is cheaper than new ones.
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 0);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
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
Result<std::unique_ptr<net::MessageServer>> ListenForMongo(const ServerSettings& settings,
                                                           const CertificateFiles& tls) {
  const ServeArguments& arguments = settings.arguments;
  auto server = net::MessageServer::Listen(
      api::mongo::MongoApi::Framed({.host = arguments.host,
                                    .port = arguments.mongo_port.value_or(kDefaultMongoPort),
                                    .certificate_file = tls.certificate,
                                    .private_key_file = tls.private_key,
                                    .most_connections = settings.shares.connections}));
  if (server || arguments.mongo_port) return server;
  log::Warning(server.error().message +
               "; MongoDB clients cannot connect until --mongo-port names another");
  return nullptr;
}

class Server {
 public:
  explicit Server(const ServerSettings& settings) : settings_(settings) {}

  [[nodiscard]] Status Start(Lifecycle& lifecycle);
  void Stop(Lifecycle& lifecycle);

  // Those with which it starts again: on the same ports, and in the role that its store now has.
  ServeArguments NextArguments() const;

 private:
  void Listen();
  void Announce();
  void EndRequests();

  const ServerSettings& settings_;
  const memory::Governor governor_{{settings_.memory_bytes, settings_.shares.pool_bytes}};
  std::atomic<ServerApis*> serving_ = nullptr;  // Once it has started.
  // Declared early, and so destroyed late: work still queued below holds their connections.
  std::unique_ptr<net::HttpServer> http_;
  std::unique_ptr<net::MessageServer> mongo_;
  StorageParts storage_;
  AnalyticsParts analytics_;
  JobParts jobs_;
  std::unique_ptr<ServerApis> apis_;
  std::unique_ptr<net::StreamServer> tds_;
  std::optional<Registration> registration_;
};

Status Server::Start(Lifecycle& lifecycle) {
  const ServeArguments& arguments = settings_.arguments;
  RETURN_IF_ERROR(storage_.Open(settings_));
  const CertificateFiles& tls = storage_.tls;
  const auto screen = [this](const net::Request& request) -> Status {
    if (const ServerApis* apis = serving_) return apis->Screen(request);
    return {};  // It will be told that the server is starting.
  };
  ASSIGN_OR_RETURN(http_, net::HttpServer::Listen({.host = arguments.host,
                                                   .port = arguments.port,
                                                   .certificate_file = tls.certificate,
                                                   .private_key_file = tls.private_key,
                                                   .allow_plain_http = settings_.allows_plain_text,
                                                   .most_connections = settings_.shares.connections,
                                                   .screen = screen,
                                                   .is_vital = ServerApis::IsVital,
                                                   .refuse = ServerApis::Refuse}));
  // It answers probes from here on, since the rest may wait for an object store.
  http_->Start(
      [this](const net::Request& request, net::Reply reply) {
        if (ServerApis* apis = serving_) return apis->Handle(request, std::move(reply));
        reply(ServerApis::AnswerWhile("starting", request.path));
      },
      [this](const net::Request& request, int status, std::chrono::nanoseconds elapsed) {
        if (ServerApis* apis = serving_) apis->Observe(request, status, elapsed);
      });
  RETURN_IF_ERROR(
      storage_.TakeRole(settings_, http_->port(), [&lifecycle] { lifecycle.Restart(); }));
  ASSIGN_OR_RETURN(tds_, ListenForSql(arguments, tls));
  ASSIGN_OR_RETURN(mongo_, ListenForMongo(settings_, tls));
  RETURN_IF_ERROR(analytics_.Open(settings_, storage_));
  RETURN_IF_ERROR(jobs_.Open(settings_, storage_, analytics_));
  apis_ = std::make_unique<ServerApis>(settings_, storage_, analytics_, jobs_);
  storage_.audit->Record({.actor = {"server"}, .action = "start"}, Status());
  Listen();
  Announce();
  return {};
}

void Server::Listen() {
  auto& listeners = apis_->metrics.listeners;
  listeners.emplace_back("http", [this] { return http_->load(); });
  if (tds_ != nullptr) {
    listeners.emplace_back("tds", [this] { return tds_->load(); });
    tds_->Start([this](net::Peer& peer) { apis_->tds.Serve(peer); });
  }
  if (mongo_ != nullptr) {
    listeners.emplace_back("mongo", [this] { return mongo_->load(); });
    apis_->vitals.mongo_port = mongo_->port();
    mongo_->Start([this] { return apis_->mongo.Greet(); });
  }
  serving_ = apis_.get();
}

void Server::Announce() {
  const std::string authority = Authority(settings_.arguments.host, http_->port());
  const LocalServer local{
      Formatted("{}://{}", settings_.allows_plain_text ? "http" : "https", authority),
      storage_.key->Get(api::KeyName::kLocal)->text, AbsolutePath(storage_.tls.certificate),
      settings_.data};
  if (Result<Registration> registration = Registration::Make(local)) {
    registration_.emplace(*std::move(registration));
  } else {
    log::Warning("client commands will need PARALLAX_ENDPOINT and PARALLAX_KEY: " +
                 registration.error().message);
  }
  log::Info(
      "serving",
      {{"version", PARALLAX_VERSION}, {"endpoint", local.endpoint}, {"data", local.data_folder}});
  if (settings_.arguments.is_quiet) return;
  const api::Key& primary = *storage_.key->Get(api::KeyName::kPrimary);
  Banner banner{.server = local,
                .authority = authority,
                .allows_plain_text = settings_.allows_plain_text,
                .studio_link = apis_->studio.sign_in.MakeLink(local.endpoint, primary),
                .key = primary.text,
                .read_only_key = storage_.key->Get(api::KeyName::kPrimaryReadOnly)->text};
  if (tds_ != nullptr) banner.sql_port = tds_->port();
  if (mongo_ != nullptr) banner.mongo_port = mongo_->port();
  banner.Print();
}

ServeArguments Server::NextArguments() const {
  ServeArguments next = settings_.arguments;
  next.port = http_->port();
  if (tds_ != nullptr) next.sql_port = tds_->port();
  if (mongo_ != nullptr) next.mongo_port = mongo_->port();
  next.region = storage_.node->self().name;
  if (storage_.node->is_promoted()) next.followed.clear();
  next.is_quiet = true;
  return next;
}

void Server::EndRequests() {
  apis_->backpressure.Close();
  apis_->tds.Close();
  apis_->studio.watch.Release();
  const auto is_busy = [](const auto& listener) { return listener.load().requests > 0; };
  const auto patience = std::chrono::steady_clock::now() + kTimeToFinish;
  while (std::ranges::any_of(apis_->metrics.listeners, is_busy) &&
         std::chrono::steady_clock::now() < patience)
    std::this_thread::sleep_for(2ms);

  storage_.node->Stop();
  http_->Interrupt();
  analytics_.sql->Shutdown();
  analytics_.engine->Shutdown();
  apis_->mongo.Shutdown();
  const auto deadline = std::chrono::steady_clock::now() + kTimeToAnswer;
  const auto time_left = [deadline] {
    return std::chrono::ceil<std::chrono::milliseconds>(deadline -
                                                        std::chrono::steady_clock::now());
  };
  if (tds_ != nullptr) tds_->Stop(time_left());
  if (mongo_ != nullptr) mongo_->Stop(time_left());
  http_->Stop(time_left());
  apis_->query_workers.reset();
  apis_->workers.reset();
}

void Server::Stop(Lifecycle& lifecycle) {
  log::Info("stopping");
  lifecycle.BeginStep("answering", kTimeToFinish + kTimeToAnswer + kTimeToClose);
  EndRequests();
  storage_.audit->Record({.actor = {"server"}, .action = "stop"}, Status());
  lifecycle.BeginStep("flushing", kTimeToFlush + 1s);
  analytics_.lake->FlushAll(kTimeToFlush);
  lifecycle.BeginStep("closing", kTimeToClose);
}

Status ServeUntilStopped(ServeArguments arguments) {
  PrepareProcess();
  Lifecycle lifecycle;
  const lake::ObjectStore::Libraries object_store_libraries;
  for (bool goes_on = true; goes_on;) {
    const ServeArguments current = arguments;
    ASSIGN_OR_RETURN(const ServerSettings settings, ServerSettings::From(current));
    Server server(settings);
    RETURN_IF_ERROR(server.Start(lifecycle));
    goes_on = lifecycle.AwaitStop();
    arguments = server.NextArguments();
    server.Stop(lifecycle);
  }
  return {};
}

}  // namespace

Status Serve(const ServeArguments& arguments) {
  log::Configure(arguments.log_level.value_or(log::Level::kInfo),
                 arguments.log_format.value_or(log::Format::kText));
  const Status served = ServeUntilStopped(arguments);
  if (served) {
    log::Info("stopped");
    return {};
  }
  log::Error(served.error().message);
  return Fail(served.error().code, "");
}

}  // namespace parallax::cli

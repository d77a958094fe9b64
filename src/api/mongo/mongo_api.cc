#include "api/mongo/mongo_api.h"

#include <tuple>
#include <utility>

#include "api/mongo/call.h"

namespace parallax::api::mongo {
namespace {

constexpr std::size_t kReaderThreads = 32;
constexpr std::size_t kWriterThreads = 64;  // They mostly wait for a sync, which they then share.

void ExpireCursorsFromNowOn(Services& services) {
  const auto now = std::chrono::steady_clock::now();
  services.cursors.Expire(now);
  services.waiters.RunAt(now + std::chrono::minutes(1),
                         [&services] { ExpireCursorsFromNowOn(services); });
}

}  // namespace

Services::Services(Parts parts)
    : Parts(std::move(parts)),
      scram(key),
      writer(collections),
      readers("mongo-read", kReaderThreads, Priority::kNormal),
      writers("mongo-write", kWriterThreads, Priority::kNormal) {
  ExpireCursorsFromNowOn(*this);
}

Services::~Services() {
  stopping.request_stop();
  // Groups are answered in turn, so after this no quick write is still waiting for its sync.
  std::ignore = store().WriteNote("mongo/closing", std::nullopt);
}

net::MessageServerOptions MongoApi::Framed(net::MessageServerOptions options) {
  options.name = "mongo";
  options.header_bytes = kMessageHeaderBytes;
  options.most_bytes = kMostMessageBytes;
  options.most_untrusted_bytes = kMostBytesBeforeLogin;
  return options;
}

MongoApi::MongoApi(Parts parts) : services_(std::make_unique<Services>(std::move(parts))) {}

MongoApi::~MongoApi() = default;

net::MessageServer::Handler MongoApi::Greet() {
  return [&services = *services_, client = Client{.id = ++services_->connections_made}](
             std::string_view message, std::shared_ptr<net::Caller> caller) mutable {
    std::make_shared<Call>(services, client, message, std::move(caller))->Start();
  };
}

void MongoApi::Shutdown() {
  services_->stopping.request_stop();
  services_->collections.Shutdown();
}

}  // namespace parallax::api::mongo

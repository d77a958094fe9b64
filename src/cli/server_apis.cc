#include "cli/server_apis.h"

#include <algorithm>
#include <string>
#include <utility>

#include "api/common/bearer.h"
#include "api/common/outcome.h"
#include "api/cosmos/replies.h"
#include "api/studio/cross_site.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/meters.h"
#include "document/value.h"

namespace parallax::cli {
namespace {

constexpr std::string_view kHealthPath = "/healthz";
constexpr std::string_view kReadinessPath = "/readyz";

// Probes need no key, so they are told one word.
net::Response ProbeAnswer(int status, std::string_view word) {
  return net::Response(status, Formatted(R"({{"status":"{}"}})", word));
}

void AnswerReadiness(ServerApis& apis, net::Reply reply) {
  const auto verdict = [](bool can_write) {
    return can_write ? ProbeAnswer(200, "ready") : ProbeAnswer(503, "unwritable");
  };
  const bool has_room = apis.backpressure.CheckDisk().has_value();
  if (!has_room || !meters::StoreCommits().has_last_failed) return reply(verdict(has_room));
  // A server that is not ready gets no writes, so only one of its own can show that it has mended.
  apis.workers->Submit([&store = apis.store, verdict, reply = std::move(reply)]() mutable {
    reply(verdict(store.WriteNote("local/readiness", std::nullopt).has_value()));
  });
}

meters::Api ApiOfRequest(const net::Request& request) {
  if (api::studio::StudioApi::Serves(request)) return meters::Api::kStudio;
  if (api::admin::AdminApi::Serves(request.path)) return meters::Api::kAdmin;
  return api::kusto::KustoApi::Serves(request.path) ? meters::Api::kKusto : meters::Api::kCosmos;
}

// The tree of a JSON body can be fifty times its size. The claim lasts as long as `reply`.
Status ClaimRoomToParse(const net::Request& request, net::Reply& reply) {
  if (request.body.size() <= 64 * limits::kKibibyte) return {};
  // These take their bodies a record at a time.
  for (const char* path : {"/api/import/", "/api/studio/uploads/", "/v1/rest/ingest/"}) {
    if (request.path.starts_with(path)) return {};
  }
  const std::size_t values = std::ranges::count(request.body, ',');
  memory::Claim claim(memory::Use::kTransfer, "parsing the request");
  RETURN_IF_ERROR(claim.Resize(values * sizeof(document::Value) * 3 / 2));
  reply = [claim = std::move(claim), reply = std::move(reply)](net::Response response) mutable {
    claim.Insist(0);
    reply(std::move(response));
  };
  return {};
}

net::Response ErrorResponseFor(std::string_view path, const Error& error) {
  if (api::kusto::KustoApi::Serves(path)) return api::kusto::ErrorResponse(error);
  return api::admin::AdminApi::Serves(path) ? api::admin::ErrorResponse(error)
                                            : api::cosmos::ErrorResponse(error);
}

}  // namespace

net::Response ServerApis::Refuse(std::string_view path, const Error& error) {
  // The listener has only one reason to be unavailable.
  const bool is_stopping = error.code == ErrorCode::kUnavailable;
  return is_stopping ? AnswerWhile("stopping", path) : ErrorResponseFor(path, error);
}

net::Response ServerApis::AnswerWhile(std::string_view phase, std::string_view path) {
  if (path == kHealthPath) return ProbeAnswer(200, "ok");
  if (path == kReadinessPath) return ProbeAnswer(503, phase);
  net::Response response =
      ErrorResponseFor(path, {ErrorCode::kUnavailable, Formatted("the server is {}", phase)});
  response.AddHeader("Retry-After", "1");
  return response;
}

Status ServerApis::Screen(const net::Request& request) const {
  if (ApiOfRequest(request) == meters::Api::kCosmos) return cosmos.CheckCaller(request);
  RETURN_IF_ERROR(api::AdmitBearer(request, key, audit));
  return {};
}

// Backups and regions are few, and take a piece at a time. A backup cannot ask for its piece of
// writes twice, and a region cannot get past a commit without the whole of it.
bool ServerApis::IsVital(const net::Request& request) {
  return request.path.starts_with("/api/snapshots/") || request.path.starts_with("/api/regions/");
}

void ServerApis::Handle(const net::Request& request, net::Reply reply) {
  if (!backpressure.CheckOpen()) return reply(AnswerWhile("stopping", request.path));
  if (const Status room = ClaimRoomToParse(request, reply); !room)
    return reply(Refuse(request.path, room.error()));
  if (const Status allowed = api::studio::RefuseOtherSites(request); !allowed)
    return reply(Refuse(request.path, allowed.error()));
  if (api::studio::StudioApi::Serves(request)) return studio.Handle(request, std::move(reply));
  if (request.path == kHealthPath) return reply(ProbeAnswer(200, "ok"));
  if (request.path == kReadinessPath) return AnswerReadiness(*this, std::move(reply));
  if (api::admin::AdminApi::Serves(request.path)) return admin.Handle(request, std::move(reply));
  if (api::kusto::KustoApi::Serves(request.path)) return kusto.Handle(request, std::move(reply));
  cosmos.Handle(request, std::move(reply));
}

void ServerApis::Observe(const net::Request& request, int status,
                         std::chrono::nanoseconds elapsed) {
  if (request.path == kHealthPath || request.path == kReadinessPath) return;
  meters::RequestsOf(ApiOfRequest(request)).Count(api::OutcomeOf(status), elapsed);
  if (status < 400)
    studio.activity.Observe(request, std::chrono::ceil<std::chrono::microseconds>(elapsed));
  if (!log::IsOn(log::Level::kDebug)) return;
  // The query, the headers and the body may hold secrets.
  log::Debug(
      "request",
      {{"method", request.method},
       {"path", request.path},
       {"status", std::to_string(status)},
       {"ms", Formatted("{:.3f}", std::chrono::duration<double, std::milli>(elapsed).count())},
       {"client", request.address}});
}

}  // namespace parallax::cli

#include "cli/server_apis.h"

#include <utility>

#include "api/cosmos/replies.h"
#include "api/studio/cross_site.h"

namespace parallax::cli {

net::Response ServerApis::Refuse(std::string_view path, const Error& error) {
  if (api::kusto::KustoApi::Serves(path)) return api::kusto::ErrorResponse(error);
  return api::admin::AdminApi::Serves(path) ? api::admin::ErrorResponse(error)
                                            : api::cosmos::ErrorResponse(error);
}

void ServerApis::Handle(const net::Request& request, net::Reply reply) {
  if (const Status allowed = api::studio::RefuseOtherSites(request); !allowed)
    return reply(Refuse(request.path, allowed.error()));
  if (api::studio::StudioApi::Serves(request)) return studio.Handle(request, std::move(reply));
  if (request.path == "/healthz") return reply(net::Response(200, R"({"status":"ok"})"));
  if (api::admin::AdminApi::Serves(request.path)) return admin.Handle(request, std::move(reply));
  if (api::kusto::KustoApi::Serves(request.path)) return kusto.Handle(request, std::move(reply));
  cosmos.Handle(request, std::move(reply));
}

}  // namespace parallax::cli

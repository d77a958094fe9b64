#pragma once

#include "api/cosmos/call.h"
#include "base/result.h"
#include "net/http.h"

// What each route does. The table in cosmos_api.cc says where it is, and on which thread it runs.
namespace parallax::api::cosmos {

struct DocumentWrite;

using Answer = Result<net::Response>;

// account_routes.cc
Answer ReadAccount(const Call& call);

// catalog_routes.cc
Answer ListDatabases(const Call& call);
Answer QueryDatabases(const Call& call);
Answer CreateDatabase(const Call& call);
Answer ReadDatabase(const Call& call);
Answer DeleteDatabase(const Call& call);
Answer ListContainers(const Call& call);
Answer QueryContainers(const Call& call);
Answer CreateContainer(const Call& call);
Answer ReadContainer(const Call& call);
Answer ReplaceContainer(const Call& call);
Answer DeleteContainer(const Call& call);
Answer ListRanges(const Call& call);

// document_routes.cc. A write takes `reply` if it succeeds, and answers once it is on disk.
Answer ReadDocument(const Call& call);
Answer ListDocuments(const Call& call);
Status CreateDocument(const Call& call, net::Reply& reply);
Status ReplaceDocument(const Call& call, net::Reply& reply);
Status PatchDocument(const Call& call, net::Reply& reply);
Status DeleteDocument(const Call& call, net::Reply& reply);

// batch_routes.cc
Status RunBatch(const Call& call, net::Reply& reply);

// script_routes.cc. Call::feed says which kind of script.
Answer ListScripts(const Call& call);
Answer QueryScripts(const Call& call);
Answer CreateScript(const Call& call);
Answer ReadScript(const Call& call);
Answer ReplaceScript(const Call& call);
Answer DeleteScript(const Call& call);

// script_run_routes.cc
Status ExecuteProcedure(const Call& call, net::Reply& reply);
// Not a route, but where the writes above go if they name triggers. `write` lacks its body.
Status WriteWithTriggers(const Call& call, DocumentWrite write, net::Reply& reply);

}  // namespace parallax::api::cosmos

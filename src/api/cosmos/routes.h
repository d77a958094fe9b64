#pragma once

#include "api/cosmos/call.h"
#include "base/result.h"
#include "net/http.h"

// What each route does. The table in cosmos_api.cc says where it is, who may use it, and on
// which thread it runs. A List route answers queries too, except for documents.
namespace parallax::api::cosmos {

struct DocumentWrite;

using Answer = Result<net::Response>;

// account_routes.cc
Answer ReadAccount(const Call& call);

// catalog_routes.cc
Answer ListDatabases(const Call& call);
Answer CreateDatabase(const Call& call);
Answer ReadDatabase(const Call& call);
Answer DeleteDatabase(const Call& call);
Answer ListContainers(const Call& call);
Answer CreateContainer(const Call& call);
Answer ReadContainer(const Call& call);
Answer ReplaceContainer(const Call& call);
Answer DeleteContainer(const Call& call);
Answer ListRanges(const Call& call);
Answer ListConflicts(const Call& call);
Answer NoSuchConflict(const Call& call);

// offers.cc
Answer ListOffers(const Call& call);
Answer ReadOffer(const Call& call);
Answer ReplaceOffer(const Call& call);

// document_routes.cc. A write takes `reply` if it succeeds, and answers once it is on disk.
Answer ReadDocument(const Call& call);
Answer ListDocuments(const Call& call);
Status CreateDocument(const Call& call, net::Reply& reply);
Status ReplaceDocument(const Call& call, net::Reply& reply);
Status PatchDocument(const Call& call, net::Reply& reply);
Status DeleteDocument(const Call& call, net::Reply& reply);

// batch_routes.cc
Status RunBatch(const Call& call, net::Reply& reply);

// partition_routes.cc
Answer DeletePartition(const Call& call);

// child_routes.cc: scripts, users and permissions.
Answer ListChildren(const Call& call);
Answer CreateChild(const Call& call);
Answer ReadChild(const Call& call);
Answer ReplaceChild(const Call& call);
Answer DeleteChild(const Call& call);

// script_run_routes.cc
Status ExecuteProcedure(const Call& call, net::Reply& reply);
// Not a route, but where the writes above go if they name triggers. `write` lacks its body.
Status WriteWithTriggers(const Call& call, DocumentWrite write, net::Reply& reply);

}  // namespace parallax::api::cosmos

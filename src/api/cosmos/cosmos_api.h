#pragma once

#include "api/common/account_key.h"
#include "api/common/backpressure.h"
#include "api/cosmos/call.h"
#include "api/cosmos/scheduler.h"
#include "api/cosmos/view_gate.h"
#include "audit/log.h"
#include "base/thread_pool.h"
#include "lang/nosql/read_ahead.h"
#include "net/http.h"
#include "store/store.h"

namespace parallax::api::cosmos {

struct Route;

// The Cosmos DB gateway protocol. Thread-safe. What it is given must outlive every request.
class CosmosApi {
 public:
  // `workers` takes the requests that block, so that they do not hold up a network thread.
  CosmosApi(store::Store& store, index::Indexes& indexes, const summary::Columns* columns,
            parallax::mongo::Collections& collections, jobs::Runtime& jobs,
            Backpressure& backpressure, SettingsCheck check_settings, const AccountKey& key,
            audit::Log& audit, region::Node& node, ThreadPool& workers)
      : store_(store),
        indexes_(indexes),
        columns_(columns),
        collections_(collections),
        backpressure_(backpressure),
        check_settings_(std::move(check_settings)),
        key_(key),
        audit_(audit),
        node_(node),
        workers_(workers),
        view_gate_(jobs) {}

  void Handle(const net::Request& request, net::Reply reply) const;

  // Fails unless the headers have a good signature or token. It needs no body.
  [[nodiscard]] Status CheckCaller(const net::Request& request) const;

 private:
  // Both take `reply` unless they fail.
  // On a region, a read that had to wait starts again, with its Call::client_gone as `resumed`.
  [[nodiscard]] Status Start(const net::Request& request, net::Reply& reply,
                             const std::stop_token* resumed = nullptr) const;
  [[nodiscard]] Status Dispatch(const Route& route, Call&& call, net::Reply& reply) const;

  using WriteRoute = Status (*)(const Call&, net::Reply&);
  void Schedule(Scheduler::Weight weight, WriteRoute run, Call call, net::Reply reply,
                Backpressure::Ticket ticket) const;

  store::Store& store_;
  index::Indexes& indexes_;
  const summary::Columns* const columns_;
  parallax::mongo::Collections& collections_;
  Backpressure& backpressure_;
  const SettingsCheck check_settings_;
  const AccountKey& key_;
  audit::Log& audit_;
  region::Node& node_;
  ThreadPool& workers_;
  mutable lang::nosql::ReadAhead read_ahead_;
  mutable Scheduler scheduler_;
  mutable ViewGate view_gate_;
};

}  // namespace parallax::api::cosmos

#pragma once

#include <string_view>

#include "api/common/account_key.h"
#include "base/thread_pool.h"
#include "kusto/service.h"
#include "net/http.h"

namespace parallax::api::kusto {

// Kusto's REST protocol. Thread-safe. What it is given must outlive every request.
struct KustoApi {
  static bool Serves(std::string_view path) {
    return path.starts_with("/v1/rest/") || path.starts_with("/v2/rest/");
  }

  void Handle(const net::Request& request, net::Reply reply) const;

  parallax::kusto::Service& service;
  const AccountKey& key;
  ThreadPool& workers;
  ThreadPool& analytics_workers;
};

net::Response ErrorResponse(const Error& error);

}  // namespace parallax::api::kusto

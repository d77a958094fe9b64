#pragma once

#include <stop_token>

#include "base/result.h"
#include "net/http.h"
#include "store/store.h"

namespace parallax::api::admin {

// Sends every document of a container at one snapshot, as JSON Lines with no system properties.
// Those of a MongoDB collection are in Extended JSON.
[[nodiscard]] Status SendDocuments(const store::Store& store, store::ContainerId container,
                                   const net::Request& request, const std::stop_token& stop);

}  // namespace parallax::api::admin

#pragma once

#include <filesystem>
#include <string_view>

#include "api/common/account_key.h"
#include "api/common/backpressure.h"
#include "api/studio/activity.h"
#include "api/studio/changes.h"
#include "api/studio/sign_in.h"
#include "api/studio/uploads.h"
#include "base/thread_pool.h"
#include "kusto/tables.h"
#include "lake/lake.h"
#include "net/http.h"
#include "store/store.h"

namespace parallax::api::studio {

// The web page at /studio/, and the routes under /api/studio that exist only for it. Thread-safe.
// What it is given must outlive it, and it must outlive the work that it gives to `workers`.
struct StudioApi {
  // A browser that is pointed at the bare endpoint is sent on to the page.
  static bool Serves(const net::Request& request);

  void Handle(const net::Request& request, net::Reply reply);

  store::Store& store;
  lake::Lake& lake;
  parallax::kusto::Tables& kusto_tables;
  Backpressure& backpressure;
  const AccountKey& key;
  audit::Log& audit;
  ThreadPool& workers;
  const std::filesystem::path data_folder;

  SignIn sign_in{key, audit, store.clock()};
  Activity activity{store};
  ChangeWatch watch{store};
  Uploads uploads{data_folder / "uploads", store, backpressure};
  // An import can take minutes, so it has no place among the workers.
  ThreadPool importers{"import", 4, Priority::kNormal};
};

}  // namespace parallax::api::studio

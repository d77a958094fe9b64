#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "api/common/account_key.h"
#include "api/common/backpressure.h"
#include "audit/log.h"
#include "net/message_server.h"
#include "store/catalog.h"

namespace parallax::mongo {
class Collections;
}

namespace parallax::api::mongo {

struct Services;

// MongoDB's commands, as a standalone server of version 8.0 takes them. Thread-safe.
class MongoApi {
 public:
  // What they refer to must outlive the API.
  struct Parts {
    parallax::mongo::Collections& collections;
    Backpressure& backpressure;
    const AccountKey& key;
    audit::Log& audit;
    // Refuses an analytical TTL that would discard the only copy of some rows.
    std::function<Status(const store::Container&, const store::ContainerSettings&)> keeps_archive;
    std::filesystem::path spill_folder;
    bool allows_plain_text = false;
    std::string_view version;                                    // Parallax's own.
    std::chrono::seconds time_limit = std::chrono::minutes(10);  // For a command that reads.
  };

  // The same, with the name and the limits of this protocol.
  static net::MessageServerOptions Framed(net::MessageServerOptions options);

  explicit MongoApi(Parts parts);
  // Requires that its server has stopped. Waits for the commands under way.
  ~MongoApi();

  net::MessageServer::Handler Greet();

  // Has long commands end, now and from now on.
  void Shutdown();

 private:
  const std::unique_ptr<Services> services_;
};

}  // namespace parallax::api::mongo

#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "api/common/account_key.h"
#include "api/common/backpressure.h"
#include "audit/log.h"
#include "base/result.h"
#include "cli/commands.h"
#include "cli/credentials.h"
#include "cli/memory_shares.h"
#include "engine/engine.h"
#include "external/files.h"
#include "feed/sweeper.h"
#include "feed/trimmer.h"
#include "flow/flows.h"
#include "index/indexes.h"
#include "jobs/link/links.h"
#include "jobs/runtime.h"
#include "kusto/materializer.h"
#include "kusto/service.h"
#include "kusto/tables.h"
#include "lake/lake.h"
#include "mongo/collections.h"
#include "region/errands.h"
#include "region/node.h"
#include "sql/service.h"
#include "sql/system_catalog.h"
#include "store/store.h"

// What a server is made of below its protocols. The structs, and the members of each, are in the
// order in which they start, and end in the reverse. A member is null until Open has succeeded.
namespace parallax::cli {

// With no separator at the end.
std::filesystem::path AbsolutePath(const std::string& path);

// The arguments, and what follows from them.
struct ServerSettings {
  [[nodiscard]] static Result<ServerSettings> From(const ServeArguments& arguments);

  const ServeArguments& arguments;
  std::filesystem::path data;
  std::filesystem::path copies;
  std::size_t memory_bytes = 0;
  MemoryShares shares;
  bool allows_plain_text = false;
  lake::LakeOptions lake;
};

// The data folder: its rows and its secrets.
struct StorageParts {
  [[nodiscard]] Status Open(const ServerSettings& settings);

  // Call it next, once the HTTP port is known. `restart` is as in region::Options.
  [[nodiscard]] Status TakeRole(const ServerSettings& settings, std::uint16_t port,
                                std::function<void()> restart);

  std::unique_ptr<store::Store> store;
  std::unique_ptr<external::Files> files;
  std::unique_ptr<api::AccountKey> key;
  std::optional<audit::Log> audit;
  CertificateFiles tls;
  std::unique_ptr<region::Node> node;
};

// The columns and indexes that follow the rows, and what queries them.
struct AnalyticsParts {
  [[nodiscard]] Status Open(const ServerSettings& settings, StorageParts& storage);

  std::unique_ptr<kusto::Tables> kusto_tables;
  // Flows read the lake, so jobs start after it, and end before it.
  std::atomic<jobs::Runtime*> started_jobs = nullptr;
  std::unique_ptr<lake::Lake> lake;
  std::unique_ptr<engine::Engine> engine;
  std::unique_ptr<sql::SystemCatalog> system_catalog;
  std::unique_ptr<sql::Service> sql;
  std::unique_ptr<index::Indexes> indexes;
  std::unique_ptr<mongo::Collections> collections;
  std::unique_ptr<api::Backpressure> backpressure;
  std::unique_ptr<kusto::Service> kql;
};

// The work that goes on with no request.
struct JobParts {
  [[nodiscard]] Status Open(const ServerSettings& settings, StorageParts& storage,
                            AnalyticsParts& analytics);

  std::unique_ptr<flow::Flows> flows;
  std::unique_ptr<jobs::link::Links> links;
  std::unique_ptr<jobs::Runtime> runtime;
  std::optional<feed::Sweeper> sweeper;
  // After everything that follows the log, so that each has made its pins.
  std::optional<feed::Trimmer> trimmer;
  std::optional<kusto::Materializer> materializer;
  std::optional<region::ErrandRunner> errands;
};

}  // namespace parallax::cli

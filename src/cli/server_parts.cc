#include "cli/server_parts.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "api/admin/sql_route.h"
#include "api/cosmos/container_json.h"
#include "backup/site.h"
#include "cli/region_options.h"
#include "cli/server_registry.h"
#include "jobs/archive/archive.h"
#include "jobs/mirror/copy.h"
#include "jobs/mirror/view.h"
#include "jobs/trigger/trigger.h"
#include "kusto/connection.h"
#include "net/address.h"
#include "region/idle_jobs.h"
#include "sql/external_tables.h"
#include "sql/system/catalog.h"

namespace parallax::cli {
namespace {

Status CheckArguments(const ServeArguments& arguments) {
  if (arguments.data_folder.empty())
    return Fail(ErrorCode::kInvalidArgument, "--data needs a folder");
  if (arguments.copies_folder.contains("://")) {
    return Fail(ErrorCode::kUnsupported,
                "--copies takes a local folder: object storage is not supported");
  }
  if (arguments.memory_bytes != 0 && arguments.memory_bytes < kLeastMemoryBytes) {
    return Fail(ErrorCode::kInvalidArgument, "--memory must be at least {}MB",
                kLeastMemoryBytes / limits::kMebibyte);
  }
  if (arguments.query_timeout_seconds == 0)
    return Fail(ErrorCode::kInvalidArgument, "--query-timeout must be at least 1s");
  return {};
}

Result<lake::LakeOptions> LakeOptionsOf(const ServeArguments& arguments,
                                        const std::filesystem::path& data,
                                        const MemoryShares& shares) {
  lake::LakeOptions options{
      .folder = data / "lake",
      .cache_bytes = shares.column_cache_bytes,
      .local_copy_bytes = arguments.lake_cache_bytes,
      .tail_bytes = shares.tail_bytes,
      .file_retention = std::chrono::seconds(arguments.lake_retention_seconds)};
  ASSIGN_OR_RETURN(options.representation, lake::ParseRepresentation(arguments.representation));
  if (arguments.lake.contains("://")) {
    options.folder = data / "lake-copy";
    options.object_store = arguments.lake;
  } else if (!arguments.lake.empty()) {
    options.folder = AbsolutePath(arguments.lake);
  }
  return options;
}

external::LocationOptions LocationsOf(const ServeArguments& arguments,
                                      const std::filesystem::path& data,
                                      const lake::LakeOptions& lake) {
  external::LocationOptions options{
      .own_folder = data / "files",
      .lake = lake.object_store.empty() ? lake.folder.string() : lake.object_store,
      .private_paths = {data}};
  for (const std::string& location : arguments.file_locations) {
    options.allowed.push_back(location.contains("://") ? location
                                                       : AbsolutePath(location).string());
  }
  if (const Result<std::filesystem::path> registry = RegistryFolder())
    options.private_paths.push_back(AbsolutePath(*registry));
  if (!arguments.private_key_file.empty())
    options.private_paths.push_back(AbsolutePath(arguments.private_key_file));
  return options;
}

auto WriteGate(api::Backpressure& backpressure) {
  return std::bind_front(&api::Backpressure::AdmitWrite, &backpressure);
}

}  // namespace

std::filesystem::path AbsolutePath(const std::string& path) {
  std::error_code ignored;
  return (std::filesystem::absolute(path, ignored) / "").lexically_normal().parent_path();
}

Result<ServerSettings> ServerSettings::From(const ServeArguments& arguments) {
  RETURN_IF_ERROR(CheckArguments(arguments));
  const std::size_t memory_bytes =
      arguments.memory_bytes != 0 ? arguments.memory_bytes : DefaultMemoryBytes();
  ServerSettings settings{.arguments = arguments,
                          .data = AbsolutePath(arguments.data_folder),
                          .memory_bytes = memory_bytes,
                          .shares = MemoryShares::Of(memory_bytes),
                          .allows_plain_text = net::IsLoopback(arguments.host)};
  settings.copies = arguments.copies_folder.empty() ? settings.data / "copies"
                                                    : AbsolutePath(arguments.copies_folder);
  ASSIGN_OR_RETURN(settings.lake, LakeOptionsOf(arguments, settings.data, settings.shares));
  return settings;
}

Status StorageParts::Open(const ServerSettings& settings) {
  const ServeArguments& arguments = settings.arguments;
  const std::filesystem::path& data = settings.data;
  RETURN_IF_ERROR(backup::CheckIsWhole(data));
  RETURN_IF_ERROR(RegionOptionsOf(arguments, data).and_then(region::Node::PrepareFolder));
  // The store's lock guards the whole data folder, so nothing else is written there before this.
  ASSIGN_OR_RETURN(store, store::Store::Open({.folder = data / "store",
                                              .memory_bytes = settings.shares.store_bytes,
                                              .history_bytes = arguments.backup_history_bytes}));
  ASSIGN_OR_RETURN(files, external::Files::Open(
                              *store, LocationsOf(arguments, data, settings.lake), data / "drafts",
                              std::bind_front(sql::IsExportCommitted, std::cref(*store))));
  ASSIGN_OR_RETURN(key, api::AccountKey::Open(data, arguments.key));
  audit.emplace(data / "audit", store->clock());
  tls = {arguments.certificate_file, arguments.private_key_file};
  if (tls.certificate.empty()) {
    ASSIGN_OR_RETURN(tls, LoadOrMakeCertificate(data, arguments.host));
  }
  return {};
}

Status StorageParts::TakeRole(const ServerSettings& settings, std::uint16_t port,
                              std::function<void()> restart) {
  ASSIGN_OR_RETURN(region::Options options,
                   RegionOptionsOf(settings.arguments, settings.data, port, key.get()));
  options.restart = std::move(restart);
  ASSIGN_OR_RETURN(node, region::Node::Open(*store, std::move(options)));
  return {};
}

Status AnalyticsParts::Open(const ServerSettings& settings, StorageParts& storage) {
  store::Store& store = *storage.store;
  const std::filesystem::path& data = settings.data;
  ASSIGN_OR_RETURN(kusto_tables, kusto::Tables::Open(store));
  lake::LakeOptions lake_options = settings.lake;
  lake_options.await_view = [this, &store,
                             &node = *storage.node](const store::Container& container) -> Status {
    RETURN_IF_ERROR(node.AwaitAccountLevel());
    if (!container.settings.view) return {};
    if (started_jobs == nullptr) return Fail(ErrorCode::kUnavailable, "the server is starting");
    return jobs::mirror::AwaitView(store, *started_jobs, container, jobs::mirror::kReadPatience);
  };
  ASSIGN_OR_RETURN(lake, lake::Lake::Open(store, std::move(lake_options)));
  ASSIGN_OR_RETURN(
      engine,
      engine::Engine::Open(
          {.memory_bytes = settings.shares.engine_bytes,
           .spill_folder = data / "spill",
           .time_limit = std::chrono::seconds(settings.arguments.query_timeout_seconds),
           .reuse_bytes = settings.arguments.reuses_aggregates ? settings.shares.reuse_bytes : 0,
           .code_bytes = settings.shares.code_bytes}));

  const auto find_key = [&keys = *storage.key](std::string_view text) {
    const api::Key* key = keys.Find(text);
    if (key == nullptr) return std::optional<sql::KnownKey>();
    return std::optional(
        sql::KnownKey{api::admin::SqlRole(key->role), {std::string(key->title), key->revoked}});
  };
  ASSIGN_OR_RETURN(system_catalog, sql::system::MakeCatalog(PARALLAX_VERSION));
  sql = sql::Service::Make(
      {store, *lake, *engine, *storage.files, *storage.audit, find_key, system_catalog.get()});

  ASSIGN_OR_RETURN(indexes,
                   index::Indexes::Open(store, {.folder = data / "index",
                                                .step_bytes = settings.shares.index_bytes / 3 * 2,
                                                .flush_bytes = settings.shares.index_bytes}));
  ASSIGN_OR_RETURN(collections,
                   mongo::Collections::Open(store, *indexes, settings.shares.page_cache_bytes));
  backpressure = std::make_unique<api::Backpressure>(api::BackpressureOptions{
      .data_folder = data,
      .least_free_bytes = settings.arguments.least_free_disk_bytes,
      .lag = [this](store::ContainerId id) { return std::max(indexes->Lag(id), lake->Lag(id)); }});
  kql =
      std::make_unique<kusto::Service>(*kusto_tables, *lake, *engine, sql->registry(),
                                       *storage.audit, WriteGate(*backpressure), PARALLAX_VERSION);
  return {};
}

Status JobParts::Open(const ServerSettings& settings, StorageParts& storage,
                      AnalyticsParts& analytics) {
  store::Store& store = *storage.store;
  const ServeArguments& arguments = settings.arguments;
  const std::filesystem::path& data = settings.data;
  const auto admit_write = WriteGate(*analytics.backpressure);
  flows = std::make_unique<flow::Flows>(flow::Services{
      store, *analytics.lake, *analytics.engine, *storage.files, *analytics.kusto_tables,
      data / "files", data / "drafts", data / "flows", admit_write});
  links = std::make_unique<jobs::link::Links>(
      jobs::link::Services{store, *analytics.collections,
                           std::bind_back(api::cosmos::ReadSettings, nullptr), admit_write});
  std::vector<jobs::Preset> presets = {
      jobs::trigger::TriggerPreset(store),
      jobs::mirror::ViewPreset(store),
      jobs::archive::WithFileTargets(jobs::mirror::CopyPreset(store), store, settings.copies),
      kusto::ConnectionPreset(*analytics.kusto_tables),
      flows->Preset(),
      links->Preset()};
  if (storage.node->is_region()) {
    runtime = region::MakeIdleJobs(store);
  } else {
    ASSIGN_OR_RETURN(runtime, jobs::Runtime::Open(store, std::move(presets)));
    sweeper.emplace(store);
  }
  analytics.started_jobs = runtime.get();

  trimmer.emplace(store, feed::TrimmerOptions{
                             .retention = std::chrono::seconds(arguments.feed_retention_seconds)});
  if (!storage.node->is_region()) materializer.emplace(*analytics.kql);
  errands.emplace(store, *analytics.lake, *analytics.indexes);
  return {};
}

}  // namespace parallax::cli

#include "jobs/trigger/trigger.h"

#include <array>
#include <utility>

#include "jobs/fields.h"
#include "jobs/log_source.h"
#include "jobs/trigger/delivery.h"
#include "jobs/trigger/rendering.h"

namespace parallax::jobs::trigger {
namespace {

using document::Value;

constexpr auto kModes = std::to_array<std::string_view>({"latestVersion", "allVersionsAndDeletes"});

Result<std::unique_ptr<Endpoint>> MakeEndpoint(const Value& json) {
  EndpointOptions options;
  ASSIGN_OR_RETURN(options.url, TextField(json, "url"));
  ASSIGN_OR_RETURN(options.proxy, TextField(json, "proxy", ""));
  ASSIGN_OR_RETURN(options.certificate, TextField(json, "certificate", ""));
  ASSIGN_OR_RETURN(const std::int64_t seconds, IntegerField(json, "timeoutSeconds", 1, 3600, 30));
  options.timeout = std::chrono::seconds(seconds);
  return Endpoint::Make(options);
}

Result<Pipeline> Make(store::Store& store, const Definition& definition) {
  const Value& json = definition.json;
  Pipeline pipeline;
  ASSIGN_OR_RETURN(const auto container, SourceContainer(json, *store.catalog()));
  ASSIGN_OR_RETURN(const std::string_view mode, ChoiceField(json, "mode", kModes));
  ASSIGN_OR_RETURN(const std::size_t most_items, IntegerField(json, "maxItems", 1, 10'000, 100));
  ASSIGN_OR_RETURN(pipeline.start, StartField(json, "start", "now"));
  const bool is_latest_only = mode == kModes.front();
  pipeline.source =
      MakeLogSource(store, container->id,
                    {.is_latest_only = is_latest_only,
                     .previous = is_latest_only ? Previous::kNever : Previous::kAlways,
                     .batch_changes = most_items,
                     .batch_bytes = limits::kMebibyte,
                     .may_split_transactions = true});

  ASSIGN_OR_RETURN(auto dead_letters, DeadLetters::Of(store, definition));
  ASSIGN_OR_RETURN(const std::string_view filter, TextField(json, "filter", ""));
  ASSIGN_OR_RETURN(pipeline.transform,
                   MakeRendering(*container, is_latest_only, filter, dead_letters));

  ASSIGN_OR_RETURN(auto endpoint, MakeEndpoint(json));
  ASSIGN_OR_RETURN(MessageFormat format, MessageFormat::Of(definition));
  pipeline.target = endpoint->origin();
  pipeline.sink = std::make_unique<Delivery>(std::move(endpoint), std::move(format),
                                             std::move(dead_letters), most_items, store.clock());
  return pipeline;
}

Status Prepare(store::Store& store, const Definition& definition) {
  RETURN_IF_ERROR(Make(store, definition));  // A definition that is refused creates nothing.
  ASSIGN_OR_RETURN(const auto dead_letters, DeadLetters::Of(store, definition));
  return dead_letters ? dead_letters->Create() : Status();
}

}  // namespace

Preset TriggerPreset(store::Store& store) {
  return {.kind = "trigger",
          .fields = {{.name = "database"},
                     {.name = "container"},
                     {.name = "mode"},
                     {.name = "start"},
                     {.name = "filter", .can_change = true},
                     {.name = "url", .can_change = true, .is_secret = true},
                     {.name = "secret", .can_change = true, .is_secret = true},
                     {.name = "headers", .can_change = true, .is_secret = true},
                     {.name = "proxy", .can_change = true, .is_secret = true},
                     // A PEM file may well have a private key in it too.
                     {.name = "certificate", .can_change = true, .is_secret = true},
                     {.name = "format", .can_change = true},
                     {.name = "binding", .can_change = true},
                     {.name = "function", .can_change = true},
                     {.name = "maxItems", .can_change = true},
                     {.name = "timeoutSeconds", .can_change = true},
                     {.name = "deadLetter", .can_change = true}},
          .make = std::bind_front(Make, std::ref(store)),
          .prepare = std::bind_front(Prepare, std::ref(store))};
}

}  // namespace parallax::jobs::trigger

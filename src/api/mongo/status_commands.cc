// What shells and tools ask of a server. Sizes are those of the documents as BSON.
#include <algorithm>

#include <unistd.h>

#include "api/mongo/commands.h"
#include "base/text.h"

namespace parallax::api::mongo {

Usage UsageOf(const Call& call, const Collection& collection) {
  Usage total;
  const store::LogEnd end = call.services().store().EndOfLog(collection.id()).value_or({});
  for (const store::Usage& range : end.usage) {
    total.documents += static_cast<std::int64_t>(range.documents);
    total.bytes += static_cast<std::int64_t>(range.bytes);
  }
  return total;
}

void AddCollectionStats(const Call& call, const Collection& collection, std::int64_t scale,
                        bson::Builder& out) {
  scale = std::max<std::int64_t>(scale, 1);
  const auto [documents, bytes] = UsageOf(call, collection);
  out.Integer("size", bytes / scale).Integer("count", documents);
  if (documents > 0) out.Integer("avgObjSize", bytes / documents);
  out.Integer("storageSize", bytes / scale).Boolean("capped", false);
  out.Integer("nindexes", std::ssize(collection.indexes())).Integer("scaleFactor", scale);
}

Handled CollStats(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"scale", Takes::kCount}, {"verbose"}}));
  ASSIGN_OR_RETURN(const CollectionPointer collection, call.RequireCollection());
  AddCollectionStats(call, *collection, fields.Integer("scale"),
                     call.reply().String("ns", collection->name()));
  return {};
}

Handled DbStats(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"scale", Takes::kCount}, {"freeStorage"}}));
  const std::int64_t scale = std::max<std::int64_t>(fields.Integer("scale"), 1);
  ASSIGN_OR_RETURN(const auto collections, CollectionsOf(call, call.database()));
  Usage total;
  std::int64_t indexes = 0;
  for (const CollectionPointer& collection : collections) {
    const Usage usage = UsageOf(call, *collection);
    total = {total.documents + usage.documents, total.bytes + usage.bytes};
    indexes += std::ssize(collection->indexes());
  }
  bson::Builder& reply = call.reply().String("db", call.database());
  reply.Integer("collections", std::ssize(collections)).Int32("views", 0);
  reply.Integer("objects", total.documents);
  reply.Integer("avgObjSize", total.bytes / std::max<std::int64_t>(total.documents, 1));
  reply.Integer("dataSize", total.bytes / scale).Integer("storageSize", total.bytes / scale);
  reply.Integer("indexes", indexes).Integer("scaleFactor", scale);
  return {};
}

Handled ServerStatus(Call& call) {
  const Services& services = call.services();
  const std::int64_t uptime =
      (std::chrono::steady_clock::now() - services.started) / std::chrono::milliseconds(1);
  bson::Builder& reply =
      call.reply().String("version", kMongoVersion).String("process", "parallax");
  reply.Int64("pid", getpid()).Int64("uptime", uptime / 1000).Int64("uptimeMillis", uptime);
  reply.Add("localTime", call.Now());
  reply.BeginObject("connections").Int32("totalCreated", services.connections_made).End();
  reply.BeginObject("storageEngine").String("name", "parallax").Boolean("persistent", true).End();
  reply.BeginObject("metrics").BeginObject("cursor").BeginObject("open");
  reply.Integer("total", static_cast<std::int64_t>(services.cursors.size())).End().End().End();
  return {};
}

Handled GetParameter(Call& call) {
  const bson::Value command = call.command();
  const bool wants_all = command.begin()->value.string() == "*";
  if (!wants_all && !command["featureCompatibilityVersion"].exists())
    return Refuse(Code::kInvalidOptions, "no option found to get");
  call.reply().BeginObject("featureCompatibilityVersion").String("version", "8.0").End();
  return {};
}

// Shells ask for these as they start.
Handled GetLog(Call& call) {
  const std::string_view name = call.command().begin()->value.string();
  if (name != "startupWarnings") return Unsupported("the log '" + Abbreviate(name) + "'");
  call.reply().Int32("totalLinesWritten", 0).BeginArray("log").End();
  return {};
}

}  // namespace parallax::api::mongo

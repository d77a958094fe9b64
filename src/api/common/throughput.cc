#include "api/common/throughput.h"

#include <limits>

#include "base/encoding.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "store/resource_id.h"

namespace parallax::api {

Result<Throughput> Throughput::Checked(Throughput throughput) {
  const std::int64_t step = throughput.is_autoscale ? 1000 : 100;
  if (throughput.units >= throughput.least_units() && throughput.units % step == 0 &&
      throughput.units <= std::numeric_limits<std::int32_t>::max()) {
    return throughput;
  }
  return Fail(ErrorCode::kInvalidArgument,
              "{} throughput must be a multiple of {}, from {} and below 2^31",
              throughput.is_autoscale ? "autoscale" : "manual", step, throughput.least_units());
}

Result<Throughput> Throughput::OfAutoscale(const document::Value& settings) {
  const document::Value& policy = settings["autoUpgradePolicy"];
  return Checked({settings["maxThroughput"].integer(), true,
                  std::string(policy.is(document::Type::kObject) ? policy.json() : "")});
}

Result<Throughput> Throughput::OfContent(const document::Value& content) {
  const document::Value& autoscale = content["offerAutopilotSettings"];
  if (autoscale.is(document::Type::kObject)) return OfAutoscale(autoscale);
  return Checked({content["offerThroughput"].integer()});
}

Result<Throughput> Throughput::OfOffer(const store::Child& offer) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* content, parser.Parse(offer.body));
  return OfContent(*content);
}

// Its name is its rid: three bytes.
store::Child Throughput::OfferFor(store::ParentId owner) const {
  std::string bytes;
  AppendLittleEndian(bytes, owner);
  store::Child offer{
      .parent = owner, .kind = std::string(kOffers), .name = store::EncodeRid(bytes.substr(0, 3))};
  document::JsonWriter json(offer.body);
  json.BeginObject().Key("offerThroughput").Integer(resting_units());
  if (is_autoscale) {
    json.Key("offerAutopilotSettings").BeginObject().Key("maxThroughput").Integer(units);
    if (!upgrade_policy.empty()) json.Key("autoUpgradePolicy").Json(upgrade_policy);
    json.EndObject();
  }
  json.EndObject();
  return offer;
}

Status PutOffer(store::Store& store, store::ParentId owner,
                const std::optional<Throughput>& throughput) {
  if (!throughput) return {};
  RETURN_IF_ERROR(
      store.PutChild(throughput->OfferFor(owner), [](const store::Child*) { return Status(); }));
  return {};
}

}  // namespace parallax::api

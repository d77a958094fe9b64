// A container with no offer shares its database's or, failing that, is shown with the default.
#include "api/cosmos/offers.h"

#include <map>

#include "api/cosmos/resource_path.h"
#include "api/cosmos/resources.h"
#include "api/cosmos/routes.h"
#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using document::JsonWriter;
using document::Value;
using store::Child;

constexpr std::int64_t kAutoscaleStep = 1000;

struct Offer {
  Child child;
  std::string owner_rid;
  std::string owner_link;
};

using Offers = std::map<std::string, Offer, std::less<>>;

Offers OffersIn(const store::Catalog& catalog) {
  Offers offers;
  const auto add = [&](const auto& owner, const std::string& link, bool has_default) {
    const store::Children& stored = catalog.ChildrenOf(owner.id, kOffers);
    if (stored.empty() && !has_default) return false;
    Offer offer{Throughput().OfferFor(owner.id), store::ResourceId::Of(owner).ToString(), link};
    offer.child.version = owner.version;
    offer.child.modified = owner.modified;
    if (!stored.empty()) offer.child = *stored.begin()->second;
    offers.emplace(offer.child.name, offer);
    return true;
  };
  for (const auto& [database_name, database] : catalog.databases) {
    const bool is_shared = add(database, SelfLink(database), false);
    for (const auto& [name, container] : database.containers) {
      add(*container, store::SelfLink(*container), !is_shared);
    }
  }
  return offers;
}

Result<Offer> FindOffer(const Call& call) {
  auto found = OffersIn(*call.catalog).extract(call.id);
  if (!found.empty()) return std::move(found.mapped());
  return Fail(ErrorCode::kNotFound, "there is no offer '{}'", Abbreviate(call.id));
}

Status AppendOffer(std::string& out, const Offer& offer) {
  const Child& child = offer.child;
  JsonWriter json(out);
  json.BeginObject().Key("id").String(child.name).Key("content").Json(child.body);
  json.Key("offerVersion").String("V2").Key("offerType").String("Invalid");
  json.Key("resource").String(offer.owner_link).Key("offerResourceId").String(offer.owner_rid);
  WriteSystemProperties(json, child.name, Formatted("offers/{}/", child.name), child.version,
                        child.modified);
  json.EndObject();
  return {};
}

Answer DescribeOffer(const Offer& offer) {
  ASSIGN_OR_RETURN(const Throughput throughput, Throughput::OfOffer(offer.child));
  std::string body;
  RETURN_IF_ERROR(AppendOffer(body, offer));
  net::Response response = ResourceResponse(200, std::move(body), offer.child.version);
  response.AddHeader("x-ms-cosmos-min-throughput", std::to_string(throughput.least_units()));
  return response;
}

Result<Throughput> Replacement(const Call& call, const Throughput& current) {
  if (call.request.Flag("x-ms-cosmos-migrate-offer-to-manual-throughput")) {
    return Throughput{current.units};
  }
  if (call.request.Flag("x-ms-cosmos-migrate-offer-to-autopilot")) {
    return Throughput::Checked(
        {(current.units + kAutoscaleStep - 1) / kAutoscaleStep * kAutoscaleStep, true});
  }
  ASSIGN_OR_RETURN(const Value* body, call.BodyObject());
  const Value& content = (*body)["content"];
  ASSIGN_OR_RETURN(Throughput next, Throughput::OfContent(content));
  // SDKs send back the offer that they read, with only the figure of the new mode changed.
  const Value& manual = content["offerThroughput"];
  const bool sets_manual =
      next.units == current.units && manual.exists() && manual.integer() != current.resting_units();
  if (next.is_autoscale == current.is_autoscale && !sets_manual) return next;
  return Fail(ErrorCode::kInvalidArgument,
              "the offer is {}, and changes its mode only by a migration",
              current.is_autoscale ? "autoscale" : "manual");
}

}  // namespace

Result<std::optional<Throughput>> ThroughputAskedFor(const Call& call) {
  constexpr std::string_view kAutoscaleHeader = "x-ms-cosmos-offer-autopilot-settings";
  const std::string_view manual = call.request.Header("x-ms-offer-throughput");
  const std::string_view autoscale = call.request.Header(kAutoscaleHeader);
  if (manual.empty() && autoscale.empty()) return std::nullopt;
  if (autoscale.empty())
    return Throughput::Checked({ParseNumber<std::int64_t>(manual).value_or(0)});
  if (!manual.empty()) {
    return Fail(ErrorCode::kInvalidArgument, "throughput cannot be both manual and autoscale");
  }
  document::Parser parser;
  const auto settings = parser.ParseObject(autoscale);
  if (!settings) return WithContext(kAutoscaleHeader, settings.error());
  return Throughput::OfAutoscale(**settings);
}

Answer ListOffers(const Call& call) {
  return ListOrQuery(call, OffersIn(*call.catalog), FeedPage("", "Offers"), AppendOffer);
}

Answer ReadOffer(const Call& call) { return FindOffer(call).and_then(DescribeOffer); }

Answer ReplaceOffer(const Call& call) {
  ASSIGN_OR_RETURN(Offer offer, FindOffer(call));
  ASSIGN_OR_RETURN(const Throughput current, Throughput::OfOffer(offer.child));
  ASSIGN_OR_RETURN(const Throughput next, Replacement(call, current));
  const auto check = [&](const Child* stored) {
    return Conditions::Of(call.request).Check((stored == nullptr ? offer.child : *stored).version);
  };
  ASSIGN_OR_RETURN(const auto saved, call.store.PutChild(next.OfferFor(offer.child.parent), check));
  offer.child = *saved;
  return DescribeOffer(offer);
}

}  // namespace parallax::api::cosmos

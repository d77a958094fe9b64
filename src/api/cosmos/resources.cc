#include "api/cosmos/resources.h"

#include "base/format.h"
#include "store/item.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {

std::string SelfLink(const store::Database& database) {
  return Formatted("dbs/{}/", store::ResourceId::Of(database).ToString());
}

void WriteSystemProperties(document::JsonWriter& json, std::string_view rid,
                           std::string_view self_link, store::Sequence version,
                           Timestamp modified) {
  json.Key("_rid").String(rid).Key("_self").String(self_link);
  json.Key("_etag").String(store::Etag(version)).Key("_ts").Integer(store::EpochSeconds(modified));
}

net::Response ResourceResponse(int status, std::string body, store::Sequence version) {
  net::Response response = MakeResponse(status, std::move(body));
  response.AddHeader("etag", store::Etag(version));
  return response;
}

}  // namespace parallax::api::cosmos

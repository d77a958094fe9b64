#include "api/cosmos/query_settings.h"

#include "document/parser.h"

namespace parallax::api::cosmos {

lang::nosql::Settings QuerySettingsOf(const store::Container& container) {
  thread_local document::Parser parser;
  const auto properties = parser.Parse(container.settings.client_properties);
  return properties ? lang::nosql::Settings::Of(**properties) : lang::nosql::Settings();
}

}  // namespace parallax::api::cosmos

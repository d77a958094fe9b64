#include "api/common/route_event.h"

#include <array>
#include <cstddef>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/limits.h"
#include "document/parser.h"

namespace parallax::api {
namespace {

constexpr std::size_t kLongestBodyRead = 4 * limits::kMebibyte;

constexpr auto kNamingProperties = std::to_array<std::string_view>(
    {"id", "kind", "name", "database", "container", "permissionMode", "resource", "confirm"});

}  // namespace

audit::Event RouteEvent(const net::Request& request, std::string who, std::string_view protocol,
                        std::string_view pattern) {
  audit::Event event{.actor = {std::move(who), std::string(request.address), std::string(protocol)},
                     .action = Formatted("{} {}", request.method, pattern),
                     .target = DecodePercent(request.path).value_or(""),
                     .is_routine = request.method == "GET"};
  if (request.body.empty() || request.body.size() > kLongestBodyRead) return event;
  document::Parser parser;
  const auto body = parser.ParseObject(request.body);
  if (!body) return event;
  for (const std::string_view name : kNamingProperties) {
    const document::Value& value = (**body)[name];
    if (value.is(document::Type::kString)) event.details.emplace_back(name, value.string());
    if (value.is(document::Type::kBoolean)) event.details.emplace_back(name, value.json());
  }
  return event;
}

}  // namespace parallax::api

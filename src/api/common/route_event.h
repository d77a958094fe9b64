#pragma once

#include <string>
#include <string_view>

#include "audit/event.h"
#include "net/http.h"

namespace parallax::api {

// A request to an administrative route, for the audit log. Of its body, the event has only a few
// properties that are known to name things. One that only reads counts as routine.
audit::Event RouteEvent(const net::Request& request, std::string who, std::string_view protocol,
                        std::string_view pattern);

}  // namespace parallax::api

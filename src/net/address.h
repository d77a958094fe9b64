#pragma once

#include <string_view>

namespace parallax::net {

// True for "localhost" and for an address that only this machine can reach.
bool IsLoopback(std::string_view host);

// True for an address that stands for all of this machine's.
inline bool IsWildcard(std::string_view host) { return host == "0.0.0.0" || host == "::"; }

}  // namespace parallax::net

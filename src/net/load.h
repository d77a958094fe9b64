#pragma once

#include <cstddef>

namespace parallax::net {

// What a server has at one moment.
struct Load {
  std::size_t connections = 0;
  std::size_t requests = 0;  // Received whole, and not yet answered.
};

}  // namespace parallax::net

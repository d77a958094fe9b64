#pragma once

#include <chrono>
#include <cstddef>

// How slow a client may be, in every protocol.
namespace parallax::net {

// For a request to arrive, and for a client to take any more of a reply.
inline constexpr std::chrono::seconds kTransferTimeout(60);

// A request has a second longer for each so many bytes of it that have come.
inline constexpr std::size_t kLeastBytesPerSecond = 16 * 1024UZ;

inline std::chrono::milliseconds TimeToSend(std::size_t bytes,
                                            std::chrono::milliseconds timeout = kTransferTimeout) {
  return timeout + std::chrono::seconds(bytes / kLeastBytesPerSecond);
}

}  // namespace parallax::net

#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "lake/object_store.h"

// The kinds of ObjectStore, and what they share. `root` is BUCKET/PREFIX or CONTAINER/PREFIX.
namespace parallax::lake {

[[nodiscard]] Result<std::unique_ptr<ObjectStore>> ConnectToS3(const std::string& uri,
                                                               const std::string& root,
                                                               std::string_view secret);
[[nodiscard]] Result<std::unique_ptr<ObjectStore>> ConnectToAzure(const std::string& uri,
                                                                  const std::string& root,
                                                                  std::string_view secret);

inline constexpr auto kConnectTimeout = std::chrono::seconds(5);
inline constexpr auto kSilenceTimeout = std::chrono::seconds(30);
inline constexpr int kRequestRetries = 3;

// These read the environment. An absent setting is empty.
std::string Setting(const char* name);
[[nodiscard]] Result<std::string> RequiredSetting(const char* name);
[[nodiscard]] Result<std::string> EndpointSetting(const char* name);  // With no final slash.

[[nodiscard]] std::unexpected<Error> ServiceFailure(std::string_view cause);

}  // namespace parallax::lake

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/result.h"

// How client commands find the servers that their user runs on this machine. Each server keeps a
// private file in $XDG_STATE_HOME/parallax, locked for as long as it lives.
namespace parallax::cli {

struct LocalServer {
  std::string endpoint;
  std::string key;  // The local one, which no regeneration changes.
  std::string certificate_file;
  std::string data_folder;
};

[[nodiscard]] Result<std::filesystem::path> RegistryFolder();

// Lists a server until destroyed.
class Registration {
 public:
  [[nodiscard]] static Result<Registration> Make(const LocalServer& server);

  Registration(Registration&& other) noexcept
      : path_(std::exchange(other.path_, {})), lock_(std::move(other.lock_)) {}
  Registration& operator=(Registration&&) = delete;
  ~Registration();

 private:
  Registration(std::filesystem::path path, Descriptor lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  std::filesystem::path path_;
  Descriptor lock_;
};

// Also clears away the files of servers that were killed.
std::vector<LocalServer> FindLocalServers();

}  // namespace parallax::cli

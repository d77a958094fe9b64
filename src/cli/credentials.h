#pragma once

#include <filesystem>
#include <string>

#include "base/result.h"

// The certificate that a server makes for itself, and keeps in its data folder for its owner alone.
namespace parallax::cli {

struct CertificateFiles {
  std::filesystem::path certificate;
  std::filesystem::path private_key;
};

// A self-signed certificate for this machine and `host`. It is made again when near its expiry, or
// when it lacks one of those names.
[[nodiscard]] Result<CertificateFiles> LoadOrMakeCertificate(
    const std::filesystem::path& data_folder, const std::string& host);

}  // namespace parallax::cli

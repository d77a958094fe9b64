#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace parallax::net {

struct CertificatePem {
  std::string certificate;
  std::string private_key;
};

// A self-signed server certificate for these host names and IP addresses.
[[nodiscard]] Result<CertificatePem> MakeCertificate(std::span<const std::string> hosts);

// False if `certificate` cannot be read, is close to expiry, or lacks one of the hosts.
bool IsCertificateFit(std::string_view certificate, std::span<const std::string> hosts);

}  // namespace parallax::net

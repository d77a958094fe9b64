#include "cli/credentials.h"

#include <algorithm>
#include <array>
#include <climits>
#include <vector>

#include <unistd.h>

#include "base/file_system.h"
#include "net/address.h"
#include "net/certificate.h"

namespace parallax::cli {
namespace {

std::vector<std::string> NamesFor(const std::string& host) {
  std::vector<std::string> names = {"localhost", "127.0.0.1", "::1"};
  if (!net::IsWildcard(host) && !std::ranges::contains(names, host)) names.push_back(host);
  std::array<char, HOST_NAME_MAX + 1> machine{};
  if (!net::IsLoopback(host) && ::gethostname(machine.data(), HOST_NAME_MAX) == 0) {
    names.emplace_back(machine.data());
  }
  return names;
}

}  // namespace

Result<CertificateFiles> LoadOrMakeCertificate(const std::filesystem::path& data_folder,
                                               const std::string& host) {
  FileSystem& files = FileSystem::Local();
  CertificateFiles paths{data_folder / "certificate.pem", data_folder / "certificate-key.pem"};
  const std::vector<std::string> names = NamesFor(host);
  if (net::IsCertificateFit(files.ReadWhole(paths.certificate).value_or(""), names)) return paths;
  ASSIGN_OR_RETURN(const net::CertificatePem pem, net::MakeCertificate(names));
  // In this order, a crash never leaves a certificate beside a key that is not its own.
  RETURN_IF_ERROR(files.Remove(paths.certificate));
  RETURN_IF_ERROR(files.WriteAtomically(paths.private_key, pem.private_key));
  RETURN_IF_ERROR(files.WriteAtomically(paths.certificate, pem.certificate));
  return paths;
}

}  // namespace parallax::cli

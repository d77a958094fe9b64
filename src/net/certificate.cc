#include "net/certificate.h"

#include <algorithm>
#include <ctime>
#include <memory>

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"

namespace parallax::net {
namespace {

constexpr long kDaySeconds = 24L * 60 * 60;
constexpr long kLifetimeDays = 820;  // Apple's systems refuse more than 825.
constexpr long kRenewalDays = 30;

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, decltype([](T* object) { kFree(object); })>;
using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;

bool IsAddress(const std::string& host) {
  return Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free>(a2i_IPADDRESS(host.c_str())) != nullptr;
}

bool AddExtension(X509* certificate, int id, const std::string& value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, certificate, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
  return extension != nullptr && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool Describe(X509* certificate, EVP_PKEY* key, std::span<const std::string> hosts) {
  std::string names;
  for (const std::string& host : hosts) {
    names += Formatted("{}{}:{}", names.empty() ? "" : ",", IsAddress(host) ? "IP" : "DNS", host);
  }
  // Trust stores look certificates up by subject, so each gets its own.
  const std::string subject = "Parallax " + EncodeHex(RandomBytes(4));
  X509_NAME* name = X509_get_subject_name(certificate);
  return X509_set_version(certificate, X509_VERSION_3) == 1 &&
         ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate),
                                 LoadLittleEndian<std::uint64_t>(RandomBytes(8)) >> 1) == 1 &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -kDaySeconds) != nullptr &&
         X509_gmtime_adj(X509_getm_notAfter(certificate), kLifetimeDays * kDaySeconds) != nullptr &&
         X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                    reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1,
                                    0) == 1 &&
         X509_set_issuer_name(certificate, name) == 1 && X509_set_pubkey(certificate, key) == 1 &&
         AddExtension(certificate, NID_subject_alt_name, names) &&
         AddExtension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
         AddExtension(certificate, NID_ext_key_usage, "serverAuth") &&
         AddExtension(certificate, NID_subject_key_identifier, "hash");
}

std::string Contents(const Bio& memory) {
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

}  // namespace

Result<CertificatePem> MakeCertificate(std::span<const std::string> hosts) {
  const Owned<EVP_PKEY, EVP_PKEY_free> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Certificate certificate(X509_new());
  const Bio certificate_text(BIO_new(BIO_s_mem()));
  const Bio key_text(BIO_new(BIO_s_mem()));
  if (key == nullptr || !Describe(certificate.get(), key.get(), hosts) ||
      X509_sign(certificate.get(), key.get(), EVP_sha256()) == 0 ||
      PEM_write_bio_X509(certificate_text.get(), certificate.get()) != 1 ||
      PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) !=
          1) {
    return Fail(ErrorCode::kInternal, "OpenSSL could not make a certificate");
  }
  return CertificatePem{Contents(certificate_text), Contents(key_text)};
}

bool IsCertificateFit(std::string_view certificate, std::span<const std::string> hosts) {
  const Bio text(BIO_new_mem_buf(certificate.data(), static_cast<int>(certificate.size())));
  const Certificate parsed(PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr));
  std::time_t renew_by = std::time(nullptr) + kRenewalDays * kDaySeconds;
  const auto is_covered = [&](const std::string& host) {
    return (IsAddress(host)
                ? X509_check_ip_asc(parsed.get(), host.c_str(), 0)
                : X509_check_host(parsed.get(), host.data(), host.size(), 0, nullptr)) == 1;
  };
  return parsed != nullptr && X509_cmp_time(X509_get0_notAfter(parsed.get()), &renew_by) > 0 &&
         std::ranges::all_of(hosts, is_covered);
}

}  // namespace parallax::net

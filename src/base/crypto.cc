#include "base/crypto.h"

#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <random>

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "base/encoding.h"

namespace parallax {
namespace {

// These calls fail only if OpenSSL is broken, and carrying on would not be safe.
void Require(int openssl_result) {
  if (openssl_result != 1) std::abort();
}

const unsigned char* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

class Signer {
 public:
  bool has(std::string_view key) const { return key == key_; }

  std::string Sign(std::string_view key, std::string_view message) {
    if (has(key)) {
      Require(EVP_MAC_init(context_.get(), nullptr, 0, nullptr));
    } else {
      std::string digest = "SHA256";
      const std::array parameters = {
          OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
          OSSL_PARAM_construct_end()};
      key_ = key;
      Require(EVP_MAC_init(context_.get(), Unsigned(*key_), key_->size(), parameters.data()));
    }
    std::string signature(32, '\0');
    Require(EVP_MAC_update(context_.get(), Unsigned(message), message.size()));
    Require(EVP_MAC_final(context_.get(), reinterpret_cast<unsigned char*>(signature.data()),
                          nullptr, signature.size()));
    return signature;
  }

 private:
  std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> algorithm_{
      EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free};
  std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context_{
      EVP_MAC_CTX_new(algorithm_.get()), EVP_MAC_CTX_free};
  std::optional<std::string> key_;
};

std::mt19937_64 SeededGenerator() {
  const std::string bytes = RandomBytes(32);
  std::seed_seq seed(bytes.begin(), bytes.end());
  return std::mt19937_64(seed);
}

}  // namespace

std::string RandomBytes(std::size_t count) {
  std::string bytes(count, '\0');
  Require(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)));
  return bytes;
}

std::string RandomUuid() {
  thread_local std::mt19937_64 generator = SeededGenerator();
  std::string bytes;
  AppendLittleEndian(bytes, generator());
  AppendLittleEndian(bytes, generator());
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  std::string uuid;
  AppendUuid(uuid, bytes);
  return uuid;
}

std::string Sha256(std::string_view message) {
  std::string digest(32, '\0');
  Require(EVP_Digest(message.data(), message.size(),
                     reinterpret_cast<unsigned char*>(digest.data()), nullptr, EVP_sha256(),
                     nullptr));
  return digest;
}

std::string Digest(const char* algorithm, std::string_view message) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  std::size_t size = 0;
  Require(EVP_Q_digest(nullptr, algorithm, nullptr, message.data(), message.size(), digest.data(),
                       &size));
  return {digest.begin(), digest.begin() + size};
}

std::string Pbkdf2(const char* algorithm, std::string_view password, std::string_view salt,
                   int iterations) {
  const EVP_MD* digest = EVP_get_digestbyname(algorithm);
  std::string key(EVP_MD_get_size(digest), '\0');
  Require(PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()), Unsigned(salt),
                            static_cast<int>(salt.size()), iterations, digest,
                            static_cast<int>(key.size()),
                            reinterpret_cast<unsigned char*>(key.data())));
  return key;
}

std::string HmacSha256(std::string_view key, std::string_view message) {
  // Setting a key costs more than a signature does, and an account has four.
  thread_local std::array<Signer, 4> signers;
  thread_local std::size_t turns = 0;
  for (Signer& signer : signers) {
    if (signer.has(key)) return signer.Sign(key, message);
  }
  return signers[turns++ % signers.size()].Sign(key, message);
}

bool SecretsEqual(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace parallax

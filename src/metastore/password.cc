#include "metastore/password.h"

#include <vector>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"

namespace parallax::metastore {
namespace {

constexpr int kIterations = 210'000;
constexpr std::size_t kSaltBytes = 16;

std::string Hash(std::string_view password, int iterations, std::string_view salt) {
  return Formatted("pbkdf2-sha512${}${}${}", iterations, salt,
                   EncodeBase64(Pbkdf2("SHA512", password, salt, iterations)));
}

}  // namespace

std::string HashPassword(std::string_view password) {
  return Hash(password, kIterations, EncodeBase64(RandomBytes(kSaltBytes)));
}

bool IsPassword(std::string_view password, std::string_view hash) {
  std::vector<std::string_view> fields = Split(hash, '$');
  fields.resize(3);
  return SecretsEqual(Hash(password, ParseNumber<int>(fields[1]).value_or(kIterations), fields[2]),
                      hash);
}

}  // namespace parallax::metastore

#include "api/mongo/scram.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "lang/mongo/errors.h"

namespace parallax::api::mongo {
namespace {

// The least that drivers take. More would only slow them: a key is too long to be guessed.
constexpr int kIterations = 4096;
constexpr std::size_t kSaltBytes = 28;
constexpr std::size_t kNonceBytes = 24;

std::unexpected<Error> LoginFailed() {
  return lang::mongo::Refuse(lang::mongo::Code::kAuthenticationFailed, "Authentication failed.");
}

}  // namespace

Scram::Scram(const AccountKey& key) : key_(key), salt_(RandomBytes(kSaltBytes)) {}

// The message is "n,,n=USER,r=NONCE".
Result<Challenge> Scram::Begin(std::string_view client_first) const {
  const std::vector<std::string_view> parts = Split(client_first, ',');
  if (parts.size() < 4 || (parts[0] != "n" && parts[0] != "y") || !parts[2].starts_with("n=") ||
      !parts[3].starts_with("r=") || parts[3].size() == 2) {
    return LoginFailed();
  }
  const std::string_view user = parts[2].substr(2);
  const std::size_t header_bytes = parts[0].size() + parts[1].size() + 2;
  Challenge challenge{
      .header = std::string(client_first.substr(0, header_bytes)),
      .client_first = std::string(client_first.substr(header_bytes)),
      .nonce = std::string(parts[3]) + EncodeBase64(RandomBytes(kNonceBytes)),
      .knows_user = user == kUser && (parts[1].empty() || parts[1] == Formatted("a={}", user))};
  challenge.message = Formatted("{},s={},i={}", challenge.nonce, EncodeBase64(salt_), kIterations);
  return challenge;
}

Scram::Verifier Scram::VerifierOf(const Key& key) const {
  const std::scoped_lock lock(mutex_);
  Verifier& verifier = verifiers_[std::to_underlying(key.name)];
  if (verifier.key != &key) {
    const std::string salted = Pbkdf2("SHA256", key.text, salt_, kIterations);
    verifier = {&key, Sha256(HmacSha256(salted, "Client Key")), HmacSha256(salted, "Server Key")};
  }
  return verifier;
}

// The message is "c=HEADER,r=NONCE,p=PROOF".
Result<Admission> Scram::Finish(const Challenge& challenge, std::string_view client_final) const {
  const std::vector<std::string_view> parts = Split(client_final, ',');
  if (parts.size() < 3 || parts[0] != "c=" + EncodeBase64(challenge.header) ||
      parts[1] != challenge.nonce || !parts.back().starts_with("p=") || !challenge.knows_user) {
    return LoginFailed();
  }
  const std::string proof = DecodeBase64(parts.back().substr(2)).value_or("");
  client_final.remove_suffix(parts.back().size() + 1);
  const std::string transcript =
      Formatted("{},{},{}", challenge.client_first, challenge.message, client_final);
  const Key* key = key_.FindIf([&](const Key& each) {
    const Verifier verifier = VerifierOf(each);
    std::string client_key = HmacSha256(verifier.stored_key, transcript);
    if (proof.size() != client_key.size()) return false;
    std::ranges::transform(client_key, proof, client_key.begin(), std::bit_xor<char>());
    return SecretsEqual(Sha256(client_key), verifier.stored_key);
  });
  if (key == nullptr) return LoginFailed();
  return Admission{key, "v=" + EncodeBase64(HmacSha256(VerifierOf(*key).server_key, transcript))};
}

}  // namespace parallax::api::mongo

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace parallax {

// Fit for keys.
std::string RandomBytes(std::size_t count);

// A version 4 UUID. Unique but not secret: it comes from a fast generator seeded per thread.
std::string RandomUuid();

std::string Sha256(std::string_view message);

// Requires one of OpenSSL's default algorithms, such as "SHA512".
std::string Digest(const char* algorithm, std::string_view message);

// Fastest when a thread signs with the same key as it did last time.
std::string HmacSha256(std::string_view key, std::string_view message);

// A digest that stands for a password. The time it takes grows with `iterations`. Requires an
// algorithm that Digest takes.
std::string Pbkdf2(const char* algorithm, std::string_view password, std::string_view salt,
                   int iterations);

// Takes the same time wherever the first difference is.
bool SecretsEqual(std::string_view a, std::string_view b);

}  // namespace parallax

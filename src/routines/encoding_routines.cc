// Base64, percent-encoding, decompression, hashes, and numbers as text.

#include <algorithm>
#include <array>
#include <cmath>

#include <xxhash.h>
#include <zlib.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "routines/routine.h"

namespace parallax::routines {
namespace {

constexpr int kZlibFormat = MAX_WBITS;
constexpr int kGzipFormat = MAX_WBITS + 16;

Dynamic IfUtf8(std::optional<std::string> bytes) {
  return bytes && document::IsValidUtf8(*bytes) ? Dynamic(*std::move(bytes)) : Dynamic();
}

Out Base64ToArray(In a) {
  const std::optional<std::string> bytes = DecodeBase64(a.text(0));
  if (!bytes) return {};
  RETURN_IF_ERROR(a.CheckSize(plan::Wide{4} * bytes->size()));
  Array numbers;
  for (const unsigned char byte : *bytes) numbers.emplace_back(byte);
  return numbers;
}

Out ArrayToBase64(In a) {
  std::string bytes;
  for (const Dynamic& element : a.array(0)) {
    const auto* byte = element.get<Integer>();
    if (byte == nullptr || *byte < 0 || *byte > 255) return {};
    bytes += static_cast<char>(*byte);
  }
  return EncodeBase64(bytes);
}

Out Base64ToGuid(In a) {
  const std::string bytes = DecodeBase64(a.text(0)).value_or("");
  return bytes.size() == 16 ? Dynamic(plan::UuidFromBytes(bytes)) : Dynamic();
}

Out EncodeUrl(In a, Text space) {
  std::string encoded;
  for (const char& c : a.text(0)) {
    const Text one(&c, 1);
    const std::string escaped = Text("!*()").contains(c) ? std::string(one) : EncodePercent(one);
    encoded += c == ' ' ? space : escaped.size() > 1 ? Text(AsciiLower(escaped)) : one;
  }
  return encoded;
}

// A % that starts no escape stands for itself.
Out DecodeUrl(In a) {
  std::string decoded;
  for (Text rest = a.text(0); !rest.empty();) {
    const auto byte = rest[0] == '%' ? DecodePercent(rest.substr(0, 3)) : std::nullopt;
    decoded += byte ? byte->front() : rest[0] == '+' ? ' ' : rest[0];
    rest.remove_prefix(byte ? 3 : 1);
  }
  return IfUtf8(std::move(decoded));
}

Out Decompress(In a, int format) {
  std::string input = DecodeBase64(a.text(0)).value_or("");
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(input.data()),
                  .avail_in = static_cast<uInt>(input.size())};
  int status = inflateInit2(&stream, format);
  std::string output;
  std::array<char, 4096> buffer{};
  while (status == Z_OK && a.CheckSize(output.size())) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    status = inflate(&stream, Z_NO_FLUSH);
    output.append(buffer.data(), buffer.size() - stream.avail_out);
  }
  inflateEnd(&stream);
  RETURN_IF_ERROR(a.CheckSize(output.size()));
  return status == Z_STREAM_END ? IfUtf8(std::move(output)) : Dynamic();
}

Out HexDigest(In a, const char* algorithm) {
  return a.text(0).empty() ? "" : AsciiLower(EncodeHex(Digest(algorithm, a.text(0))));
}

// The second argument, if any, is a modulus.
Out Hash(In a, Text bytes) {
  const std::uint64_t hash = XXH64(bytes.data(), bytes.size(), 0);
  if (a.size() == 1) return hash;
  return a.integer(1) > 0 ? Dynamic(hash % a.integer(1)) : Dynamic();
}

Out HashInteger(In a) {
  std::string bytes;
  AppendLittleEndian(bytes, a.integer(0));
  return Hash(a, bytes);
}

// (bits, the fewest digits)
Out ToHex(In a) {
  return Formatted("{:0{}x}", static_cast<std::uint64_t>(a.integer(0)),
                   std::clamp<Integer>(a.integer(1), 1, 16));
}

Out FormatBytes(In a) {
  constexpr auto kUnits = std::to_array<Text>({"Bytes", "KB", "MB", "GB", "TB", "PB", "EB"});
  double size = a.real(0);
  const auto* unit = kUnits.begin();
  while (unit + 1 != kUnits.end() &&
         (a.text(2).empty() ? std::abs(size) >= 1024 : *unit != a.text(2))) {
    size /= 1024;
    ++unit;
  }
  if (!a.text(2).empty() && *unit != a.text(2)) return {};
  const double scale = std::pow(10.0, std::clamp<Integer>(a.integer(1), 0, 15));
  return Formatted("{} {}", std::round(size * scale) / scale, *unit);
}

constexpr auto kEncodingRoutines = std::to_array<Routine>({
    {"base64_encode_tostring", "text -> string",
     [](In a) -> Out { return EncodeBase64(a.text(0)); }},
    {"base64_decode_tostring", "string -> string",
     [](In a) -> Out { return IfUtf8(DecodeBase64(a.text(0))); }},
    {"base64_decode_toarray", "string -> dynamic", Base64ToArray},
    {"base64_encode_fromarray", "array -> string", ArrayToBase64},
    {"base64_decode_toguid", "string -> guid", Base64ToGuid},
    {"base64_encode_fromguid", "guid -> string",
     [](In a) -> Out { return EncodeBase64(plan::UuidToBytes(a.text(0))); }},
    {"url_encode", "string -> string", [](In a) { return EncodeUrl(a, "+"); }},
    {"url_encode_component", "string -> string", [](In a) { return EncodeUrl(a, "%20"); }},
    {"url_decode", "string -> string", DecodeUrl},
    {"gzip_decompress_from_base64_string", "string -> string",
     [](In a) { return Decompress(a, kGzipFormat); }},
    {"zlib_decompress_from_base64_string", "string -> string",
     [](In a) { return Decompress(a, kZlibFormat); }},
    {"hash_md5", "text -> string", [](In a) { return HexDigest(a, "MD5"); }},
    {"hash_sha1", "text -> string", [](In a) { return HexDigest(a, "SHA1"); }},
    {"hash_sha256", "text -> string", [](In a) { return HexDigest(a, "SHA256"); }},
    {"$hash", "string, long? -> long", [](In a) { return Hash(a, a.text(0)); }},
    {"$hash_integer", "long, long? -> long", HashInteger},
    {"$tohex", "long, long=1 -> string", ToHex},
    {"format_bytes", "real, long=0, string= -> string", FormatBytes},
});

}  // namespace

std::span<const Routine> EncodingRoutines() { return kEncodingRoutines; }

}  // namespace parallax::routines

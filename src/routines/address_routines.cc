// IPv4 and IPv6 addresses.

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>

#include <arpa/inet.h>

#include "base/format.h"
#include "base/text.h"
#include "routines/routine.h"

namespace parallax::routines {
namespace {

using Bits = unsigned __int128;

constexpr Integer kIpv4Start = 96;  // An IPv4 address is held as ::ffff:a.b.c.d.

struct Network {
  Bits Masked(Integer length) const { return length == 0 ? 0 : bits & ~Bits{0} << (128 - length); }
  std::uint32_t ipv4() const { return static_cast<std::uint32_t>(Masked(prefix)); }
  bool Contains(const Network& other) const {
    return other.prefix >= prefix && other.Masked(prefix) == Masked(prefix);
  }

  Bits bits = 0;
  Integer prefix = 128;
  bool is_ipv4 = false;  // As it was written.
};

enum class Family : std::uint8_t { kIpv4, kEither };

std::optional<std::uint32_t> ParseQuad(Text text) {
  const std::vector<Text> parts = Split(text.substr(0, 16), '.');
  if (parts.size() != 4) return std::nullopt;
  std::uint32_t bits = 0;
  for (const Text part : parts) {
    const auto byte = ParseNumber<std::uint8_t>(part);
    if (!byte || part.size() > 3) return std::nullopt;
    bits = bits << 8 | *byte;
  }
  return bits;
}

std::string FormatQuad(std::uint32_t bits) {
  return Formatted("{}.{}.{}.{}", bits >> 24, bits >> 16 & 255, bits >> 8 & 255, bits & 255);
}

// An address, and perhaps a slash and the length of its prefix.
std::optional<Network> ParseNetwork(Text text, Family family) {
  text = TrimWhitespace(text);
  const Text address = text.substr(0, text.find('/'));
  Network network{.is_ipv4 = !address.contains(':')};
  if (!network.is_ipv4 && family == Family::kIpv4) return std::nullopt;
  // ::a.b.c.d is another way to write an IPv4 address.
  const std::optional<std::uint32_t> quad =
      ParseQuad(address.substr(address.starts_with("::") ? 2 : 0));
  std::string bytes(16, '\0');
  if (quad) {
    network.bits = Bits{0xFFFF} << 32 | *quad;
  } else if (!address.contains('\0') &&
             inet_pton(AF_INET6, std::string(address).c_str(), bytes.data()) == 1) {
    for (const unsigned char byte : bytes) network.bits = network.bits << 8 | byte;
  } else {
    return std::nullopt;
  }
  if (address.size() == text.size()) return network;
  const auto length = ParseNumber<std::uint8_t>(text.substr(address.size() + 1));
  network.prefix = length.value_or(255) + (quad ? kIpv4Start : 0);
  return network.prefix <= 128 ? std::optional(network) : std::nullopt;
}

// The argument at `index`, with a prefix no longer than that at `length_index`, if there is one.
std::optional<Network> NetworkAt(In a, std::size_t index, std::size_t length_index, Family family) {
  std::optional<Network> network = ParseNetwork(a.text(index), family);
  if (!network || length_index >= a.size()) return network;
  const Integer length = a.integer(length_index);
  const bool counts_ipv4 = family == Family::kIpv4 || (network->is_ipv4 && length <= 32);
  const Integer start = counts_ipv4 ? kIpv4Start : 0;
  if (length < 0 || length > 128 - start) return std::nullopt;
  network->prefix = std::min(network->prefix, start + length);
  return network;
}

std::optional<int> Compare(In a, Family family) {
  const std::optional<Network> x = NetworkAt(a, 0, 2, family);
  const std::optional<Network> y = NetworkAt(a, 1, 2, family);
  if (!x || !y) return std::nullopt;
  const Integer prefix = std::min(x->prefix, y->prefix);
  return x->Masked(prefix) < y->Masked(prefix) ? -1 : x->Masked(prefix) > y->Masked(prefix) ? 1 : 0;
}

template <Family kFamily>
Out IsMatch(In a) {
  return Compare(a, kFamily).transform([](int order) { return order == 0; });
}

template <Family kFamily>
Out IsInRange(In a) {
  const std::optional<Network> address = ParseNetwork(a.text(0), kFamily);
  if (!address) return {};
  Dynamic answer = false;
  for (const Dynamic* written : a.Flatten(1)) {
    const std::optional<Network> range = ParseNetwork(written->ToString(), kFamily);
    if (range && range->Contains(*address)) return true;
    if (!range) answer = {};
  }
  return answer;
}

Out IsPrivate(In a) {
  return ParseNetwork(a.text(0), Family::kIpv4).transform([](const Network& address) {
    return std::ranges::any_of(
        std::array{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"},
        [&](Text range) { return ParseNetwork(range, Family::kIpv4)->Contains(address); });
  });
}

Out ParseIpv4(In a) { return NetworkAt(a, 0, 1, Family::kIpv4).transform(&Network::ipv4); }

Out ParseIpv6(In a) {
  const std::optional<Network> network = NetworkAt(a, 0, 1, Family::kEither);
  if (!network) return {};
  std::string text = Formatted("{:032x}", network->Masked(network->prefix));
  for (std::size_t at = 28; at > 0; at -= 4) text.insert(at, ":");
  return text;
}

// The address may be a number.
Out FormatIpv4(In a, bool with_prefix) {
  const auto number = ParseNumber<std::uint32_t>(a.text(0));
  std::optional<Network> network =
      ParseNetwork(number ? FormatQuad(*number) : a.text(0), Family::kIpv4);
  if (!network || a.integer(1) < 0 || a.integer(1) > 32) return {};
  network->prefix = std::min(network->prefix, kIpv4Start + a.integer(1));
  const std::string text = FormatQuad(network->ipv4());
  return with_prefix ? Formatted("{}/{}", text, network->prefix - kIpv4Start) : text;
}

Out RangeToCidrList(In a) {
  const auto first = ParseQuad(a.text(0));
  const auto last = ParseQuad(a.text(1));
  if (!first || !last) return {};
  Array blocks;
  const std::uint64_t end = std::uint64_t{std::max(*first, *last)} + 1;
  for (std::uint64_t at = std::min(*first, *last); at < end;) {
    const int free_bits = std::min(std::countr_zero(at), std::bit_width(end - at) - 1);
    blocks.emplace_back(Formatted("{}/{}", FormatQuad(at), 32 - free_bits));
    at += std::uint64_t{1} << free_bits;
  }
  return blocks;
}

// Whether some address in the text, set off from any letters and digits, is one of those sought.
// A prefix is whole numbers, each followed by its dot.
Out HasIpv4(In a, bool takes_prefixes) {
  const Text text = a.text(0);
  const auto is_letter_at = [&](std::size_t at) {
    return at < text.size() && std::isalpha(static_cast<unsigned char>(text[at])) != 0;
  };
  const std::vector<const Dynamic*> sought = a.Flatten(1);
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    start = std::min(text.find_first_of("0123456789", start), text.size());
    end = std::min(text.find_first_not_of("0123456789.", start), text.size());
    Text address = text.substr(start, end - start);
    const bool ends_sentence = address.ends_with('.');
    if (ends_sentence) address.remove_suffix(1);
    if (is_letter_at(start - 1) || (!ends_sentence && is_letter_at(end))) continue;
    if (ParseQuad(address) && std::ranges::any_of(sought, [&](const Dynamic* each) {
          const std::string wanted = each->ToString();
          return takes_prefixes && wanted.ends_with('.') ? address.starts_with(wanted)
                                                         : address == wanted;
        })) {
      return true;
    }
  }
  return false;
}

using enum Family;

constexpr auto kAddressRoutines = std::to_array<Routine>({
    {"parse_ipv4", "string -> long", ParseIpv4},
    {"parse_ipv4_mask", "string, long -> long", ParseIpv4},
    {"parse_ipv6", "string -> string", ParseIpv6},
    {"parse_ipv6_mask", "string, long -> string", ParseIpv6},
    {"format_ipv4", "text, long=32 -> string", [](In a) { return FormatIpv4(a, false); }},
    {"format_ipv4_mask", "text, long=32 -> string", [](In a) { return FormatIpv4(a, true); }},
    {"ipv4_compare", "string, string, long? -> long",
     [](In a) -> Out { return Compare(a, kIpv4); }},
    {"ipv6_compare", "string, string, long? -> long",
     [](In a) -> Out { return Compare(a, kEither); }},
    {"ipv4_is_match", "string, string, long? -> bool", IsMatch<kIpv4>},
    {"ipv6_is_match", "string, string, long? -> bool", IsMatch<kEither>},
    {"ipv4_is_in_range", "string, dynamic -> bool", IsInRange<kIpv4>},
    {"ipv6_is_in_range", "string, dynamic -> bool", IsInRange<kEither>},
    {"ipv4_is_in_any_range", "string, dynamic, dynamic... -> bool", IsInRange<kIpv4>},
    {"ipv6_is_in_any_range", "string, dynamic, dynamic... -> bool", IsInRange<kEither>},
    {"ipv4_is_private", "string -> bool", IsPrivate},
    {"ipv4_netmask_suffix", "string -> long",
     [](In a) -> Out {
       return ParseNetwork(a.text(0), kIpv4).transform([](const Network& network) {
         return network.prefix - kIpv4Start;
       });
     }},
    {"ipv4_range_to_cidr_list", "string, string -> dynamic", RangeToCidrList},
    {"has_ipv4", "string, dynamic -> bool", [](In a) { return HasIpv4(a, false); }},
    {"has_any_ipv4", "string, dynamic, dynamic... -> bool", [](In a) { return HasIpv4(a, false); }},
    {"has_ipv4_prefix", "string, dynamic -> bool", [](In a) { return HasIpv4(a, true); }},
    {"has_any_ipv4_prefix", "string, dynamic, dynamic... -> bool",
     [](In a) { return HasIpv4(a, true); }},
});

}  // namespace

std::span<const Routine> AddressRoutines() { return kAddressRoutines; }

}  // namespace parallax::routines

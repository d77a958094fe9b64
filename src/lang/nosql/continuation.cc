#include "lang/nosql/continuation.h"

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"

namespace parallax::lang::nosql {
namespace {

std::string Mark(bool is_sorted, std::uint32_t shape) {
  return is_sorted ? Formatted("s{:x}", shape) : "k";
}

}  // namespace

Result<Continuation> Continuation::Parse(std::string_view token, bool is_sorted,
                                         std::uint32_t shape) {
  constexpr std::uint64_t kMost = std::uint64_t{1} << 47;  // So that no sum or date overflows.
  if (const auto fields = Split(token, '.');
      fields.size() == 5 && fields[0] == Mark(is_sorted, shape)) {
    const auto number = [&](std::size_t index) {
      return ParseNumber<std::uint64_t>(fields[index]).value_or(kMost);
    };
    auto key = DecodeBase64(fields[4]);
    if (key && number(1) < kMost && number(2) < kMost && number(3) < kMost) {
      return Continuation{is_sorted, shape,     *std::move(key),
                          number(1), number(2), Timestamp(std::chrono::milliseconds(number(3)))};
    }
  }
  return Fail(ErrorCode::kInvalidArgument, "the continuation is not a token of this query");
}

std::string Continuation::ToString() const {
  return Formatted("{}.{}.{}.{}.{}", Mark(is_sorted, shape), ties, rows_before,
                   now.time_since_epoch().count(), EncodeBase64(key));
}

}  // namespace parallax::lang::nosql

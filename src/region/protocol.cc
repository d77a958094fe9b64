#include "region/protocol.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/packing.h"
#include "base/text.h"
#include "net/http_client.h"
#include "region/terms.h"
#include "store/replication.h"

namespace parallax::region {
namespace {

constexpr std::string_view kPrimaryNote = "local/primary";
static_assert(kPrimaryNote.starts_with(store::kLocalNotePrefix));

// Changes with this protocol, and with the layout of the store.
constexpr std::string_view kPageMark = "parallax commits 1";

constexpr std::size_t kLongestName = 64;
constexpr std::size_t kLongestEndpoint = 300;

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [punctuation](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.contains(c);
  });
}

}  // namespace

Status Location::CheckName(std::string_view name) {
  if (!TrimWhitespace(name).empty() && name.size() <= kLongestName && IsMadeOf(name, " -_"))
    return {};
  return Fail(ErrorCode::kInvalidArgument,
              "a region's name must be 1 to {} letters, digits, spaces, hyphens and underscores",
              kLongestName);
}

Result<std::string> Location::CheckEndpoint(std::string_view endpoint) {
  if (endpoint.size() > kLongestEndpoint || !IsMadeOf(endpoint, ":/.-_[]"))
    return Fail(ErrorCode::kInvalidArgument, "an endpoint must be such as https://host:8081");
  RETURN_IF_ERROR(net::HttpClient::Make({.endpoint = std::string(endpoint)}));
  return std::string(endpoint) + (endpoint.ends_with('/') ? "" : "/");
}

Result<Location> Location::LoadPrimary(const store::Store& store) {
  ASSIGN_OR_RETURN(const auto note, store.ReadNote(kPrimaryNote));
  if (!note) return Location();
  Unpacker fields(*note);
  return Location{std::string(fields.Bytes()), std::string(fields.Bytes())};
}

Status Location::SaveAsPrimary(store::Store& store) const {
  return store.WriteNote(kPrimaryNote, Packer().Bytes(name).Bytes(endpoint).Finish());
}

Result<Position> Position::Of(const store::Store& store) {
  const store::Sequence sequence = store.committed();  // First, or it could be past the term's end.
  ASSIGN_OR_RETURN(std::string term, LastTerm(store));
  return Position{store.replication().epochs().back().id, std::move(term), sequence};
}

std::string Position::Target(std::string_view region, std::string_view action) const {
  return Formatted("/api/regions/{}{}?epoch={}&term={}&after={}", EncodePercent(region), action,
                   EncodePercent(epoch), EncodePercent(term), sequence);
}

std::string Page::Encode() const {
  Packer packer;
  packer.Bytes(kPageMark).Bytes(primary_name).Number(static_cast<std::int64_t>(committed));
  return packer.Number(held.count()).Bytes(commits).Finish();
}

Result<Page> Page::Decode(std::string_view bytes) {
  Unpacker fields(bytes);
  const bool is_marked = fields.Bytes() == kPageMark;
  Page page{std::string(fields.Bytes()), static_cast<store::Sequence>(fields.Number()),
            std::chrono::microseconds(fields.Number()), std::string(fields.Bytes())};
  if (is_marked && Location::CheckName(page.primary_name)) return page;
  return Fail(ErrorCode::kUnsupported, "the primary is not a Parallax server of this version");
}

}  // namespace parallax::region

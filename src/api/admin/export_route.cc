#include "api/admin/export_route.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/limits.h"
#include "document/extended_json.h"
#include "document/parser.h"

namespace parallax::api::admin {

Status SendDocuments(const store::Store& store, store::ContainerId container,
                     const net::Request& request, const std::stop_token& stop) {
  constexpr std::size_t kPieceBytes = 256 * limits::kKibibyte;
  ASSIGN_OR_RETURN(const auto snapshot, store.TakeSnapshot(container));
  std::string piece;
  std::string buffer;
  Status sent;
  const auto add = [&](std::string_view /*key*/, const store::Stamp&, std::string_view body) {
    const auto start = std::ssize(piece);
    piece +=
        document::IsBson(body) ? document::AsExactJson(bson::Value::Object(body), buffer) : body;
    // A body may keep the layout of its nested values. In a string, these would be escaped.
    std::replace_if(
        piece.begin() + start, piece.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
    piece += '\n';
    if (piece.size() < kPieceBytes) return true;
    sent = request.send_piece(piece, stop);
    piece.clear();
    return sent.has_value();
  };
  RETURN_IF_ERROR(snapshot->Scan(std::array{store::KeySpan()}, add));
  RETURN_IF_ERROR(sent);
  return request.send_piece(piece, stop);
}

}  // namespace parallax::api::admin

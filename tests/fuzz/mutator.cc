#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "fuzz.h"

namespace parallax::fuzz {
namespace {

// A call is a word with its arguments, and a name is a word or a string before a bracket or a
// colon.
enum class PieceKind : std::uint8_t { kWord, kName, kNumber, kString, kGroup, kCall };

struct Piece {
  PieceKind kind;
  std::size_t start;
  std::size_t size;
};

constexpr auto kExtremes =
    std::to_array<std::string_view>({"0",
                                     "-1",
                                     "1",
                                     "38",
                                     "255",
                                     "65536",
                                     "-100",
                                     "2147483647",
                                     "-2147483648",
                                     "4294967296",
                                     "9007199254740993",
                                     "9223372036854775807",
                                     "-9223372036854775807",
                                     "-9223372036854775808",
                                     "18446744073709551616",
                                     "99999999999999999999999999999999999999",
                                     "0.5",
                                     "-0.0",
                                     "1e19",
                                     "1e308",
                                     "-1e308",
                                     "5e-324",
                                     "null",
                                     "\"\"",
                                     "\"😀é\""});

std::size_t EndOfToken(std::string_view text, std::size_t at) {
  const auto is_in_word = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '$' || c == '@' || c >= 0x80;
  };
  if (text[at] == '"' || text[at] == '\'')
    return std::min(text.find(text[at], at + 1), text.size() - 1) + 1;
  return std::ranges::find_if_not(text.substr(at), is_in_word) - text.begin();
}

PieceKind KindOfToken(std::string_view token, std::string_view after) {
  if (after.starts_with('(') || after.starts_with(':')) return PieceKind::kName;
  if (token[0] == '"' || token[0] == '\'') return PieceKind::kString;
  return token[0] >= '0' && token[0] <= '9' ? PieceKind::kNumber : PieceKind::kWord;
}

std::vector<Piece> FindPieces(std::string_view text) {
  std::vector<Piece> pieces;
  std::vector<Piece> open;
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t end = EndOfToken(text, at); end > at) {
      pieces.emplace_back(KindOfToken(text.substr(at), text.substr(end)), at, end - at);
      at = end;
      continue;
    }
    if (text[at] == '(' && !pieces.empty() && pieces.back().start + pieces.back().size == at) {
      open.emplace_back(PieceKind::kCall, pieces.back().start, 0);
    } else if (std::string_view("([{").contains(text[at])) {
      open.emplace_back(PieceKind::kGroup, at, 0);
    } else if (std::string_view(")]}").contains(text[at]) && !open.empty()) {
      pieces.emplace_back(open.back().kind, open.back().start, at + 1 - open.back().start);
      open.pop_back();
    }
    ++at;
  }
  return pieces;
}

// The short pieces that have been seen, by kind.
class Vocabulary {
 public:
  void Learn(PieceKind kind, std::string_view text) {
    constexpr std::size_t kMostBytes = 120;
    constexpr std::size_t kMostPieces = 20'000;
    std::vector<std::string_view>& list = lists_[std::to_underlying(kind)];
    if (text.size() > kMostBytes || list.size() == kMostPieces) return;
    if (const auto [known, is_new] = known_.emplace(kind, text); is_new)
      list.emplace_back(known->second);
  }

  std::string_view Pick(PieceKind kind, std::size_t chance) const {
    const std::vector<std::string_view>& list = lists_[std::to_underlying(kind)];
    return list.empty() ? "" : list[chance % list.size()];
  }

 private:
  std::set<std::pair<PieceKind, std::string>> known_;
  std::array<std::vector<std::string_view>, std::to_underlying(PieceKind::kCall) + 1> lists_;
};

}  // namespace

std::string MutateTokens(std::string_view text, unsigned seed) {
  static Vocabulary vocabulary;
  std::minstd_rand random(seed);
  const std::vector<Piece> pieces = FindPieces(text);
  if (pieces.empty()) return std::string(text);
  const auto any_piece = [&] { return pieces[random() % pieces.size()]; };
  const auto text_of = [&](const Piece& piece) { return text.substr(piece.start, piece.size); };
  for (int i = 0; i < 4; ++i) {
    const Piece piece = any_piece();
    vocabulary.Learn(piece.kind, text_of(piece));
  }

  // Most words are keywords, which little else can stand for.
  Piece old = any_piece();
  if (old.kind == PieceKind::kWord) old = any_piece();
  const std::size_t way = random() % 8;
  std::string_view replacement = vocabulary.Pick(old.kind, random());
  if (way == 0) {
    replacement = text_of(any_piece());
  } else if (way == 1) {
    replacement = vocabulary.Pick(any_piece().kind, random());
  } else if (old.kind == PieceKind::kNumber || (way == 2 && old.kind != PieceKind::kName)) {
    replacement = kExtremes[random() % kExtremes.size()];
  }
  return std::string(text).replace(old.start, old.size, replacement);
}

}  // namespace parallax::fuzz

#include "region/terms.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/packing.h"

namespace parallax::region {
namespace {

constexpr std::string_view kTermsNote = "region/terms";
constexpr std::size_t kMostTerms = 256;
constexpr std::size_t kTermIdBytes = 6;

struct Term {
  std::string id;
  store::Sequence after = 0;
};

// Oldest first.
Result<std::vector<Term>> ReadTerms(const store::Store& store) {
  ASSIGN_OR_RETURN(const std::optional<std::string> note, store.ReadNote(kTermsNote));
  std::vector<Term> terms;
  if (!note) return terms;
  for (Unpacker fields(*note); !fields.empty();)
    terms.push_back({std::string(fields.Bytes()), static_cast<store::Sequence>(fields.Number())});
  return terms;
}

}  // namespace

Status BeginTerm(store::Store& store) {
  ASSIGN_OR_RETURN(std::vector<Term> terms, ReadTerms(store));
  if (terms.size() == kMostTerms) terms.erase(terms.begin());
  terms.emplace_back(EncodeHex(RandomBytes(kTermIdBytes)), store.committed());
  Packer note;
  for (const Term& term : terms) note.Bytes(term.id).Number(static_cast<std::int64_t>(term.after));
  return store.WriteNote(kTermsNote, note.Finish());
}

Result<std::string> LastTerm(const store::Store& store) {
  ASSIGN_OR_RETURN(const std::vector<Term> terms, ReadTerms(store));
  return terms.empty() ? "" : terms.back().id;
}

Result<std::optional<store::Sequence>> EndOfTerm(const store::Store& store, std::string_view id) {
  ASSIGN_OR_RETURN(const std::vector<Term> terms, ReadTerms(store));
  const auto term = std::ranges::find(terms, id, &Term::id);
  if (term == terms.end())
    return terms.size() == kMostTerms ? std::optional(terms.front().after) : std::nullopt;
  return term + 1 == terms.end() ? store.committed() : (term + 1)->after;
}

}  // namespace parallax::region

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "store/catalog.h"
#include "store/transaction.h"

namespace parallax::store {

// A document's `_rid` and `_etag` come from the sequence at which it commits, so a script that
// writes one is shown provisional values, and may copy them anywhere. They are random and as long
// as the true ones, so they can be found in any text and overwritten once those are known.
class ProvisionalNames {
 public:
  struct Mention {
    std::size_t offset = 0;
    const Transaction::Slot* slot = nullptr;
    bool is_rid = false;
  };

  // Of a transaction that has made its last write. The container must last until it is staged.
  ProvisionalNames(const Container& container, const Transaction& transaction);

  std::vector<Mention> FindIn(std::string_view text) const;

  // Requires that the transaction has its true stamps.
  static void Overwrite(const Container& container, const std::vector<Mention>& mentions,
                        std::string& text);

  // Arranges for the documents that the transaction writes to be corrected as it commits. Fails if
  // a key holds a provisional name, since a key is needed before the commit.
  [[nodiscard]] Status CorrectOnCommit(Transaction& transaction) const;

 private:
  const Container& container_;
  StringMap<const Transaction::Slot*> slots_by_name_;
};

}  // namespace parallax::store

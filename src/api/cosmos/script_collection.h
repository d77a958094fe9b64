#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

#include "api/cosmos/call.h"
#include "api/cosmos/document_write.h"
#include "base/text.h"
#include "script/script.h"
#include "store/transaction.h"

namespace parallax::api::cosmos {

// One partition, as the scripts of one transaction see it. What it is given must outlive it.
class ScriptCollection final : public script::Collection {
 public:
  ScriptCollection(const Call& call, const store::PartitionKey& partition,
                   store::Transaction& transaction, script::Deadline deadline)
      : call_(call), partition_(partition), transaction_(transaction), deadline_(deadline) {}

  std::string self_link() const override;
  std::string name_link() const override;
  bool has_room() const override;
  Result<Reply> Perform(const Request& request) override;

  // Makes a write, and gives the document that it leaves.
  [[nodiscard]] Result<Reply> Apply(const DocumentWrite& write);

  std::size_t charge() const { return charge_; }

 private:
  [[nodiscard]] Result<Reply> Dispatch(const Request& request);
  [[nodiscard]] Result<Reply> Read(const Request& request);
  [[nodiscard]] Result<Reply> Write(DocumentWrite::Kind kind, const Request& request);
  [[nodiscard]] Result<Reply> Query(const Request& request, std::string_view query_json);

  [[nodiscard]] Status CheckCollectionLink(std::string_view link) const;
  [[nodiscard]] Result<store::DocumentKey> KeyOfLink(std::string_view link);
  [[nodiscard]] Result<store::DocumentKey> KeyOfRid(store::Sequence created);

  // Reads through the transaction, and counts what that has to keep.
  [[nodiscard]] Result<const store::Document*> Touch(const store::DocumentKey& key);
  std::string Show(const store::Document& document) const;

  const Call& call_;
  const store::PartitionKey& partition_;
  store::Transaction& transaction_;
  const script::Deadline deadline_;

  std::unordered_map<store::Sequence, store::DocumentKey> keys_by_creation_;  // Of those touched.
  StringMap<std::size_t> bytes_by_key_;  // The most that each has held.
  std::size_t bytes_ = 0;
  std::size_t charge_ = 1;
};

}  // namespace parallax::api::cosmos

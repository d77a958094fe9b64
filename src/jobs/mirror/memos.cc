#include "jobs/mirror/memos.h"

#include "base/packing.h"

namespace parallax::jobs::mirror {

std::string MemoPrefix(JobId job) { return "mirror/" + std::to_string(job) + "/"; }

std::string MemoName(JobId job, Memo kind, std::string_view name) {
  return (MemoPrefix(job) + static_cast<char>(kind)).append(name);
}

Result<std::string_view> Memos::Read(Memo kind, std::string_view name) {
  ASSIGN_OR_RETURN(const std::string* value, transaction_.ReadMemo(MemoName(job_, kind, name)));
  return value != nullptr ? std::string_view(*value) : std::string_view();
}

Status Memos::Write(Memo kind, std::string_view name, std::string value) {
  ASSIGN_OR_RETURN(const std::string_view current, Read(kind, name));
  if (current == value) return {};
  return transaction_.WriteMemo(MemoName(job_, kind, name),
                                value.empty() ? std::nullopt : std::optional(std::move(value)));
}

Result<std::string> ReadMemo(const store::Snapshot& target, JobId job, Memo kind,
                             std::string_view name) {
  ASSIGN_OR_RETURN(std::optional<store::Document> memo,
                   target.Read(store::DocumentKey::OfMemo(MemoName(job, kind, name)).bytes));
  return memo ? std::move(memo->body) : std::string();
}

std::string Progress::Encode() const {
  Packer out;
  out.Number(static_cast<std::int64_t>(checkpoint)).Number(static_cast<std::int64_t>(built_at));
  return out.Number(problems).Number(problems_ever).Bytes(next_to_retry).Finish();
}

Progress Progress::Decode(std::string_view memo) {
  Unpacker in(memo);
  return {static_cast<store::Sequence>(in.Number()), static_cast<store::Sequence>(in.Number()),
          in.Number(), in.Number(), std::string(in.Bytes())};
}

}  // namespace parallax::jobs::mirror

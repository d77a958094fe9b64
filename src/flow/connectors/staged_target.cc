#include "flow/connectors/staged_target.h"

#include <chrono>

#include "feed/sleep.h"

// The memo holds the progress and then, part way through a load, the next progress and block.
namespace parallax::flow {

Result<Progress> StagedTarget::Open(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::optional<std::string> kept, ReadMemo());
  const std::string text = kept.value_or("");
  Unpacker memo(text);
  progress_ = Progress::Decode(memo.Bytes());
  if (memo.empty()) return progress_;
  const Progress next = Progress::Decode(memo.Bytes());
  const auto spool = Spool::Reopen(services_.spool_folder / owner_);
  if (!spool) {
    RETURN_IF_ERROR(Save(progress_));
    return WithContext("a write that was under way cannot be finished", spool.error());
  }
  RETURN_IF_ERROR(DrainFrom(**spool, static_cast<std::size_t>(memo.Number()), next, stop));
  return progress_;
}

Status StagedTarget::AwaitRoom(store::ContainerId container, const std::stop_token& stop) const {
  constexpr auto kPause = std::chrono::milliseconds(500);
  constexpr int kMostPauses = 120;
  for (int pauses = 0; !stop.stop_requested(); ++pauses) {
    Status admitted = services_.admit_write(container);
    if (admitted || pauses == kMostPauses) return admitted;
    feed::SleepUntil(std::chrono::steady_clock::now() + kPause, stop);
  }
  return Fail(ErrorCode::kCancelled, "the job was stopped");
}

std::unique_ptr<Spool> StagedTarget::NewSpool() const {
  return std::make_unique<Spool>(services_.spool_folder / owner_, 1);
}

Status StagedTarget::Drain(Spool& spool, const Progress& next, const std::stop_token& stop) {
  RETURN_IF_ERROR(spool.Finish(/*is_durable=*/true));
  return spool.blocks() == 0 ? Save(next) : DrainFrom(spool, 0, next, stop);
}

Status StagedTarget::Save(const Progress& progress) {
  RETURN_IF_ERROR(Apply({}, Packer().Bytes(progress.Encode()).Finish()));
  progress_ = progress;
  return {};
}

Status StagedTarget::DrainFrom(Spool& spool, std::size_t first, const Progress& next,
                               const std::stop_token& stop) {
  Progress meanwhile = progress_;
  if (next.layout != 0) meanwhile.layout = Progress::kSpoiled;
  spool.SetKept(true);
  for (std::size_t i = first; i < spool.blocks(); ++i) {
    RETURN_IF_ERROR(AwaitRoom(container(), stop));
    Packer memo;
    if (i + 1 < spool.blocks()) {
      memo.Bytes(meanwhile.Encode()).Bytes(next.Encode()).Number(static_cast<std::int64_t>(i + 1));
    } else {
      memo.Bytes(next.Encode());
    }
    ASSIGN_OR_RETURN(const std::string block, spool.Read(i));
    const Status applied = Apply(block, memo.Finish());
    if (applied) continue;
    // A row that is refused would be refused again, so the rest of the load is given up.
    if (!MayPass(applied.error()) && (i == 0 || Save(meanwhile))) spool.SetKept(false);
    return applied;
  }
  spool.SetKept(false);
  progress_ = next;
  return {};
}

}  // namespace parallax::flow

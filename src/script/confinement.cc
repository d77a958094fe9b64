#include "script/confinement.h"

#include <atomic>
#include <cstdlib>
#include <utility>

#include <sys/syscall.h>
#include <unistd.h>

namespace parallax::script {
namespace {

// Null whenever it would be unsafe to jump.
constinit thread_local Confinement* volatile active = nullptr;

// The fences keep the compiler from moving work across the moment at which a signal may strike.
void SetActive(Confinement* confinement) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  active = confinement;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

}  // namespace

Confinement::Confinement(std::size_t memory_bytes) : memory_bytes_(memory_bytes) {
  static const bool kHasHandler = [] {
    struct sigaction action{};
    action.sa_sigaction = OnTimer;
    // A handler that jumps never returns to unblock its signal, so it must not be blocked.
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER;
    return sigaction(SIGRTMIN, &action, nullptr) == 0;
  }();
  sigevent event{};
  event.sigev_value.sival_ptr = this;
  event.sigev_signo = SIGRTMIN;
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  has_timer_ = kHasHandler && timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
}

Confinement::~Confinement() {
  if (has_timer_) timer_delete(timer_);
  for (Block* block = blocks_.next; block != &blocks_;)
    std::free(std::exchange(block, block->next));
}

Confinement::Ending Confinement::Run(Deadline deadline, const std::function<void()>& code) {
  if (!has_timer_) return Ending::kNoTimer;
  const std::chrono::nanoseconds time_left = deadline - Deadline::clock::now();
  if (time_left.count() <= 0) return Ending::kOutOfTime;
  is_overdue_ = 0;
  SetTimer(time_left);
  if (sigsetjmp(way_out_, 0) == 0) {
    Resume();
    code();
    Pause();
  }
  SetTimer({});
  return ending_;
}

void Confinement::Abandon(Ending why) {
  Pause();
  ending_ = why;
  siglongjmp(way_out_, 1);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it pairs with Resume.
void Confinement::Pause() { SetActive(nullptr); }

void Confinement::Resume() {
  SetActive(this);
  if (is_overdue_ != 0) Abandon(Ending::kOutOfTime);
}

Confinement* Confinement::Active() { return active; }

void* Confinement::Reallocate(void* memory, std::size_t bytes) {
  const std::size_t total = bytes_in_use_ - SizeOf(memory) + bytes;
  if (bytes > memory_bytes_ || total > memory_bytes_) Abandon(Ending::kOutOfMemory);
  Pause();
  if (!claim_.Covers(total)) room_ = claim_.Resize(total);
  if (!room_) Abandon(Ending::kOutOfMemory);
  Block* old = memory == nullptr ? nullptr : static_cast<Block*>(memory) - 1;
  if (old != nullptr) Unlink(old);
  auto* block = static_cast<Block*>(std::realloc(old, sizeof(Block) + bytes));
  if (block == nullptr) {
    std::free(old);
    Abandon(Ending::kOutOfMemory);
  }
  block->bytes = bytes;
  Link(block);
  Resume();
  return block + 1;
}

void Confinement::Free(void* memory) {
  if (memory == nullptr) return;
  Pause();
  Block* block = static_cast<Block*>(memory) - 1;
  Unlink(block);
  std::free(block);
  Resume();
}

std::size_t Confinement::SizeOf(const void* memory) {
  return memory == nullptr ? 0 : (static_cast<const Block*>(memory) - 1)->bytes;
}

void Confinement::OnTimer(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_TIMER) return;
  auto* overdue = static_cast<Confinement*>(info->si_value.sival_ptr);
  overdue->is_overdue_ = 1;
  if (active == overdue) overdue->Abandon(Ending::kOutOfTime);
}

void Confinement::SetTimer(std::chrono::nanoseconds delay) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(delay);
  const itimerspec once{.it_value = {seconds.count(), (delay - seconds).count()}};
  timer_settime(timer_, 0, &once, nullptr);
}

void Confinement::Link(Block* block) {
  block->previous = &blocks_;
  block->next = blocks_.next;
  block->next->previous = block;
  blocks_.next = block;
  bytes_in_use_ += sizeof(Block) + block->bytes;
}

void Confinement::Unlink(const Block* block) {
  block->previous->next = block->next;
  block->next->previous = block->previous;
  bytes_in_use_ -= sizeof(Block) + block->bytes;
}

}  // namespace parallax::script

// The linker sends localtime_r here. It is the one call of QuickJS's that takes a lock, and it
// would also tell scripts the host's time zone.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" std::tm* __real_localtime_r(const std::time_t* time, std::tm* fields);
extern "C" std::tm* __wrap_localtime_r(const std::time_t* time, std::tm* fields) {
  parallax::script::Confinement* confinement = parallax::script::Confinement::Active();
  if (confinement == nullptr) return __real_localtime_r(time, fields);
  confinement->Pause();
  *fields = {};
  std::tm* result = gmtime_r(time, fields);
  confinement->Resume();
  return result;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

#pragma once

#include <csetjmp>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <functional>

#include "base/memory.h"
#include "script/sandbox.h"

namespace parallax::script {

// Runs C code under hard limits of time and memory, by abandoning it wherever it has got to.
// QuickJS's own limits are not enough: built-ins such as indexOf can loop for years without polling
// its interrupt handler, and a script can catch its out-of-memory error.
//
// Abandoning is a long jump, out of the allocator or a timer's signal. It is sound because:
// 1. The confined code has all its memory from here, and that is freed without its help.
// 2. It takes no lock, and no frame between Run and it has a destructor to run.
// 3. Anything else that it calls is bracketed by Pause and Resume, and is never cut short.
// 4. Once abandoned, it is never entered again.
//
// Must stay on the thread that made it.
class Confinement {
 public:
  enum class Ending : std::uint8_t { kReturned, kAbandoned, kOutOfTime, kOutOfMemory, kNoTimer };

  explicit Confinement(std::size_t memory_bytes);
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement();

  Ending Run(Deadline deadline, const std::function<void()>& code);

  // The rest is for the code inside Run.

  [[noreturn]] void Abandon(Ending why = Ending::kAbandoned);
  void Pause();
  void Resume();  // Abandons the run if its time ran out meanwhile.

  // As realloc and free, but never giving null for want of memory.
  void* Reallocate(void* memory, std::size_t bytes);
  void Free(void* memory);
  static std::size_t SizeOf(const void* memory);
  std::size_t bytes_in_use() const { return bytes_in_use_; }
  // A failure if the run was out of memory for the server's sake, and not past its own limit.
  const Status& room() const { return room_; }

  // The one whose code this thread is executing, if any.
  static Confinement* Active();

 private:
  struct alignas(std::max_align_t) Block {
    Block* previous;
    Block* next;
    std::size_t bytes;
  };

  static void OnTimer(int signal, siginfo_t* info, void* context);
  void SetTimer(std::chrono::nanoseconds delay);  // Zero stops it.
  void Link(Block* block);
  void Unlink(const Block* block);

  const std::size_t memory_bytes_;
  std::size_t bytes_in_use_ = 0;
  memory::Claim claim_{memory::Use::kQuery, "the script"};
  Status room_;
  Block blocks_{&blocks_, &blocks_, 0};  // The head of a ring.

  timer_t timer_{};
  bool has_timer_ = false;
  volatile std::sig_atomic_t is_overdue_ = 0;
  volatile Ending ending_ = Ending::kReturned;
  sigjmp_buf way_out_{};
};

}  // namespace parallax::script

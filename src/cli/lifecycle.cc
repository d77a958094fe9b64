#include "cli/lifecycle.h"

#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <ctime>

#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/descriptor.h"
#include "base/log.h"
#include "base/thread_pool.h"

namespace parallax::cli {
namespace {

constexpr std::chrono::seconds kTimeToFinishStarting{3};
// Some wrappers pass on a signal that the whole process group has had already.
constexpr std::chrono::milliseconds kEchoTime{200};
constexpr timespec kWatchInterval{.tv_nsec = 50'000'000};

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

// As sd_notify(3).
void NotifySystemd(std::string_view state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view name = variable == nullptr ? "" : variable;
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.empty() || name.size() > sizeof address.sun_path) return;
  name.copy(address.sun_path, name.size());
  if (name.starts_with('@')) address.sun_path[0] = '\0';
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.get(), state.data(), state.size(), MSG_DONTWAIT,
         reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + name.size());
}

}  // namespace

Lifecycle::Lifecycle() {
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  watcher_ = std::jthread([this](const std::stop_token& done) { Watch(done); });
}

Lifecycle::~Lifecycle() {
  const std::scoped_lock lock(mutex_);
  watcher_.request_stop();
  pthread_kill(watcher_.native_handle(), SIGINT);  // Wakes it.
}

bool Lifecycle::AwaitStop() {
  NotifySystemd("READY=1");
  std::unique_lock lock(mutex_);
  told_to_stop_.wait(lock, [this] { return is_stopping_ || is_restarting_; });
  is_restarting_ = false;
  if (is_stopping_) NotifySystemd("STOPPING=1");
  return !is_stopping_;
}

void Lifecycle::Restart() {
  const std::scoped_lock lock(mutex_);
  is_restarting_ = true;
  told_to_stop_.notify_one();
}

void Lifecycle::BeginStep(std::string_view name, std::chrono::seconds allowed) {
  const std::scoped_lock lock(mutex_);
  step_ = name;
  deadline_ = std::chrono::steady_clock::now() + allowed;
}

void Lifecycle::Watch(const std::stop_token& done) {
  SetUpThread("signals", Priority::kNormal);
  const sigset_t signals = StopSignals();
  int signal = 0;
  sigwait(&signals, &signal);
  const auto told = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  deadline_ = told + kTimeToFinishStarting;
  told_to_stop_.notify_one();
  for (signal = 0; !done.stop_requested();) {
    const auto now = std::chrono::steady_clock::now();
    if (signal > 0 && now > told + kEchoTime) {
      log::Warning("stopped at once, by a second signal", {{"step", step_}});
      std::_Exit(128 + signal);
    }
    if (now > deadline_) {
      log::Warning("stopped without finishing a step that took too long", {{"step", step_}});
      std::_Exit(0);
    }
    lock.unlock();
    signal = sigtimedwait(&signals, nullptr, &kWatchInterval);
    lock.lock();
  }
}

}  // namespace parallax::cli

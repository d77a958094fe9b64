// Preloaded into a server, this makes one folder a disk that can fail, fill up and lose power, and
// moves the process's clocks. disk.py gives the orders, and reads what is left here:
//
//   orders        the struct Orders, which both map
//   journal       a line for each sync, and for each other call that bears on what is durable
//   N             a link to the file with the inode N, so that its removal can be undone
//   N.before      that file before an unsynced overwrite or truncation
//
// Nothing is really synced. Calls for any other path are passed on as they are.

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <string>
#include <string_view>

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

struct Orders {
  std::atomic<std::int64_t> calls;      // So far, on the folder.
  std::atomic<std::int64_t> kill_at;    // The call that the process does not live to make.
  std::atomic<std::int64_t> fail_from;  // These calls give EIO.
  std::atomic<std::int64_t> fail_until;
  std::atomic<std::int64_t> room;  // Bytes by which files may still grow. Negative for no limit.
  std::atomic<std::int64_t> wall_shift_seconds;
  std::atomic<std::int64_t> steady_shift_seconds;
};

Orders* orders = nullptr;  // Null until the library has started.
const char* root = nullptr;
const char* shadow = nullptr;
const char* never_synced = nullptr;  // Syncs of paths that hold this do nothing.
int journal = -1;
std::mutex changing;  // Keeps a sync apart from changes to names and to old bytes.

int OpenDirectly(const std::string& path, int flags) {
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path.c_str(), flags | O_CLOEXEC, 0600));
}

[[gnu::constructor]] void Start() {
  root = std::getenv("FAULTY_DISK_ROOT");
  shadow = std::getenv("FAULTY_DISK_SHADOW");
  never_synced = std::getenv("FAULTY_DISK_NEVER_SYNCED");
  if (root == nullptr || shadow == nullptr) return;
  journal = OpenDirectly(std::string(shadow) + "/journal", O_WRONLY | O_APPEND);
  const int file = OpenDirectly(std::string(shadow) + "/orders", O_RDWR);
  void* mapped = mmap(nullptr, sizeof(Orders), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (journal < 0 || mapped == MAP_FAILED) std::abort();
  orders = static_cast<Orders*>(mapped);
}

template <typename Function>
Function* Original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::string LinkOf(int file) { return "/proc/self/fd/" + std::to_string(file); }

std::string PathOf(int file) {
  std::array<char, PATH_MAX> path;
  const ssize_t length = readlink(LinkOf(file).c_str(), path.data(), path.size());
  return {path.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

std::string PathOf(int folder, const char* name) {
  return name[0] == '/' || folder == AT_FDCWD ? name : PathOf(folder) + '/' + name;
}

bool IsInRoot(const std::string& path) { return (path + '/').starts_with(std::string(root) + '/'); }
bool IsOnDisk(int file) { return orders != nullptr && IsInRoot(PathOf(file)); }
bool IsOnDisk(int folder, const char* name) {
  return orders != nullptr && IsInRoot(PathOf(folder, name));
}

int Refuse(int error) {
  errno = error;
  return -1;
}

// Counts a call on the disk.
bool Fails() {
  const std::int64_t call = ++orders->calls;
  if (call == orders->kill_at) kill(getpid(), SIGKILL);
  return call >= orders->fail_from && call < orders->fail_until;
}

void Record(std::string line) {
  line += '\n';
  syscall(SYS_write, journal, line.data(), line.size());
}

std::string ShadowOf(ino_t inode) { return std::string(shadow) + '/' + std::to_string(inode); }

bool Hold(int folder, const char* name, ino_t inode) {
  return syscall(SYS_linkat, folder, name, AT_FDCWD, ShadowOf(inode).c_str(), AT_SYMLINK_FOLLOW) ==
             0 ||
         errno == EEXIST;
}

// Requires `changing`.
void KeepOldBytes(const struct stat& file) {
  const std::string held = ShadowOf(file.st_ino);
  const std::string copy = held + ".before";
  if (access(held.c_str(), F_OK) != 0 || access(copy.c_str(), F_OK) == 0) return;
  const std::string draft = held + ".draft";
  const int from = OpenDirectly(held, O_RDONLY);
  const int to = OpenDirectly(draft, O_WRONLY | O_CREAT | O_TRUNC);
  sendfile(to, from, nullptr, file.st_size);
  close(from);
  close(to);
  syscall(SYS_rename, draft.c_str(), copy.c_str());
}

std::string ListFolder(const std::string& path) {
  std::string line = "folder\t" + path;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return line;
  while (const dirent* entry = readdir(folder)) {
    const std::string name = entry->d_name;
    struct stat status{};
    if (name == "." || name == ".." || fstatat(dirfd(folder), name.c_str(), &status, 0) != 0)
      continue;
    if (!S_ISDIR(status.st_mode)) Hold(dirfd(folder), name.c_str(), status.st_ino);
    line += '\t' + name + '\t' + std::to_string(S_ISDIR(status.st_mode) ? 0 : status.st_ino);
  }
  closedir(folder);
  return line;
}

int SyncOnDisk(int file) {
  const bool fails = Fails();
  usleep(200);  // As on a real disk, others get to work meanwhile.
  const std::string path = PathOf(file);
  if (never_synced != nullptr && path.contains(never_synced)) return 0;
  const std::scoped_lock lock(changing);
  struct stat status{};
  fstat(file, &status);
  if (S_ISDIR(status.st_mode)) {
    if (!fails) Record(ListFolder(path));
  } else if (Hold(AT_FDCWD, LinkOf(file).c_str(), status.st_ino)) {
    if (!fails) syscall(SYS_unlink, (ShadowOf(status.st_ino) + ".before").c_str());
    Record((fails ? "failed\t" : "synced\t") + std::to_string(status.st_ino) + '\t' +
           std::to_string(status.st_size));
  }
  return fails ? Refuse(EIO) : 0;
}

ssize_t WriteOnDisk(int file, const void* bytes, std::size_t count, off_t offset, long call) {
  if (Fails()) return Refuse(EIO);
  const std::scoped_lock lock(changing);
  struct stat status{};
  fstat(file, &status);
  if ((fcntl(file, F_GETFL) & O_APPEND) != 0) offset = status.st_size;
  if (offset < status.st_size) KeepOldBytes(status);
  const std::int64_t growth = offset + static_cast<std::int64_t>(count) - status.st_size;
  if (std::int64_t room = orders->room; room >= 0 && growth > 0) {
    const std::int64_t granted = std::min(room, growth);
    orders->room.compare_exchange_strong(room, room - granted);
    count -= std::min<std::size_t>(count, growth - granted);
    if (count == 0) return Refuse(ENOSPC);
  }
  return syscall(call, file, bytes, count, offset);
}

// `call` makes the change, and gives what the system does.
template <typename Call>
int ChangeName(int folder, const char* name, bool needs_room, const Call& call) {
  if (!IsOnDisk(folder, name)) return static_cast<int>(call());
  if (Fails()) return Refuse(EIO);
  if (needs_room && orders->room == 0) return Refuse(ENOSPC);
  const std::scoped_lock lock(changing);
  return static_cast<int>(call());
}

int OpenIn(int folder, const char* name, int flags, va_list rest) {
  const bool may_create = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = may_create ? va_arg(rest, mode_t) : 0;
  struct stat status{};
  const bool is_there = IsOnDisk(folder, name) && fstatat(folder, name, &status, 0) == 0;
  return ChangeName(folder, name, may_create && !is_there, [&] {
    if (is_there && (flags & O_TRUNC) != 0) {
      KeepOldBytes(status);
      Record("cut\t" + std::to_string(status.st_ino) + "\t0");
    }
    return syscall(SYS_openat, folder, name, flags, mode);
  });
}

std::int64_t ShiftOf(clockid_t clock) {
  if (orders == nullptr) return 0;
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) return orders->wall_shift_seconds;
  return clock == CLOCK_MONOTONIC ? orders->steady_shift_seconds.load() : 0;
}

}  // namespace

// Each stands in for the C library's function of the quoted name.
int Open(const char* path, int flags, ...) __asm__("open");
int OpenAt(int folder, const char* name, int flags, ...) __asm__("openat");
ssize_t ReadAt(int file, void* bytes, std::size_t count, off_t offset) __asm__("pread");
ssize_t Write(int file, const void* bytes, std::size_t count) __asm__("write");
ssize_t WriteAt(int file, const void* bytes, std::size_t count, off_t offset) __asm__("pwrite");
int Truncate(int file, off_t size) __asm__("ftruncate");
int Allocate(int file, int mode, off_t offset, off_t count) __asm__("fallocate");
int Sync(int file) __asm__("fsync");
int SyncData(int file) __asm__("fdatasync");
int SyncRange(int file, off_t offset, off_t count, unsigned flags) __asm__("sync_file_range");
int Rename(const char* from, const char* to) __asm__("rename");
int RenameAt(int folder, const char* from, int other, const char* to) __asm__("renameat");
int Link(const char* from, const char* to) __asm__("link");
int Unlink(const char* path) __asm__("unlink");
int UnlinkAt(int folder, const char* name, int flags) __asm__("unlinkat");
int Remove(const char* path) __asm__("remove");
int MakeFolder(const char* path, mode_t mode) __asm__("mkdir");
int MakeFolderAt(int folder, const char* name, mode_t mode) __asm__("mkdirat");
int MeasureDisk(const char* path, struct statvfs* disk) __asm__("statvfs");
int ReadClock(clockid_t clock, timespec* time) __asm__("clock_gettime");
time_t ReadSeconds(time_t* seconds) __asm__("time");
int WaitOnClock(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                const timespec* until) __asm__("pthread_cond_clockwait");
int Wait(pthread_cond_t* condition, pthread_mutex_t* mutex,
         const timespec* until) __asm__("pthread_cond_timedwait");

int Open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = OpenIn(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return file;
}

int OpenAt(int folder, const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = OpenIn(folder, name, flags, rest);
  va_end(rest);
  return file;
}

ssize_t ReadAt(int file, void* bytes, std::size_t count, off_t offset) {
  if (IsOnDisk(file) && Fails()) return Refuse(EIO);
  return syscall(SYS_pread64, file, bytes, count, offset);
}

ssize_t Write(int file, const void* bytes, std::size_t count) {
  if (!IsOnDisk(file)) return syscall(SYS_write, file, bytes, count);
  return WriteOnDisk(file, bytes, count, lseek(file, 0, SEEK_CUR), SYS_write);
}

ssize_t WriteAt(int file, const void* bytes, std::size_t count, off_t offset) {
  if (!IsOnDisk(file)) return syscall(SYS_pwrite64, file, bytes, count, offset);
  return WriteOnDisk(file, bytes, count, offset, SYS_pwrite64);
}

int Truncate(int file, off_t size) {
  if (!IsOnDisk(file)) return static_cast<int>(syscall(SYS_ftruncate, file, size));
  if (Fails()) return Refuse(EIO);
  const std::scoped_lock lock(changing);
  if (struct stat status{}; fstat(file, &status) == 0 && size < status.st_size) {
    KeepOldBytes(status);
    Record("cut\t" + std::to_string(status.st_ino) + '\t' + std::to_string(size));
  }
  return static_cast<int>(syscall(SYS_ftruncate, file, size));
}

// This disk sets no room aside, so any write may be the one that finds it full.
int Allocate(int file, int mode, off_t offset, off_t count) {
  return IsOnDisk(file) ? 0 : static_cast<int>(syscall(SYS_fallocate, file, mode, offset, count));
}

int Sync(int file) {
  return IsOnDisk(file) ? SyncOnDisk(file) : static_cast<int>(syscall(SYS_fsync, file));
}

int SyncData(int file) { return Sync(file); }

int SyncRange(int file, off_t offset, off_t count, unsigned flags) {
  if (IsOnDisk(file)) return 0;
  return static_cast<int>(syscall(SYS_sync_file_range, file, offset, count, flags));
}

int Rename(const char* from, const char* to) { return RenameAt(AT_FDCWD, from, AT_FDCWD, to); }

int RenameAt(int folder, const char* from, int other, const char* to) {
  return ChangeName(folder, from, false,
                    [&] { return syscall(SYS_renameat, folder, from, other, to); });
}

int Link(const char* from, const char* to) {
  return ChangeName(AT_FDCWD, to, true, [&] { return syscall(SYS_link, from, to); });
}

int Unlink(const char* path) { return UnlinkAt(AT_FDCWD, path, 0); }

int UnlinkAt(int folder, const char* name, int flags) {
  return ChangeName(folder, name, false,
                    [&] { return syscall(SYS_unlinkat, folder, name, flags); });
}

int Remove(const char* path) {
  const int outcome = Unlink(path);
  return outcome != 0 && errno == EISDIR ? UnlinkAt(AT_FDCWD, path, AT_REMOVEDIR) : outcome;
}

int MakeFolder(const char* path, mode_t mode) { return MakeFolderAt(AT_FDCWD, path, mode); }

int MakeFolderAt(int folder, const char* name, mode_t mode) {
  const bool is_new = IsOnDisk(folder, name) && faccessat(folder, name, F_OK, 0) != 0;
  return ChangeName(folder, name, is_new, [&] {
    const long outcome = syscall(SYS_mkdirat, folder, name, mode);
    if (is_new && outcome == 0) Record("folder\t" + PathOf(folder, name));
    return outcome;
  });
}

int MeasureDisk(const char* path, struct statvfs* disk) {
  static auto* const measure = Original<decltype(MeasureDisk)>("statvfs");
  const int outcome = measure(path, disk);
  if (outcome != 0 || !IsOnDisk(AT_FDCWD, path)) return outcome;
  if (const std::int64_t room = orders->room; room >= 0)
    disk->f_bfree = disk->f_bavail = room / disk->f_frsize;
  return 0;
}

int ReadClock(clockid_t clock, timespec* time) {
  static auto* const read_clock = Original<decltype(ReadClock)>("clock_gettime");
  const int outcome = read_clock(clock, time);
  time->tv_sec += ShiftOf(clock);
  return outcome;
}

time_t ReadSeconds(time_t* seconds) {
  timespec now{};
  ReadClock(CLOCK_REALTIME, &now);
  if (seconds != nullptr) *seconds = now.tv_sec;
  return now.tv_sec;
}

int WaitOnClock(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                const timespec* until) {
  static auto* const wait = Original<decltype(WaitOnClock)>("pthread_cond_clockwait");
  const timespec unshifted{until->tv_sec - ShiftOf(clock), until->tv_nsec};
  return wait(condition, mutex, clock, &unshifted);
}

// The condition knows its clock, and the deadline shows it: no machine has been up for 30 years.
int Wait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* until) {
  return WaitOnClock(condition, mutex,
                     until->tv_sec > 1'000'000'000 ? CLOCK_REALTIME : CLOCK_MONOTONIC, until);
}

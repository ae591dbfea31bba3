#include "simulation/process.h"

#include <cstdarg>
#include <cstdio>
#include <print>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's --wrap sets these names.
extern "C" {
int __real_open(const char* path, int flags, ...);
int __real_close(int descriptor);
ssize_t __real_write(int descriptor, const void* bytes, size_t count);
int __real_mkdir(const char* path, mode_t mode);
int __real_link(const char* from, const char* to);
int __real_rename(const char* from, const char* to);
int __real_unlink(const char* path);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace lakeload::simulation {
namespace {

struct Process {
  const Weather& weather;
  int calls = 0;
  bool is_dead = false;
  Ending ending;
};

struct OpenFile {
  std::string path;
  Disk::NodePtr node;
};

struct System {
  Disk* disk = nullptr;
  Chance* chance = nullptr;
  std::thread::id thread;
  std::vector<Process*> processes;  // The last is running, and the others wait for it.
  std::map<int, OpenFile> files;
  bool has_lost_power = false;
  Digester calls;

  bool Watches(const char* path) const { return !processes.empty() && disk->Holds(path); }
  const OpenFile* FileOf(int descriptor) const {
    const auto file = std::this_thread::get_id() == thread ? files.find(descriptor) : files.end();
    return file != files.end() ? &file->second : nullptr;
  }
};

System& TheSystem() {
  static System system;
  return system;
}

int FailWith(int code) {
  errno = code;
  return -1;
}

// Makes one call that changes the disk, as the running process's weather has it. `call` gives -1 if it fails.
int Intercept(std::string_view name, const std::string& path, bool takes_space, const std::function<int()>& call) {
  System& system = TheSystem();
  if (std::this_thread::get_id() != system.thread) {
    std::println(stderr, "another thread writes {}, so the schedule could not be repeated", path);
    std::abort();
  }
  Process& process = *system.processes.back();
  const Weather& weather = process.weather;
  const int number = process.calls++;
  LetTimePass(1);
  if (!process.is_dead && weather.intruder && number == weather.intruder_at) {
    process.ending.met_intruder = true;
    weather.intruder();
  }
  if (process.is_dead) return FailWith(EIO);
  system.calls.Add(std::format("{} {}\n", name, system.disk->Relative(path)));
  const bool strikes = weather.mishap == Mishap::kFullDisk
                           ? takes_space && number >= weather.mishap_at
                           : weather.mishap != Mishap::kNone && number == weather.mishap_at;
  if (!strikes) return call();
  if (!std::exchange(process.ending.met_mishap, true))
    std::println(stderr, "-- {} at: {} {}", kMishapNames[std::to_underlying(weather.mishap)], name,
                 system.disk->Relative(path));
  if (weather.mishap == Mishap::kFalseAlarm) call();
  process.is_dead = weather.mishap == Mishap::kKill;
  if (weather.mishap == Mishap::kPowerCut) {
    system.has_lost_power = true;
    for (Process* running : system.processes) running->is_dead = true;
  }
  return FailWith(weather.mishap == Mishap::kFullDisk ? ENOSPC : EIO);
}

int OpenFileAt(const char* path, int flags, mode_t mode) {
  System& system = TheSystem();
  if (!system.Watches(path) || (flags & (O_CREAT | O_DIRECTORY)) == 0) return __real_open(path, flags, mode);
  const auto open = [&] {
    const int descriptor = __real_open(path, flags, mode);
    if (descriptor < 0) return descriptor;
    if ((flags & O_CREAT) != 0) StampFile(descriptor, NowMillis());
    system.files[descriptor] = {
        path, (flags & O_CREAT) != 0 ? system.disk->Add(path, /*is_folder=*/false) : system.disk->Find(path)};
    return descriptor;
  };
  return (flags & O_CREAT) != 0 ? Intercept("create", path, /*takes_space=*/true, open) : open();
}

ssize_t WriteFile(int descriptor, const void* bytes, size_t count) {
  const OpenFile* file = TheSystem().FileOf(descriptor);
  if (file == nullptr) return __real_write(descriptor, bytes, count);
  const auto write = [&] {
    const ssize_t written = __real_write(descriptor, bytes, count);
    if (written > 0) Disk::Append(*file->node, {static_cast<const char*>(bytes), static_cast<size_t>(written)});
    StampFile(descriptor, NowMillis());
    return static_cast<int>(written);
  };
  // A Parquet file is written in many pieces, and faults should not all fall among those.
  const bool is_counted = file->node->bytes.size() <= 4 || TheSystem().processes.back()->is_dead;
  return is_counted ? Intercept("write", file->path, /*takes_space=*/true, write) : write();
}

// The real disk is never cut off, so it need not be synced.
int SyncFile(int descriptor) {
  const OpenFile* file = TheSystem().FileOf(descriptor);
  if (file == nullptr) return 0;
  return Intercept("sync", file->path, /*takes_space=*/false, [&] {
    Disk::Sync(*file->node);
    return 0;
  });
}

// `note` tells the disk, once the real call has succeeded.
int ChangeEntry(std::string_view name, const char* path, const std::function<int()>& call,
                const std::function<void(Disk&)>& note) {
  if (!TheSystem().Watches(path)) return call();
  return Intercept(name, path, /*takes_space=*/name != "unlink", [&] {
    const int result = call();
    if (result == 0) note(*TheSystem().disk);
    return result;
  });
}

}  // namespace

void UseDisk(Disk& disk, Chance& chance) {
  TheSystem().disk = &disk;
  TheSystem().chance = &chance;
  TheSystem().thread = std::this_thread::get_id();
}

Ending RunProgram(Names arguments, const std::string& input, const Weather& weather) {
  System& system = TheSystem();
  std::println(stderr, "{}$ lakeload {}", std::string(2 * system.processes.size(), ' '), Join(arguments, " "));
  if (!input.empty() && std::freopen(input.c_str(), "rb", stdin) == nullptr) std::abort();
  arguments.insert(arguments.begin(), "lakeload");
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());

  Process process{weather};
  system.processes.push_back(&process);
  const int code = RunCommandLine(static_cast<int>(pointers.size()), pointers.data(), nullptr);
  system.processes.pop_back();
  if (!process.is_dead) process.ending.exit_code = code;
  std::println(stderr, "-- {}", process.is_dead ? "killed" : std::format("exit {}", code));
  if (system.processes.empty() && std::exchange(system.has_lost_power, false)) system.disk->CutPower(*system.chance);
  return process.ending;
}

std::string DigestOfCalls() { return TheSystem().calls.Hex(); }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

int __wrap_open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return OpenFileAt(path, flags, mode);
}

int __wrap_close(int descriptor) {
  if (TheSystem().FileOf(descriptor) != nullptr) TheSystem().files.erase(descriptor);
  return __real_close(descriptor);
}

ssize_t __wrap_write(int descriptor, const void* bytes, size_t count) { return WriteFile(descriptor, bytes, count); }
int __wrap_fsync(int descriptor) { return SyncFile(descriptor); }

int __wrap_mkdir(const char* path, mode_t mode) {
  return ChangeEntry(
      "mkdir", path, [&] { return __real_mkdir(path, mode); }, [&](Disk& disk) { disk.Add(path, /*is_folder=*/true); });
}

int __wrap_link(const char* from, const char* to) {
  return ChangeEntry(
      "link", to, [&] { return __real_link(from, to); }, [&](Disk& disk) { disk.Bind(to, disk.Find(from)); });
}

int __wrap_rename(const char* from, const char* to) {
  return ChangeEntry(
      "rename", to, [&] { return __real_rename(from, to); },
      [&](Disk& disk) {
        disk.Bind(to, disk.Find(from));
        disk.Bind(from, nullptr);
      });
}

int __wrap_unlink(const char* path) {
  return ChangeEntry(
      "unlink", path, [&] { return __real_unlink(path); }, [&](Disk& disk) { disk.Bind(path, nullptr); });
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace lakeload::simulation

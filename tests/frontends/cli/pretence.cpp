// Preloaded into the command, this makes it see another machine or another MPI than there is.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

extern "C" long sysconf(int name) noexcept {
  const char* cores = std::getenv("PRETENDED_CORES");
  if (cores != nullptr && name == _SC_NPROCESSORS_ONLN) return std::stol(cores);
  return reinterpret_cast<decltype(&sysconf)>(dlsym(RTLD_NEXT, "sysconf"))(name);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int MPI_Init_thread(int* argc, char*** argv, int level, int* granted) {
  if (const char* most = std::getenv("PRETENDED_THREAD_LEVEL")) level = std::stoi(most);
  return reinterpret_cast<decltype(&MPI_Init_thread)>(dlsym(RTLD_NEXT, "MPI_Init_thread"))(argc, argv, level, granted);
}

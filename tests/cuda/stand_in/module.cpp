#include "tests/cuda/stand_in/module.h"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "tests/cuda/stand_in/status.h"

namespace wholestep::stand_in {
namespace {

using Command = std::vector<std::string>;

constexpr const char* prelude = PRELUDE_FOLDER "/prelude.h";
constexpr const char* kernel_interface = PRELUDE_FOLDER "/kernel_interface.h";

bool contains(const std::string& text, std::string_view word) { return text.find(word) != std::string::npos; }

std::string read_text(const char* file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

std::vector<Kernel> declared_kernels(const std::string& source) {
  const bool may_wait = contains(source, "__syncthreads") || contains(source, "__shfl_xor_sync");
  std::vector<Kernel> kernels;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    unsigned most_threads = 0;
    char name[1024];
    const char* heading = R"( extern "C" __global__ void __launch_bounds__(%u%*[), 0-9]%1023[^( ])";
    if (std::sscanf(line.c_str(), heading, &most_threads, name) == 2) kernels.push_back({name, most_threads, may_wait});
  }
  return kernels;
}

Command compiler() {
  // With hidden symbols and no built-ins, a kernel may share its name with a function of the C library.
  Command command{HOST_COMPILER,
                  "-std=c++20",
                  "-Og",
                  "-ffp-contract=off",
                  "-fno-math-errno",
                  "-fno-strict-aliasing",
                  "-fno-exceptions",
                  "-fno-builtin",
                  "-fvisibility=hidden",
                  "-fPIC",
                  "-shared",
                  "-nostdlib",
                  "-pipe",
                  "-w"};
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma")) command.emplace_back("-mfma");
#endif
  return command;
}

bool succeeds(Command command) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  pid_t child = 0;
  int status = 0;
  return posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

std::string cache_folder() {
  const char* temporary = std::getenv("TMPDIR");
  std::string folder = fmt::format("{}/wholestep-stand-in-{}", temporary != nullptr ? temporary : P_tmpdir, geteuid());
  mkdir(folder.c_str(), S_IRWXU);
  // Whoever owns the folder chooses the code that the tests run.
  struct stat found{};
  require(lstat(folder.c_str(), &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid(), Status::unknown,
          "{} is not a folder of this user's", folder);
  return folder;
}

std::size_t cache_key(const std::string& text) {
  std::string inputs = __VERSION__ + read_text(prelude) + read_text(kernel_interface) + text;
  for (const std::string& word : compiler()) inputs += word;
  return std::hash<std::string>{}(inputs);
}

/// Builds under a name of this process's own and then renames, so that no other test can load half a file.
void compile(const std::string& text, const std::string& library) {
  const std::string draft = fmt::format("{}.{}", library, getpid());
  const std::string source = draft + ".cpp";
  std::ofstream(source) << text;
  Command command = compiler();
  command.insert(command.end(), {"-include", prelude, source, "-o", draft, "-lm", "-lc", "-lgcc"});
  require(succeeds(command), Status::invalid_image, "the host's compiler refused {}", source);
  std::rename(draft.c_str(), library.c_str());
  std::remove(source.c_str());
}

std::shared_ptr<void> load(const std::string& text) {
  const std::string library = fmt::format("{}/{:016x}.so", cache_folder(), cache_key(text));
  if (access(library.c_str(), R_OK) != 0) compile(text, library);
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw Refusal{Status::invalid_image, dlerror()};
  return {handle, dlclose};
}

}  // namespace

std::vector<Kernel> load_kernels(const std::string& source) {
  std::vector<Kernel> kernels = declared_kernels(source);
  std::string text = source;
  for (const Kernel& kernel : kernels) text += fmt::format("\nSTAND_IN_EXPORT({})", kernel.name);
  const std::shared_ptr<void> library = load(text);
  for (Kernel& kernel : kernels) {
    const void* entry = dlsym(library.get(), ("stand_in_entry_" + kernel.name).c_str());
    require(entry != nullptr, Status::invalid_image, "the compiled module lacks {}", kernel.name);
    kernel.entry = {library, static_cast<const KernelEntry*>(entry)};
  }
  return kernels;
}

}  // namespace wholestep::stand_in

#include "frontends/cli/memory.h"

#include <fmt/core.h>
#include <malloc.h>
#include <wholestep/machine.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>

#include "frontends/cli/console.h"
#include "frontends/cli/options.h"

namespace wholestep::cli {
namespace {

/// When `new` fails, there may be no memory to unwind with, and the caller may be a destructor, another thread or LLVM,
/// none of which can pass an exception on. Files are safe against a kill, so the process says why and ends there.
void exit_when_out_of_memory() {
  static const std::string message = error_text("out of memory\n" + advice_on_memory());
  std::set_new_handler([] {
    static std::mutex only_once;
    only_once.lock();
    std::fputs(message.c_str(), stderr);
    std::_Exit(static_cast<int>(ExitStatus::failure));
  });
}

/// malloc reserves 64 MiB for each thread that uses it, which under `ulimit -v` may leave none for the case.
void bound_arenas_of_malloc() {
  constexpr std::int64_t bytes_for_each = 8 * (std::int64_t{64} << 20);
  mallopt(M_ARENA_MAX, static_cast<int>(std::max<std::int64_t>(memory_limit() / bytes_for_each, 1)));
}

}  // namespace

std::string advice_on_memory() {
  return fmt::format(
      "this process may use {}; raise its limit (ulimit -v, or the job's), or try fewer --threads, a smaller case, "
      "--precision float32 or a smaller --memory",
      format_bytes(memory_limit()));
}

void prepare_for_scarce_memory() {
  exit_when_out_of_memory();
  bound_arenas_of_malloc();
}

}  // namespace wholestep::cli

#include "frontends/cli/flags.h"

namespace wholestep::cli {

void add_overrides(CLI::App& command, CommonOptions& options, const std::string& subject) {
  command.add_option("--set", options.overrides, "Override a key of " + subject + "; may be repeated")
      ->option_text("TABLE.KEY=VALUE")
      ->allow_extra_args(false);
}

void add_common_options(CLI::App& command, CommonOptions& options) {
  constexpr int max_threads = 1024;
  command.add_option("--device", options.device, "Where to compute (default: auto)")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}))
      ->option_text("auto|cpu|cuda");
  command
      .add_option("--arch", options.compile.architecture,
                  "What to compile for, such as sm_90 or x86-64-v3 (default: the device)")
      ->option_text("NAME");
  command.add_option("--threads", options.compile.threads, "How many threads to use (default: one per core)")
      ->check(CLI::Range(1, max_threads))
      ->option_text("N");
  command.add_flag("--profile", options.compile.profile, "Report where the time goes");
  command.add_flag("--quiet", options.quiet, "Print only warnings and errors");
}

}  // namespace wholestep::cli

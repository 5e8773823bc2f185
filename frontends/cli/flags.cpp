#include "frontends/cli/flags.h"

#include "frontends/io/config/document.h"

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

void add_drbx_flags(CLI::App& command, DeckOptions& options) {
  const auto add = [&]<class T>(const std::string& flag, const std::string& key, const std::string& help, const T&) {
    const auto set = [&options, flag, key](const T& value) {
      options.drbx_flags.push_back(flag);
      options.overrides.push_back(key + "=" + config::to_toml(config::Value(value)));
    };
    return command.add_option_function<T>(flag, set, help)->group("For decks in DRBX's format");
  };
  const auto add_file = [&](const std::string& flag, const std::string& key, const std::string& help) {
    add(flag, key, help, std::string())->option_text("FILE");
  };
  add_file("--json-out", "output.summary_json", "Where the summary goes");
  add_file("--arrays-out", "output.arrays_npz", "Where the frames go");
  add_file("--restart-out", "output.restart_npz", "Where the restart file goes");
  add_file("--log-out", "output.run_log_json", "Where the log goes");
  add_file("--restart-in", "restart.input", "Start from the fields and the time in this restart file");
  add("--resume-steps", "restart.resume_steps", "How many intervals to run, in place of nout", std::int64_t{})
      ->option_text("N");
}

}  // namespace wholestep::cli

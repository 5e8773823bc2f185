#include "frontends/cli/commands.h"

namespace wholestep::cli {

void add_overrides(CLI::App& command, Flags& flags, const std::string& subject) {
  command.add_option("--set", flags.overrides, "Override a key of " + subject + "; may be repeated")
      ->option_text("TABLE.KEY=VALUE")
      ->allow_extra_args(false);
}

void add_output_flags(CLI::App& command, Flags& flags, const std::string& source) {
  Options& options = flags.options;
  command.add_option("--output-dir", options.output_dir, "Where the results go (default: output)")
      ->option_text("FOLDER");
  command
      .add_option("--case-name", options.case_name, "What their names start with (default: the " + source + "'s stem)")
      ->option_text("NAME");
  command.add_flag("--overwrite", options.overwrite, "Start afresh, and replace whatever results have this name");
}

void add_precision(CLI::App& command, const std::function<void(const std::string&)>& set, const std::string& help) {
  command.add_option_function<std::string>("--precision", set, help)
      ->check(CLI::IsMember({"float32", "float64"}))
      ->option_text("float32|float64");
}

void add_machine_flags(CLI::App& command, Flags& flags) {
  Options& options = flags.options;
  const auto set_device = [&options](const std::string& name) {
    if (name != "auto") options.device = name == "cuda" ? Device::cuda : Device::cpu;
  };
  command.add_option_function<std::string>("--device", set_device, "Where to compute (default: auto)")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}))
      ->option_text("auto|cpu|cuda");
  command.add_option("--arch", options.arch, "What to compile for, such as sm_90 or x86-64-v3 (default: the device)")
      ->option_text("NAME");
  command.add_option("--threads", options.threads, "How many threads to use (default: one per core)")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()))
      ->option_text("N");
  command.add_flag("--profile", options.profile, "Report where the time goes");
  command.add_flag("--quiet", flags.quiet, "Print only warnings and errors");
}

CLI::Option* add_resume(CLI::App& command, Flags& flags, const std::string& help) {
  return command.add_flag("--resume", flags.options.resume, help)->excludes("--overwrite");
}

}  // namespace wholestep::cli

#include <wholestep/error.h>
#include <wholestep/machine.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <csignal>
#include <limits>

#include "frontends/cli/agreement.h"
#include "frontends/cli/byte_count.h"
#include "frontends/cli/cache.h"
#include "frontends/cli/compile/compile.h"
#include "frontends/cli/console.h"
#include "frontends/cli/devices.h"
#include "frontends/cli/diffraction/commands.h"
#include "frontends/cli/flags.h"
#include "frontends/cli/init.h"
#include "frontends/cli/inspect.h"
#include "frontends/cli/run/interrupt.h"
#include "frontends/cli/run/run.h"
#include "frontends/cli/study/fit.h"
#include "frontends/cli/study/grad.h"
#include "frontends/cli/study/uq.h"

namespace wholestep::cli {
namespace {

void add_deck_options(CLI::App& command, DeckOptions& options) {
  command.add_option("DECK", options.deck, "The TOML file that describes the case")->required()->type_name("");
  add_overrides(command, options, "the deck");
  const auto set_precision = [&](const std::string& name) { options.overrides.push_back("runtime.precision=" + name); };
  command.add_option_function<std::string>("--precision", set_precision, "Override the deck's precision")
      ->check(CLI::IsMember({"float32", "float64"}))
      ->option_text("float32|float64");
  add_common_options(command, options);
}

void add_output_options(CLI::App& command, OutputOptions& options) {
  command.add_option("--output-dir", options.output_dir, "Where the results go (default: output)")
      ->option_text("FOLDER");
  command.add_option("--case-name", options.case_name, "What their names start with (default: the deck's name)")
      ->option_text("NAME");
  command.add_flag("--overwrite", options.overwrite, "Start afresh, and replace whatever results have this name");
  add_deck_options(command, options);
}

CLI::App& add_process_grid(CLI::App& command, DeckOptions& options) {
  command.add_option("--ranks", options.process_grid, "Under mpirun, the ranks along each axis (default: least halo)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, std::numeric_limits<int>::max()))
      ->option_text("X,Y,Z");
  return command;
}

CLI::Option* add_mode(CLI::App& command, std::string& mode) {
  return command.add_option("--mode", mode, "How to differentiate (default: auto, whichever is cheaper)")
      ->check(CLI::IsMember({"auto", "forward", "reverse"}))
      ->option_text("auto|forward|reverse");
}

CLI::Option* add_objective(CLI::App& command, GradientRequest& request) {
  return command
      .add_option("--of", request.of, "A diagnostic of the last state, average_NAME for its time average, or misfit")
      ->option_text("NAME");
}

CLI::Option* add_inputs(CLI::App& command, GradientRequest& request) {
  return command
      .add_option("--wrt", request.with_respect_to, "The named numbers and initial fields to differentiate by")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("A,B");
}

CLI::App& add_study_options(CLI::App& command, StudyOptions& options) {
  add_mode(command, options.mode);
  const auto set_memory = [&](const std::string& size) {
    options.compile.checkpoint_bytes = parse_byte_count("--memory", size);
  };
  command
      .add_option_function<std::string>("--memory", set_memory,
                                        "What reverse mode may keep, such as 256M (default: a quarter of the device's)")
      ->option_text("SIZE");
  add_output_options(command, options);
  return command;
}

CLI::Option* add_resume(CLI::App& command, OutputOptions& options, const std::string& help) {
  return command.add_flag("--resume", options.resume, help)->excludes("--overwrite");
}

CLI::App& add_run(CLI::App& app, RunOptions& options) {
  CLI::App& command = *app.add_subcommand("run", "Run a deck (the word run may be left out)");
  add_output_options(command, options);
  CLI::Option* resume = add_resume(command, options, "Continue from the restart file in the output folder");
  command.add_flag("--dry-run", options.dry_run, "Do what inspect does, and no more")->excludes(resume);
  command.add_flag("--verbose", options.verbose, "Report each stage, and the diagnostics of each frame");
  add_drbx_flags(command, options);
  return add_process_grid(command, options);
}

CLI::App& add_grad(CLI::App& app, GradOptions& options) {
  CLI::App& command = *app.add_subcommand("grad", "Differentiate a diagnostic by named numbers or initial fields");
  add_objective(command, options.gradient)->required();
  add_inputs(command, options.gradient)->required();
  return add_process_grid(add_study_options(command, options), options);
}

CLI::App& add_fit(CLI::App& app, StudyOptions& options) {
  CLI::App& command = *app.add_subcommand("fit", "Find the inputs that meet the targets in the deck's [fit]");
  add_resume(add_study_options(command, options), options, "Continue from the best point in the output folder");
  return add_process_grid(command, options);
}

CLI::App& add_uq(CLI::App& app, StudyOptions& options) {
  return add_study_options(*app.add_subcommand("uq", "Carry the uncertainties in the deck's [uq] through the run"),
                           options);
}

CLI::App& add_inspect(CLI::App& app, InspectOptions& options) {
  CLI::App& command = *app.add_subcommand("inspect", "Check a deck; print the resolved case, its kernels and memory");
  const auto set_stage = [&](const std::string& stage) { options.dump = stage; };
  command
      .add_option_function<std::string>(
          "--dump", set_stage, "Print the time step as graph, dot, plan, kernels, llvm or cuda, or after a pass")
      ->option_text("STAGE");
  add_deck_options(command, options);
  return command;
}

CLI::App& add_compile(CLI::App& app, AheadOfTimeOptions& options) {
  CLI::App& command = *app.add_subcommand("compile", "Compile what run needs, or with --of and --wrt what grad needs");
  CLI::Option* objective = add_objective(command, options.gradient);
  objective->needs(add_inputs(command, options.gradient)->needs(objective));
  add_mode(command, options.mode)->needs(objective);
  command
      .add_option("--export", options.export_file, "Save the whole case as one program, which runs with no compiler")
      ->option_text("PATH");
  add_deck_options(command, options);
  return add_process_grid(command, options);
}

/// The arguments from last to first, as the library takes them. A deck with no command is one to run.
std::vector<std::string> arguments_of(const CLI::App& app, int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto is_command = [&](const std::string& word) {
    return !app.get_subcommands([&](const CLI::App* command) { return command->check_name(word); }).empty();
  };
  const auto is_deck = [&](const std::string& word) {
    std::error_code ignored;
    return !is_command(word) && (word.ends_with(".toml") || std::filesystem::is_regular_file(word, ignored));
  };
  const bool flags_first =
      !arguments.empty() && arguments.front().starts_with("--") && std::ranges::none_of(arguments, is_command);
  const bool implied = flags_first ? std::ranges::any_of(arguments, is_deck) : argc > 1 && is_deck(argv[1]);
  std::ranges::reverse(arguments);
  if (implied) arguments.emplace_back("run");
  return arguments;
}

/// The library would report the command that is missing, where the word that is not a command says more.
std::string usage_problem(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> unknown = app.remaining(true);
  const std::string problem = unknown.empty() ? error.what() : "unknown argument '" + unknown.front() + "'";
  const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
  return problem + "; see 'wholestep " + command + "--help'";
}

/// Only loading its programs shows for certain that a GPU can take a command. If one that was chosen automatically
/// cannot, the command starts again on the CPU.
ExitStatus on_a_device_that_works(CLI::App& command, const std::function<ExitStatus()>& execute) {
  try {
    return execute();
  } catch (const DeviceError& error) {
    CLI::Option& device = *command.get_option("--device");
    const bool automatic = (device.empty() || device.as<std::string>() == "auto") && command.count("--arch") == 0;
    // The other ranks may have met no such error, and be waiting for this one.
    if (!automatic || ranks::count() > 1) throw;
    warn(std::string("the GPU is not used: ") + error.what());
    device.clear();
    device.add_result("cpu")->run_callback();
  }
  exit_on_interrupts();
  return execute();
}

ExitStatus dispatch(int argc, char** argv) {
  CLI::App app("Compiles a physics model and its whole time step into one program, and runs it.", "wholestep");
  app.set_version_flag("--version", "wholestep " + std::string(version()));
  app.require_subcommand(1);
  RunOptions run_options;
  InspectOptions inspect_options;
  GradOptions grad_options;
  StudyOptions study_options;
  AheadOfTimeOptions compile_options;
  const CLI::App& run_command = add_run(app, run_options);
  const CLI::App& inspect_command = add_inspect(app, inspect_options);
  const CLI::App& grad_command = add_grad(app, grad_options);
  const CLI::App& fit_command = add_fit(app, study_options);
  const CLI::App& uq_command = add_uq(app, study_options);
  const CLI::App& compile_command = add_compile(app, compile_options);
  const diffraction::Commands diffraction_commands(app);
  std::optional<std::string> example;
  CLI::App& init_command = *app.add_subcommand("init", "Write a commented deck or experiment to start from");
  init_command.add_option("NAME", example, "Which one; leave it out for a list")->type_name("");
  const CLI::App& devices_command = *app.add_subcommand("devices", "Show the devices, and why any is unusable");
  CLI::App& cache = *app.add_subcommand("cache", "Show or empty the cache of compiled code")->require_subcommand(1);
  const CLI::App& cache_info = *cache.add_subcommand("info", "Show where the cache is and what it holds");
  const CLI::App& cache_clear = *cache.add_subcommand("clear", "Delete the cache's entries");

  try {
    app.parse(arguments_of(app, argc, argv));
  } catch (const CLI::Success& request) {
    if (is_lead()) app.exit(request);
    return ExitStatus::success;
  } catch (const CLI::ParseError& error) {
    throw InputError(usage_problem(app, error));
  }

  return on_a_device_that_works(*app.get_subcommands().front(), [&] {
    if (run_command.parsed() && !run_options.dry_run) return run(run_options);
    if (run_command.parsed()) inspect(run_options);
    if (inspect_command.parsed()) inspect(inspect_options, inspect_options.dump);
    if (grad_command.parsed()) differentiate(grad_options);
    if (fit_command.parsed()) fit(study_options);
    if (uq_command.parsed()) quantify_uncertainty(study_options);
    if (compile_command.parsed()) compile_ahead(compile_options);
    diffraction_commands.run_if_chosen();
    if (init_command.parsed()) on_lead([&] { example ? copy_example(*example) : list_examples(); });
    if (devices_command.parsed()) show_devices();
    if (cache_info.parsed()) show_cache();
    if (cache_clear.parsed()) on_lead(empty_cache);
    return ExitStatus::success;
  });
}

ExitStatus dispatch_with_advice(int argc, char** argv) try {
  exit_on_interrupts();
  return dispatch(argc, argv);
} catch (const SolveError& error) {
  throw Error(std::string(error.what()) + "\n" + advice_on(error));
}

}  // namespace
}  // namespace wholestep::cli

int main(int argc, char** argv) {
  // A limit on file size should be an error from the write, as a full disk is, and not the death of the process.
  std::signal(SIGXFSZ, SIG_IGN);
  namespace cli = wholestep::cli;
  return static_cast<int>(cli::run_and_report([&] { return cli::dispatch_with_advice(argc, argv); }));
}

#include <fmt/core.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/io/spelling.h"

namespace wholestep::cli {
namespace {

/// Each command offers those that it has a use for.
struct DeckFlags : Flags {
  std::filesystem::path deck;
  /// The names of those given that stand for keys of DRBX's format. Their values are among the overrides.
  std::vector<std::string> drbx_flags;
  bool verbose = false;
  bool dry_run = false;
  bool steady = false;
  std::int64_t mode_count = 6;
  std::optional<std::string> dump;
  GradientRequest gradient;
  std::vector<std::string> varied;
  std::optional<std::filesystem::path> export_file;
};

void add_deck(CLI::App& command, DeckFlags& flags) {
  command.add_option("DECK", flags.deck, "The TOML file that describes the case")->required()->type_name("");
  add_overrides(command, flags, "the deck");
  const auto set = [&flags](const std::string& name) { flags.overrides.push_back("runtime.precision=" + name); };
  add_precision(command, set, "Override the deck's precision");
  add_machine_flags(command, flags);
}

void add_deck_and_outputs(CLI::App& command, DeckFlags& flags) {
  add_output_flags(command, flags, "deck");
  add_deck(command, flags);
}

void add_ranks(CLI::App& command, DeckFlags& flags) {
  command.add_option("--ranks", flags.options.ranks, "Under mpirun, the ranks along each axis (default: least halo)")
      ->delimiter(',')
      ->allow_extra_args(false)

      ->option_text("X,Y,Z");
}

CLI::Option* add_mode(CLI::App& command, DeckFlags& flags) {
  const auto set = [&flags](const std::string& name) {
    if (name != "auto") flags.options.mode = name == "forward" ? Mode::forward : Mode::reverse;
  };
  return command
      .add_option_function<std::string>("--mode", set, "How to differentiate (default: auto, whichever is cheaper)")
      ->check(CLI::IsMember({"auto", "forward", "reverse"}))
      ->option_text("auto|forward|reverse");
}

CLI::Option* add_of(CLI::App& command, DeckFlags& flags) {
  return command
      .add_option("--of", flags.gradient.of,
                  "A diagnostic of the last state, average_NAME for its time average, or misfit")
      ->option_text("NAME");
}

CLI::Option* add_wrt(CLI::App& command, DeckFlags& flags) {
  return command
      .add_option("--wrt", flags.gradient.with_respect_to, "The named numbers and initial fields to differentiate by")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("A,B");
}

/// Those of DRBX's `run` that stand for keys of its format. They come after --set, which they override.
void add_drbx_flags(CLI::App& command, DeckFlags& flags) {
  const auto add = [&]<class T>(const std::string& flag, const std::string& key, const std::string& help, const T&) {
    const auto set = [&flags, flag, key](const T& value) {
      flags.drbx_flags.push_back(flag);
      flags.overrides.push_back(key + "=" + config::to_toml(config::Value(value)));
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

void add_run_flags(CLI::App& command, DeckFlags& flags) {
  add_deck_and_outputs(command, flags);
  CLI::Option* resume = add_resume(command, flags, "Continue from the restart file in the output folder");
  command.add_flag("--dry-run", flags.dry_run, "Do what inspect does, and no more")->excludes(resume);
  command.add_flag("--verbose", flags.verbose, "Report each stage, and the diagnostics of each frame");
  add_drbx_flags(command, flags);
  add_ranks(command, flags);
}

void add_inspect_flags(CLI::App& command, DeckFlags& flags) {
  const auto set = [&flags](const std::string& stage) { flags.dump = stage; };
  command
      .add_option_function<std::string>(
          "--dump", set, "Print the time step as graph, dot, plan, kernels, llvm or cuda, or after a pass")
      ->option_text("STAGE");
  add_deck(command, flags);
}

void add_steady(CLI::App& command, DeckFlags& flags) {
  command.add_flag("--steady", flags.steady,
                   "Take the steady state that Newton's method finds from the initial fields");
}

void add_steady_flags(CLI::App& command, DeckFlags& flags) {
  add_deck_and_outputs(command, flags);
  add_ranks(command, flags);
}

void add_modes_flags(CLI::App& command, DeckFlags& flags) {
  command.add_option("--count", flags.mode_count, "How many eigenvalues to find (default: 6)")->option_text("N");
  add_steady(command, flags);
  add_deck_and_outputs(command, flags);
}

void add_study_flags(CLI::App& command, DeckFlags& flags) {
  add_steady(command, flags);
  add_mode(command, flags);
  const auto set = [&flags](const std::string& size) { flags.options.memory = io::parse_byte_count("--memory", size); };
  command
      .add_option_function<std::string>("--memory", set,
                                        "What reverse mode may keep, such as 256M (default: a quarter of the device's)")
      ->option_text("SIZE");
  add_deck_and_outputs(command, flags);
}

void add_grad_flags(CLI::App& command, DeckFlags& flags) {
  add_of(command, flags)->required();
  add_wrt(command, flags)->required();
  add_study_flags(command, flags);
  add_ranks(command, flags);
}

void add_fit_flags(CLI::App& command, DeckFlags& flags) {
  add_study_flags(command, flags);
  add_resume(command, flags, "Continue from the best point in the output folder");
  add_ranks(command, flags);
}

void add_scan_flags(CLI::App& command, DeckFlags& flags) {
  command
      .add_option("--vary", flags.varied,
                  "A named number and its values, or NAME=FIRST:LAST:COUNT; repeat it for combinations")
      ->required()
      ->allow_extra_args(false)
      ->option_text("NAME=A,B,C");
  add_steady(command, flags);
  add_deck_and_outputs(command, flags);
}

void add_compile_flags(CLI::App& command, DeckFlags& flags) {
  CLI::Option* objective = add_of(command, flags);
  objective->needs(add_wrt(command, flags)->needs(objective));
  add_mode(command, flags)->needs(objective);
  command.add_option("--export", flags.export_file, "Save the whole case as one program, which runs with no compiler")
      ->option_text("PATH");
  add_deck(command, flags);
  add_ranks(command, flags);
}

Case load_case(const DeckFlags& flags) {
  Config deck(flags.deck, flags.overrides);
  if (!flags.drbx_flags.empty() && deck["model"]["kind"].given()) {
    throw InputError(fmt::format("{} is for decks in DRBX's format, and {} has a model.kind", flags.drbx_flags.front(),
                                 flags.deck.string()));
  }
  const Case subject = load(std::move(deck));
  return flags.steady ? at_steady_state(subject) : subject;
}

void inspect_deck(const Case& subject, const DeckFlags& flags) {
  Console console(flags.verbosity());
  if (flags.dump) return print(dump(subject, *flags.dump, flags.options, console.observer()));
  const Result result = inspect(subject, flags.options, console.observer());
  print((flags.quiet ? "" : result.summary) + result.profile);
}

void run_deck(const Case& subject, const DeckFlags& flags) {
  if (flags.dry_run) return inspect_deck(subject, flags);
  const Verbosity unless_quiet = flags.verbose ? Verbosity::detailed : subject.verbosity();
  Console console(flags.quiet ? Verbosity::quiet : unless_quiet, subject.system().diagnostics);
  const RunResult result = run(subject, flags.options, console.observer());
  if (!result.interruption) return console.show(result);
  print(result.profile);
  throw Interrupted(*result.interruption);
}

void grad_of_deck(const Case& subject, const DeckFlags& flags) {
  Console console(flags.verbosity());
  console.show(grad(subject, flags.gradient, flags.options, console.observer()));
}

void modes_of_deck(const Case& subject, const DeckFlags& flags) {
  Console console(flags.verbosity());
  console.show(modes(subject, flags.mode_count, flags.options, console.observer()));
}

void scan_deck(const Case& subject, const DeckFlags& flags) {
  std::vector<ScanAxis> axes(flags.varied.size());
  std::ranges::transform(flags.varied, axes.begin(), parse_scan_axis);
  Console console(flags.verbosity());
  console.show(parameter_scan(subject, axes, flags.options, console.observer()));
}

template <auto study>
void study_deck(const Case& subject, const DeckFlags& flags) {
  Console console(flags.verbosity());
  console.show(study(subject, flags.options, console.observer()));
}

void compile_deck(const Case& subject, const DeckFlags& flags) {
  CompileRequest request{.export_file = flags.export_file};
  if (!flags.gradient.with_respect_to.empty()) request.gradient = flags.gradient;
  Console console(flags.verbosity());
  console.show(compile_ahead(subject, request, flags.options, console.observer()));
}

}  // namespace

void add_deck_commands(CLI::App& app) {
  const auto add = [&](const char* name, const char* help, auto add_flags, auto act) {
    const auto flags = std::make_shared<DeckFlags>();
    add_flags(*app.add_subcommand(name, help)->callback([=] { act(load_case(*flags), *flags); }), *flags);
  };
  add("run", "Run a deck (the word run may be left out)", add_run_flags, run_deck);
  add("inspect", "Check a deck; print the resolved case, its kernels and memory", add_inspect_flags, inspect_deck);
  add("grad", "Differentiate a diagnostic by named numbers or initial fields", add_grad_flags, grad_of_deck);
  add("fit", "Find the inputs that meet the targets in the deck's [fit]", add_fit_flags, study_deck<fit>);
  add("uq", "Carry the uncertainties in the deck's [uq] through the run", add_study_flags, study_deck<uq>);
  add("steady", "Find a steady state by Newton's method", add_steady_flags, study_deck<steady>);
  add("modes", "Find the leading eigenvalues and modes, or the dispersion relation", add_modes_flags, modes_of_deck);
  add("scan", "Run a case for each value of some numbers, or each combination", add_scan_flags, scan_deck);
  add("compile", "Compile what run needs, or with --of and --wrt what grad needs", add_compile_flags, compile_deck);
}

}  // namespace wholestep::cli

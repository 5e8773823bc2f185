#include "frontends/cli/diffraction/commands.h"

#include <memory>

#include "frontends/cli/diffraction/workflow.h"
#include "frontends/cli/flags.h"

namespace wholestep::cli::diffraction {
namespace {

/// Unlike CLI::Range, this refuses NaN.
CLI::Validator between(double lowest, double highest) {
  const auto objection = [=](const std::string& text) -> std::string {
    double value = 0;
    if (CLI::detail::lexical_cast(text, value) && value >= lowest && value <= highest) return "";
    return "'" + text + "' is not from " + CLI::detail::to_string(lowest) + " to " + CLI::detail::to_string(highest);
  };
  return {objection, ""};
}

template <class T>
CLI::Option* add_number(CLI::App& command, const std::string& flag, T& target, const std::string& unit,
                        const CLI::Validator& range, const std::string& help) {
  return command.add_option(flag, target, help)->check(range)->option_text(unit);
}

void add_experiment_flags(CLI::App& command, ExperimentOptions& options) {
  command.add_option("DIR", options.folder, "The folder that holds experiment.yaml")->required()->type_name("");
  command.add_option("--output-dir", options.output_dir, "Where the results go (default: output/ and the name of DIR)")
      ->option_text("FOLDER");
  command.add_flag("--overwrite", options.overwrite, "Start afresh, and replace whatever results are there");
  add_overrides(command, options, "experiment.yaml");
  const auto set_precision = [&](const std::string& name) {
    options.precision = name == "float64" ? DType::float64 : DType::float32;
  };
  command.add_option_function<std::string>("--precision", set_precision, "Of the propagation (default: float32)")
      ->check(CLI::IsMember({"float32", "float64"}))
      ->option_text("float32|float64");
  add_common_options(command, options);
}

void add_converge_flags(CLI::App& command, ConvergeOptions& options) {
  command.add_option("--rotations", options.rotations, "Which to compare, from 0 (default: the first of each file)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("A,B");
  add_number(command, "--tolerance", options.tolerance, "R", between(1e-6, 1),
             "The R_obs between two simulations that counts as no change (default: 0.005)");
  add_experiment_flags(command, options);
}

void add_refine_flags(CLI::App& command, RefineOptions& options) {
  add_experiment_flags(command, options);
  command.add_flag("--resume", options.resume, "Continue from the state in the output folder")->excludes("--overwrite");
}

void add_series_flags(CLI::App& command, FrameOptions& series) {
  add_number(command, "--frames", series.frames, "N", between(1, 10000),
             "Make a new series of so many frames (default: the data's frames, or else 20)");
  add_number(command, "--step", series.step, "DEGREES", between(0.001, 90),
             "From one new frame to the next (default: 2)");
  CLI::Option* range = add_number(command, "--range", series.range, "DEGREES", between(0.01, 20),
                                  "What a new frame sweeps (default: 2)");
  add_number(command, "--precession", series.precession, "DEGREES", between(0.01, 10),
             "Precess the beam of new frames on a cone of this half-angle")
      ->excludes(range);
  CLI::Option* voltage =
      add_number(command, "--voltage", series.voltage, "KV", between(10, 1500), "For new frames (default: 200)");
  add_number(command, "--wavelength", series.wavelength, "ANGSTROMS", between(0.005, 0.125), "In place of --voltage")
      ->excludes(voltage);
}

void add_simulate_flags(CLI::App& command, SimulateOptions& options) {
  add_series_flags(command, options.series);
  add_number(command, "--dstar-max", options.dstar_max, "1/ANGSTROM", between(0.01, 12),
             "List reflections out to this (default: the data's limit, or else 0.8 g_max)");
  add_number(command, "--peak-counts", options.peak_counts, "N", between(1, 1e12),
             "The strongest intensity, which sets the noise (default: 10000)");
  command.add_flag_callback("--no-noise", [&] { options.noise = false; }, "Leave out the counting noise");
  command.add_option("--seed", options.seed, "For the noise, and the crystal's orientation in new frames (default: 1)")
      ->option_text("N");
  add_experiment_flags(command, options);
}

}  // namespace

template <class Options>
void Commands::add(CLI::App& command, void (*add_flags)(CLI::App&, Options&), void (*run)(const Options&)) {
  const auto options = std::make_shared<Options>();
  add_flags(*command.group("Electron diffraction"), *options);
  commands_.emplace_back(&command, [options, run] { run(*options); });
}

Commands::Commands(CLI::App& app) {
  add(*app.add_subcommand("validate", "Check an experiment's settings, structure and data"), add_experiment_flags,
      validate);
  add(*app.add_subcommand("converge", "Find how many beams and tilts are enough"), add_converge_flags, converge);
  add(*app.add_subcommand("preprocess", "Fit each rotation's thickness and orientation"), add_experiment_flags,
      preprocess);
  add(*app.add_subcommand("infer", "Score the starting structure against the data"), add_experiment_flags, infer);
  add(*app.add_subcommand("refine", "Refine the structure against the data"), add_refine_flags, refine);
  add(*app.add_subcommand("simulate", "Write synthetic data for the structure"), add_simulate_flags, simulate);
}

void Commands::run_if_chosen() const {
  for (const auto& [command, run] : commands_) {
    if (command->parsed()) run();
  }
}

}  // namespace wholestep::cli::diffraction
